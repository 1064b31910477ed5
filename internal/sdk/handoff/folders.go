package handoff

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// MakeFolders makes an attempt's folders under root, and links its side files into the working folder.
func MakeFolders(root string) error {
	for _, dir := range []string{filepath.Join(task.OutDir, task.FilesDir), task.WorkDir, task.TempDir, task.ScratchDir} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o777); err != nil {
			return err
		}
	}
	side := filepath.Join(root, task.SideDir)
	entries, err := os.ReadDir(side)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		err = errors.Join(err, os.Symlink(filepath.Join(side, entry.Name()), filepath.Join(root, task.WorkDir, entry.Name())))
	}
	return err
}
