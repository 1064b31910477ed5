package handoff

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// MakeFolders makes an attempt's folders under root, and links its side files into the working folder.
func MakeFolders(root string, spec *task.Spec) error {
	for _, dir := range []string{filepath.Join(task.OutDir, task.FilesDir), task.WorkDir, task.TempDir, task.ScratchDir} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o777); err != nil {
			return err
		}
	}
	if spec.SideDir == "" {
		return nil
	}
	side := filepath.Join(root, spec.SideDir)
	entries, err := os.ReadDir(side)
	for _, entry := range entries {
		err = errors.Join(err, os.Symlink(filepath.Join(side, entry.Name()), filepath.Join(root, task.WorkDir, entry.Name())))
	}
	return err
}

// Protect makes the side files under dir read-only, and executable as under Hadoop.
func Protect(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return os.Chmod(path, 0o500)
	})
}
