package publish

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// awaitLock waits for the runs that publish the same output. The file at path
// is there only while it is held. locked is false if the file system has no locks.
func awaitLock(ctx context.Context, path string) (release func(), locked bool, err error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o666)
		if err != nil {
			return nil, false, err
		}
		err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		// The last holder may have removed the file since it was opened.
		if !errors.Is(err, unix.EWOULDBLOCK) && isAt(file, path) {
			return func() { os.Remove(path); file.Close() }, err == nil, nil
		}
		file.Close()
		select {
		case <-ctx.Done():
			return nil, false, context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// isAt reports whether path still leads to file. A nil file is at a path that leads nowhere.
func isAt(file *os.File, path string) bool {
	there, err := os.Stat(path)
	if file == nil {
		return err != nil
	}
	opened, _ := file.Stat()
	return os.SameFile(opened, there)
}

// checkLocal looks again if another run swaps the output meanwhile, which makes it look edited.
func (o *Output) checkLocal(ctx context.Context) error {
	if err := checkPlace(o.address); err != nil {
		return err
	}
	for {
		// While the folder is open, no other gets its inode.
		folder, openErr := os.Open(o.address)
		if openErr != nil && !errors.Is(openErr, os.ErrNotExist) {
			return openErr
		}
		_, err := o.inspect(ctx)
		swapped := !isAt(folder, o.address)
		folder.Close()
		if err == nil || !swapped || ctx.Err() != nil {
			return err
		}
	}
}
