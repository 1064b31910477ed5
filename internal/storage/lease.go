package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
)

// A lease is an object that its holder keeps rewriting, each time on the
// condition that nobody else has. No clock is compared with another machine's:
// a taker waits until it has seen no change for a whole term, and the holder
// gives up sooner than that after it began its last write that succeeded.
type lease struct {
	store *S3
	at    place
	// token starts all that this holder writes, and writes makes each ETag new.
	token  string
	writes int
	etag   string
	// written is when the last write that succeeded began.
	written time.Time
}

// Lock implements Store with a lease. It takes a few seconds to see that a
// holder lives, and 15 to be sure that it does not.
func (s *S3) Lock(ctx context.Context, address string) (context.Context, func(), error) {
	at, err := s.locate(ctx, address)
	if err != nil {
		return nil, nil, err
	}
	l := &lease{store: s, at: at, token: rand.Text()}
	if err := l.take(ctx); err != nil {
		return nil, nil, fmt.Errorf("lock %s: %w", address, err)
	}
	held, lose := context.WithCancelCause(ctx)
	stop, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		// An interrupted holder still has to tidy up, so only release ends the lease.
		if err := l.keep(context.WithoutCancel(ctx), stop); err != nil {
			lose(fmt.Errorf("lost the lock %s: %w", address, err))
		}
	}()
	return held, sync.OnceFunc(func() {
		lose(nil)
		close(stop)
		<-ended
	}), nil
}

func (l *lease) take(ctx context.Context) error {
	var watched string
	var since time.Time
	for {
		_, etag, err := l.read(ctx)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return l.claim(ctx, "")
		case err != nil:
			return err
		case since.IsZero():
			watched, since = etag, time.Now()
		case etag != watched:
			return ErrLocked
		case time.Since(since) >= l.store.lease:
			return l.claim(ctx, watched)
		}
		select {
		case <-time.After(l.store.lease / 30):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// claim writes the lease if its ETag is still etag, or if that is empty and there is none.
func (l *lease) claim(ctx context.Context, etag string) error {
	var options minio.PutObjectOptions
	if etag == "" {
		options.SetMatchETagExcept("*")
	} else {
		options.SetMatchETag(etag)
	}
	l.writes++
	content, began := fmt.Sprintf("%s %d\n", l.token, l.writes), time.Now()
	err := l.request(ctx, "write", func(try context.Context) error {
		info, err := l.at.client.PutObject(try, l.at.name, l.at.key, strings.NewReader(content), int64(len(content)), "", "", options)
		etag = info.ETag
		return err
	})
	if errors.Is(err, ErrChanged) || errors.Is(err, fs.ErrNotExist) {
		// The write that came first may be this one, if its answer was lost.
		var found string
		if found, etag, err = l.read(ctx); errors.Is(err, fs.ErrNotExist) || err == nil && found != content {
			return ErrLocked
		}
	}
	if err == nil {
		l.etag, l.written = etag, began
	}
	return err
}

func (l *lease) read(ctx context.Context) (content, etag string, err error) {
	err = l.request(ctx, "read", func(try context.Context) error {
		body, info, _, err := l.at.client.GetObject(try, l.at.name, l.at.key, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		data, err := io.ReadAll(io.LimitReader(body, 256))
		content, etag = string(data), info.ETag
		return err
	})
	return content, etag, err
}

// request limits each try, since one on a dead connection must leave time for another.
func (l *lease) request(ctx context.Context, verb string, send func(try context.Context) error) error {
	return l.store.do(ctx, verb, l.at.address, func() error {
		try, cancel := context.WithTimeout(ctx, l.store.lease/3)
		defer cancel()
		return send(try)
	})
}

// keep renews the lease until stop is closed, and then removes it.
func (l *lease) keep(ctx context.Context, stop <-chan struct{}) error {
	for {
		released := false
		select {
		case <-stop:
			released = true
		case <-time.After(l.store.lease / 10):
		}
		// Nobody takes the lease before this deadline, so removing it needs no condition.
		safe, cancel := context.WithDeadline(ctx, l.written.Add(l.store.lease*9/10))
		if released {
			defer cancel()
			return l.store.Remove(safe, l.at.address)
		}
		err := l.claim(safe, l.etag)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			return errors.New("S3 could not be reached in time to renew it")
		}
		if err != nil {
			return err
		}
	}
}
