package storage

import (
	"context"
	"fmt"
	"io"
	"sync"
)

// Stores finds the Store of any address. The zero value is ready to use, and
// reads no AWS setting until it meets an s3:// address.
type Stores struct {
	once sync.Once
	s3   *S3
	err  error
}

// For returns the Store that holds address.
func (s *Stores) For(address string) (Store, error) {
	if !IsS3(address) {
		return Local{}, nil
	}
	store, err := s.S3()
	if err != nil {
		return nil, err
	}
	return store, nil
}

// S3 returns the Store of s3:// addresses.
func (s *Stores) S3() (*S3, error) {
	s.once.Do(func() { s.s3, s.err = NewS3() })
	return s.s3, s.err
}

// ReadFile returns the content of a file that fits in memory.
func ReadFile(ctx context.Context, store Store, address string) ([]byte, error) {
	content, err := store.Open(ctx, Object{Address: address}, 0, -1)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", address, err)
	}
	return data, nil
}

// ReadAtCloser reads a file at any offset, from many goroutines.
type ReadAtCloser interface {
	io.ReaderAt
	io.Closer
}

// ReaderAt reads an object at any offset. A failure to open it is the error of
// every read. In S3 each read is one request, so reads should be large.
func ReaderAt(ctx context.Context, store Store, object Object) ReadAtCloser {
	if _, local := store.(Local); local {
		if file, _, err := openLocal(object); err == nil {
			return file
		}
	}
	return rangeReader{ctx, store, object}
}

type rangeReader struct {
	ctx    context.Context
	store  Store
	object Object
}

func (r rangeReader) ReadAt(buffer []byte, offset int64) (n int, err error) {
	content, err := r.store.Open(r.ctx, r.object, offset, int64(len(buffer)))
	if err != nil {
		return 0, err
	}
	defer content.Close()
	// io.ReadFull would report the object's end as it does a broken connection.
	for n < len(buffer) && err == nil {
		var more int
		more, err = content.Read(buffer[n:])
		n += more
	}
	return n, err
}

func (rangeReader) Close() error { return nil }
