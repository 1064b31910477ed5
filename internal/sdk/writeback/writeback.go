// Package writeback sends a growing file to the disk while its writer works on,
// so that a later sync has little left to wait for. It imports nothing from this module.
package writeback

import (
	"cmp"
	"os"
)

// step is how much must be new for a sync to be worth its fixed cost.
const step = 8 << 20

// Syncer follows one file. Its zero value is ready, and it is not safe for concurrent use.
type Syncer struct {
	synced int64
	// running is not nil while the result of a sync has not been taken.
	running chan error
	err     error
}

// Grew starts a sync of the file at path, unless one is under way or little is new. It does not wait.
func (s *Syncer) Grew(path string, size int64) {
	if size-s.synced < step || s.running != nil && len(s.running) == 0 {
		return
	}
	if s.Wait() == nil {
		ended := make(chan error, 1)
		s.synced, s.running = size, ended
		go func() { ended <- Sync(path) }()
	}
}

// Wait returns the first error of any sync. The system reports such an error only once.
func (s *Syncer) Wait() error {
	if s.running != nil {
		s.err, s.running = <-s.running, nil
	}
	return s.err
}

// Sync waits until a file or a folder is on the disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(file.Sync(), file.Close())
}
