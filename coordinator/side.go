package coordinator

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mrctl/mrctl/internal/sdk/handoff"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
)

// sideFile is known by its name and content, so that it is the same on another machine.
type sideFile struct {
	Name task.Text
	task.Digest
	path string
}

type sideFiles []sideFile

// findSideFiles leaves .git and the work folder out of the folders among paths.
func findSideFiles(paths []string, workDir string) (files sideFiles, err error) {
	// A work folder that is not there yet is in no folder.
	work, _ := os.Stat(workDir)
	for _, path := range paths {
		if files, err = files.add(path, filepath.Base(path), work); err != nil {
			return nil, fmt.Errorf("the side file %s: %w", path, err)
		}
	}
	return files, nil
}

// add follows links. The system's limit on links in a path ends a loop of them.
func (files sideFiles) add(path, name string, work fs.FileInfo) (sideFiles, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() {
		f := sideFile{Name: task.Text(name)}
		if f.path, err = filepath.EvalSymlinks(path); err == nil {
			f.Digest, err = task.DigestOfFile(f.path)
		}
		return append(files, f), err
	}
	if !info.IsDir() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrInvalid}
	}
	if os.SameFile(info, work) {
		return files, nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err == nil && entry.Name() != ".git" {
			files, err = files.add(filepath.Join(path, entry.Name()), name+"/"+entry.Name(), work)
		}
	}
	return files, err
}

// copyTo takes a copy of the files, so that an edit during the run reaches no task.
func (files sideFiles) copyTo(ctx context.Context, stores *storage.Stores, folder string) error {
	for _, f := range files {
		if _, err := stores.Copy(ctx, storage.Object{Address: f.path, Size: f.Size}, storage.Join(folder, string(f.Name))); err != nil {
			return err
		}
		if digest, err := task.DigestOfFile(f.path); err != nil || digest != f.Digest {
			return fmt.Errorf("the side file %s changed while the job ran: run it again", f.path)
		}
	}
	if len(files) == 0 || storage.IsS3(folder) {
		return nil
	}
	return handoff.Protect(folder)
}
