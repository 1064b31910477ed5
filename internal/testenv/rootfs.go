package testenv

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// rootFS holds an image's files by absolute path. Folders are implied.
type rootFS map[string]entry

// entry is a symbolic link, or else a copy of a file of this machine.
type entry struct {
	link   string
	source string
	info   fs.FileInfo
}

func (e entry) version() string {
	if e.link != "" {
		return e.link
	}
	return fmt.Sprint(e.info.Size(), e.info.ModTime().Unix())
}

func (r rootFS) addFile(path, source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	r[path] = entry{source: source, info: info}
	return nil
}

func (r rootFS) writeTar(w io.Writer) error {
	archive := tar.NewWriter(w)
	written := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(r)) {
		name := strings.TrimPrefix(path, "/")
		// Engines differ in the mode that they give to a folder with no entry.
		for i, c := range name {
			if dir := name[:i]; c == '/' && !written[dir] {
				written[dir] = true
				if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: 0o755}); err != nil {
					return err
				}
			}
		}
		if err := r[path].write(archive, name); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (e entry) write(archive *tar.Writer, name string) error {
	if e.link != "" {
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: e.link, Mode: 0o777})
	}
	content, err := os.ReadFile(e.source)
	if err != nil {
		return err
	}
	// Python's compiled files are valid only beside sources with the original time.
	header := &tar.Header{Name: name, Mode: 0o755, Size: int64(len(content)), ModTime: e.info.ModTime()}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = archive.Write(content)
	return err
}
