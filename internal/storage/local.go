package storage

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
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/mrctl/mrctl/internal/sdk/tree"
)

// Local is the Store of this machine's files.
type Local struct{}

// LocalObject describes the local file at address.
func LocalObject(address string, info fs.FileInfo) Object {
	stat := info.Sys().(*syscall.Stat_t)
	version := strconv.AppendUint(make([]byte, 0, 96), stat.Ino, 16)
	for _, n := range []int64{int64(stat.Dev), info.Size(), info.ModTime().UnixNano(), ChangeTime(info).UnixNano()} {
		version = strconv.AppendInt(append(version, '-'), n, 16)
	}
	return Object{Address: address, Size: info.Size(), Version: string(version)}
}

// Stat implements Store. It follows links.
func (Local) Stat(_ context.Context, address string) (Object, error) {
	info, err := os.Stat(address)
	if isAbsent(err) || err == nil && info.IsDir() {
		return Object{}, missing("stat", address)
	}
	if err != nil {
		return Object{}, err
	}
	return LocalObject(address, info), nil
}

// List implements Store. The folder itself may be a link.
func (Local) List(ctx context.Context, folder string) ([]Object, error) {
	objects, err := appendFiles(ctx, nil, folder)
	if err != nil {
		return nil, err
	}
	sortByAddress(objects)
	return objects, nil
}

func appendFiles(ctx context.Context, objects []Object, folder string) ([]Object, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	for _, entry := range entries {
		address := Join(folder, entry.Name())
		if entry.IsDir() {
			if objects, err = appendFiles(ctx, objects, address); err != nil {
				return nil, err
			}
			continue
		}
		if info, err := entry.Info(); err == nil {
			objects = append(objects, LocalObject(address, info))
		} else if !isAbsent(err) {
			return nil, err
		}
	}
	return objects, nil
}

// Open implements Store.
func (Local) Open(_ context.Context, object Object, offset, length int64) (io.ReadCloser, error) {
	file, size, err := openLocal(object)
	if err != nil {
		return nil, err
	}
	if length < 0 {
		length = max(size-offset, 0)
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, offset, length), file}, nil
}

func openLocal(object Object) (file *os.File, size int64, err error) {
	// Without O_NONBLOCK, opening a named pipe waits for a writer.
	file, err = os.OpenFile(object.Address, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if isAbsent(err) {
		return nil, 0, missing("open", object.Address)
	}
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = missing("open", object.Address)
	case object.Version != "" && LocalObject(object.Address, info).Version != object.Version:
		err = fmt.Errorf("%s: %w", object.Address, ErrChanged)
	default:
		return file, info.Size(), nil
	}
	file.Close()
	return nil, 0, err
}

// Put implements Store. It does not sync the file to disk.
func (l Local) Put(ctx context.Context, address string, content io.Reader, size int64) (Object, error) {
	folder := filepath.Dir(address)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return Object{}, err
	}
	file, err := os.OpenFile(filepath.Join(folder, ".put-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return Object{}, err
	}
	if err = errors.Join(copyExactly(ctx, file, content, size), file.Close()); err == nil {
		err = os.Rename(file.Name(), address)
	}
	if err != nil {
		os.Remove(file.Name())
		return Object{}, fmt.Errorf("write %s: %w", address, err)
	}
	return l.Stat(ctx, address)
}

// copyExactly works in steps, so that an interrupt need not wait for a large file.
func copyExactly(ctx context.Context, to io.Writer, from io.Reader, size int64) error {
	const step = 16 << 20
	for ; size > 0; size -= step {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := io.CopyN(to, from, min(size, step)); errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Remove implements Store.
func (Local) Remove(_ context.Context, addresses ...string) error {
	for _, address := range addresses {
		if err := os.Remove(address); err != nil && !isAbsent(err) {
			return err
		}
	}
	return nil
}

// RemoveAll implements Store.
func (Local) RemoveAll(_ context.Context, folder string) error {
	return tree.RemoveAll(folder)
}

// Lock implements Store with flock, so the lock ends with its process. The file
// stays: removing it would let two processes lock different files of one name.
func (Local) Lock(ctx context.Context, address string) (context.Context, func(), error) {
	if err := os.MkdirAll(filepath.Dir(address), 0o777); err != nil {
		return nil, nil, err
	}
	lock := flock.New(address, flock.SetFlag(os.O_RDWR|os.O_CREATE), flock.SetPermissions(0o666))
	if locked, err := lock.TryLock(); !locked {
		return nil, nil, fmt.Errorf("lock %s: %w", address, cmp.Or(err, ErrLocked))
	}
	held, cancel := context.WithCancel(ctx)
	return held, func() {
		cancel()
		_ = lock.Unlock()
	}, nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func missing(operation, address string) error {
	return &fs.PathError{Op: operation, Path: address, Err: fs.ErrNotExist}
}

func sortByAddress(objects []Object) {
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Address, b.Address) })
}
