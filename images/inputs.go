package images

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// input is something on this machine that fed a build. Checking it costs far
// less than asking the go command, and goes by content, never by time.
type input struct {
	Kind inputKind
	Path string
	// Pattern is a go:embed pattern that starts at Path.
	Pattern string `json:",omitempty"`
	// Digest is empty for a file that did not exist.
	Digest string
}

type inputKind string

const (
	fileInput    inputKind = "file"
	packageInput inputKind = "package" // The source files in a folder.
	embedInput   inputKind = "embed"   // The files that a pattern matches.
)

type inputs []input

// read reads a file and notes what it held.
func (in *inputs) read(name string) ([]byte, error) {
	data, err := os.ReadFile(name)
	if err == nil {
		*in = append(*in, input{Kind: fileInput, Path: name, Digest: digestBytes(data)})
	}
	return data, err
}

// readIfPresent returns nil for a missing file, and notes that it was missing.
func (in *inputs) readIfPresent(name string) ([]byte, error) {
	data, err := in.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		*in = append(*in, input{Kind: fileInput, Path: name})
		return nil, nil
	}
	return data, err
}

// add notes the present state of an input, unless an earlier one was noted.
func (in *inputs) add(next input) (err error) {
	if slices.ContainsFunc(*in, func(old input) bool { old.Digest = ""; return old == next }) {
		return nil
	}
	next.Digest, err = next.digest()
	*in = append(*in, next)
	return err
}

func (in inputs) unchanged() bool {
	return !slices.ContainsFunc(in, func(old input) bool {
		digest, err := old.digest()
		return err != nil || digest != old.Digest
	})
}

func (i input) digest() (string, error) {
	var names []string
	var err error
	switch i.Kind {
	case packageInput:
		names, err = packageFiles(i.Path)
	case embedInput:
		names, err = embeddedFiles(i.Path, i.Pattern)
	default:
		digest, err := digestFile(i.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return "", nil
		}
		return digest, err
	}
	if err != nil {
		return "", err
	}
	return digestFiles(i.Path, names)
}

// packageFiles lists what the go command may read in a package's folder. A job's
// data and output often lie there too, and must not cause a build.
func packageFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		other := slices.Contains([]string{".s", ".h", ".syso", ".pgo"}, filepath.Ext(name)) && !isHidden(name)
		if !entry.IsDir() && (isGoSource(name) || other || name == "go.mod") {
			names = append(names, name)
		}
	}
	return names, err
}

// embeddedFiles lists the files that a go:embed pattern matches.
func embeddedFiles(dir, pattern string) ([]string, error) {
	pattern, all := strings.CutPrefix(pattern, "all:")
	folder := os.DirFS(dir)
	matches, err := fs.Glob(folder, pattern)
	var names []string
	for _, match := range matches {
		err = errors.Join(err, fs.WalkDir(folder, match, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case name != match && !all && isHidden(entry.Name()):
				if entry.IsDir() {
					return fs.SkipDir
				}
			case entry.Type().IsRegular():
				names = append(names, name)
			}
			return nil
		}))
	}
	return names, err
}

// digestFiles returns a digest of the names and contents of files in dir.
func digestFiles(dir string, names []string) (string, error) {
	var parts []string
	for _, name := range names {
		digest, err := digestFile(filepath.Join(dir, name))
		if err != nil {
			return "", err
		}
		parts = append(parts, name, digest)
	}
	return DigestOf(parts...), nil
}

func digestFile(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
