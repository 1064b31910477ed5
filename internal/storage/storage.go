// Package storage reads and writes files on the local disk and objects in S3
// through one interface. An address is an absolute path or an s3://bucket/key
// URL. It imports only parallel, transfer and tree from this module.
package storage

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/mrctl/mrctl/internal/sdk/transfer"
)

// Store holds files by address. A missing file is fs.ErrNotExist.
type Store interface {
	// Stat describes one file. A folder or a prefix is not a file.
	Stat(ctx context.Context, address string) (Object, error)
	// List returns all files under a folder, at any depth, in byte order of their
	// addresses. A missing folder is empty. Links are listed and not followed.
	List(ctx context.Context, folder string) ([]Object, error)
	// Open reads length bytes from offset, or to the end if length is negative.
	// If the object has a Version and the file no longer does, it fails with ErrChanged.
	Open(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error)
	// Put replaces a file, whole or not at all, and makes its folders.
	Put(ctx context.Context, address string, content io.Reader, size int64) (Object, error)
	// Remove deletes files. A missing one is no error.
	Remove(ctx context.Context, addresses ...string) error
	// RemoveAll deletes a folder and all in it, also a local one without write permission.
	RemoveAll(ctx context.Context, folder string) error
	// Lock takes the lock at address, or fails with ErrLocked while a live
	// process holds it. The context it returns ends if the lock is lost.
	Lock(ctx context.Context, address string) (held context.Context, release func(), err error)
}

// Object describes a stored file.
type Object struct {
	Address string
	Size    int64
	// Version changes when the content may have: an object's ETag, or a local
	// file's device, inode, size, mtime and ctime.
	Version string
}

// The errors that callers tell apart.
var (
	ErrChanged = transfer.ErrChanged
	ErrLocked  = errors.New("another mrctl is using it")
)

// IsS3 reports whether address is an s3:// URL.
func IsS3(address string) bool { return strings.HasPrefix(address, "s3://") }

// Join adds names to a folder's address, without cleaning it.
func Join(folder string, names ...string) string {
	return strings.Join(append([]string{strings.TrimSuffix(folder, "/")}, names...), "/")
}
