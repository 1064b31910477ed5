// Package tree handles folders that a function has left read-only, as an
// unpacked archive may be. It imports nothing else from this module.
package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Unlock lets the owner change all folders under dir. It goes on past those that it cannot mend.
func Unlock(dir string) (first error) {
	// WalkDir visits a folder before it reads it.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil && info.Mode()&0o700 != 0o700 {
				err = os.Chmod(path, info.Mode()|0o700)
			}
		}
		if first == nil {
			first = err
		}
		return nil
	})
	return first
}

// RemoveAll is os.RemoveAll that read-only folders do not stop.
func RemoveAll(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// What cannot be mended fails again below.
	_ = Unlock(dir)
	return os.RemoveAll(dir)
}
