package publish

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/mrctl/mrctl/internal/failpoint"
	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/writeback"
	"github.com/mrctl/mrctl/internal/storage"
	"golang.org/x/sys/unix"
)

// resolve follows the links in the part of a path that exists.
func resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	if _, err := os.Lstat(path); err == nil {
		return "", fmt.Errorf("the output lies behind the broken link %s", path)
	}
	parent, err := resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// checkPlace fails if no folder can be swapped in at path.
func checkPlace(path string) error {
	var own, above unix.Stat_t
	parent := filepath.Dir(path)
	for errors.Is(unix.Stat(parent, &above), fs.ErrNotExist) {
		parent = filepath.Dir(parent)
	}
	if err := unix.Access(parent, unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("the output %s cannot be written, as it is made in %s: %w", path, parent, err)
	}
	switch err := unix.Stat(path, &own); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("the output %s: %w", path, err)
	case own.Mode&unix.S_IFMT != unix.S_IFDIR:
		return fmt.Errorf("the output %s is a file, and must be a folder", path)
	case own.Dev != above.Dev:
		return fmt.Errorf("the output %s is a mount point, which cannot be replaced in one step: name a folder inside it", path)
	}
	return nil
}

// checkFolders fails if the output holds a folder that none of the listed files is in.
func (o *Output) checkFolders(listed []File) error {
	if storage.IsS3(o.address) {
		return nil
	}
	ours := map[string]bool{".": true}
	for _, f := range listed {
		for folder := filepath.Dir(string(f.Name)); !ours[folder]; folder = filepath.Dir(folder) {
			ours[folder] = true
		}
	}
	return filepath.WalkDir(o.address, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || !entry.IsDir() {
			return err
		}
		name, err := filepath.Rel(o.address, path)
		if err == nil && !ours[name] {
			return o.refusal(name+"/", "mrctl did not write")
		}
		return err
	})
}

// publishLocal builds the output beside its place, syncs it and swaps it in.
func (o *Output) publishLocal(ctx context.Context, files []File) error {
	parent, prefix := filepath.Dir(o.address), "."+filepath.Base(o.address)+".mrctl-"
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return err
	}
	// Where files cannot be locked, the swap is still atomic.
	release, locked, err := awaitLock(ctx, filepath.Join(parent, prefix+"lock"))
	if err != nil {
		return err
	}
	defer release()
	if locked {
		sweep(ctx, parent, prefix)
	}
	now, err := o.inspect(ctx)
	if err != nil || now.holds(files) {
		return err
	}
	staging := filepath.Join(parent, prefix+rand.Text())
	// After the swap this is the old output.
	defer func() { _ = storage.Local{}.RemoveAll(context.WithoutCancel(ctx), staging) }()
	if err := o.stage(ctx, staging, files); err != nil {
		return err
	}
	if err := failpoint.Step(ctx, "swapping the output in", func() error { return swap(staging, o.address) }); err != nil {
		return err
	}
	return failpoint.Step(ctx, "syncing the output's parent folder", func() error { return writeback.Sync(parent) })
}

// sweep removes what a killed run left half staged.
func sweep(ctx context.Context, parent, prefix string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if suffix, ours := strings.CutPrefix(entry.Name(), prefix); ours && len(suffix) == len(rand.Text()) {
			_ = storage.Local{}.RemoveAll(ctx, filepath.Join(parent, entry.Name()))
		}
	}
}

func (o *Output) stage(ctx context.Context, staging string, files []File) error {
	folders, paths := map[string]bool{}, []string{filepath.Join(staging, task.SuccessFile)}
	err := failpoint.Step(ctx, "listing the output's files", func() error {
		return cmp.Or(os.Mkdir(staging, 0o777), os.WriteFile(paths[0], manifest{version, files}.encode(), 0o666))
	})
	if info, statErr := os.Stat(o.address); statErr == nil && err == nil {
		// A folder that its owner has closed to others stays closed.
		err = os.Chmod(staging, info.Mode()|0o700)
	}
	for _, f := range files {
		path := filepath.Join(staging, string(f.Name))
		if err == nil && !folders[filepath.Dir(path)] {
			err = os.MkdirAll(filepath.Dir(path), 0o777)
		}
		for folder := filepath.Dir(path); len(folder) >= len(staging) && !folders[folder]; folder = filepath.Dir(folder) {
			folders[folder], paths = true, append(paths, folder)
		}
		paths = append(paths, path)
	}
	if err != nil {
		return err
	}
	err = parallel.Each(ctx, len(files), func(ctx context.Context, i int) error {
		return failpoint.Step(ctx, "staging "+string(files[i].Name), func() error { return o.place(ctx, files[i], staging) })
	})
	if err != nil {
		return err
	}
	return parallel.Each(ctx, len(paths), func(ctx context.Context, i int) error {
		return failpoint.Step(ctx, "syncing the output", func() error { return writeback.Sync(paths[i]) })
	})
}

var errDamaged = errors.New("its stored copy is damaged: run the job again")

// place brings a stored file to staging, and checks what has arrived.
func (o *Output) place(ctx context.Context, f File, staging string) error {
	path := filepath.Join(staging, string(f.Name))
	switch err := o.linkOrCopy(ctx, f, path); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w (%w)", errDamaged, err)
	case err != nil:
		return err
	}
	digest, err := task.DigestOfFile(path)
	if err != nil || digest == f.Digest {
		return err
	}
	return errDamaged
}

// linkOrCopy copies where a link is impossible or would be shared.
func (o *Output) linkOrCopy(ctx context.Context, f File, path string) error {
	source, err := os.Lstat(f.From)
	if err == nil {
		published, _ := os.Lstat(filepath.Join(o.address, string(f.Name)))
		links := source.Sys().(*syscall.Stat_t).Nlink
		// Any other link is in an old output that the user moved away, and may edit.
		unshared := links == 1 || links == 2 && published != nil && os.SameFile(source, published)
		if unshared && os.Link(f.From, path) == nil {
			return nil
		}
	}
	if _, err := o.stores.Copy(ctx, storage.Object{Address: f.From, Size: f.Size}, path); err != nil || source == nil {
		return err
	}
	return os.Chmod(path, source.Mode())
}

// swap puts staging at target, and any old target at staging.
func swap(staging, target string) error {
	err := exchange(staging, target)
	if errors.Is(err, fs.ErrNotExist) {
		return os.Rename(staging, target)
	}
	if !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	// This file system, such as NFS, cannot exchange: for a moment there is no output.
	aside := staging + "-old"
	if err := os.Rename(target, aside); err != nil {
		return err
	}
	if err := os.Rename(staging, target); err != nil {
		return errors.Join(err, os.Rename(aside, target))
	}
	return os.Rename(aside, staging)
}
