package testenv

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// python is Debian's own, whatever a version manager has put on PATH.
const python = "/usr/bin/python3"

// MakeBusyboxImage returns an image with busybox's programs in /bin. Changes
// are Dockerfile lines, such as "USER 1234".
func MakeBusyboxImage(changes ...string) (string, error) {
	root, err := busyboxRoot()
	if err != nil {
		return "", err
	}
	return root.image("busybox", changes)
}

// MakeToolsImage returns a busybox image with programs of this machine in
// /usr/bin. Busybox's sh may prefer its own sort or awk to one on PATH, so call
// a program that has such a twin by its full path.
func MakeToolsImage(programs ...string) (string, error) {
	root, err := busyboxRoot()
	if err != nil {
		return "", err
	}
	for _, program := range programs {
		if err := root.addProgram("/usr/bin", program); err != nil {
			return "", err
		}
	}
	return root.image("tools", nil)
}

// MakePythonImage returns a busybox image with this machine's /usr/bin/python3
// and its standard library.
func MakePythonImage() (string, error) {
	root, err := busyboxRoot()
	if err != nil {
		return "", err
	}
	if err := root.addProgram("/usr/bin", python); err != nil {
		return "", err
	}
	library, err := output(nil, python, "-I", "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))")
	if err != nil {
		return "", err
	}
	if err := root.addPythonLibrary(library); err != nil {
		return "", err
	}
	return root.image("python", nil)
}

func busyboxRoot() (rootFS, error) {
	root := rootFS{}
	if err := root.addProgram("/bin", "busybox"); err != nil {
		return nil, err
	}
	applets, err := output(nil, "busybox", "--list")
	if err != nil {
		return nil, err
	}
	for applet := range strings.FieldsSeq(applets) {
		if applet != "busybox" {
			root["/bin/"+applet] = entry{link: "busybox"}
		}
	}
	// Scripts start with #!/usr/bin/env.
	root["/usr/bin/env"] = entry{link: "/bin/busybox"}
	return root, nil
}

func (r rootFS) addProgram(dir, program string) error {
	source, err := exec.LookPath(program)
	if err != nil {
		return err
	}
	if err := r.addFile(filepath.Join(dir, filepath.Base(program)), source); err != nil {
		return err
	}
	return r.addSharedLibraries(source)
}

func (r rootFS) addSharedLibraries(binaries ...string) error {
	// ldd fails for a static program, which needs nothing.
	listing, _ := output(nil, "ldd", binaries...)
	for word := range strings.FieldsSeq(listing) {
		if filepath.IsAbs(word) && !strings.HasSuffix(word, ":") {
			if err := r.addFile(word, word); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r rootFS) addPythonLibrary(dir string) error {
	var extensions []string
	err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && (d.Name() == "test" || strings.HasPrefix(d.Name(), "config-")):
			return fs.SkipDir
		case d.IsDir():
			return nil
		case strings.HasSuffix(path, ".so"):
			extensions = append(extensions, path)
		}
		return r.addFile(path, path)
	})
	if err != nil {
		return err
	}
	return r.addSharedLibraries(extensions...)
}

// image imports the files, unless an image with the tag that they lead to exists.
func (r rootFS) image(name string, changes []string) (string, error) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q\n", changes)
	for _, path := range slices.Sorted(maps.Keys(r)) {
		fmt.Fprintln(digest, path, r[path].version())
	}
	reference := fmt.Sprintf("mrctl-test/%s:%x", name, digest.Sum(nil)[:6])

	// Packages are tested at once, and a second import would move the tag under a running test.
	lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("mrctl-test-%s-%d.lock", name, os.Getuid())))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := docker(nil, "image", "inspect", reference); err == nil {
		return reference, nil
	}

	args := []string{"import", "--change", "ENV PATH=/usr/local/bin:/usr/bin:/bin"}
	for _, change := range changes {
		args = append(args, "--change", change)
	}
	archive, w := io.Pipe()
	defer archive.Close()
	go func() { w.CloseWithError(r.writeTar(w)) }()
	if _, err := docker(archive, append(args, "-", reference)...); err != nil {
		return "", err
	}
	return reference, nil
}
