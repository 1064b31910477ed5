package docker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/mrctl/mrctl/images"
)

const (
	workerPrefix = "worker-"
	leaseSuffix  = ".lease"
	// hostsContent lets programs find themselves. An engine writes no hosts file
	// for a container whose network is disabled.
	hostsContent = "127.0.0.1 localhost " + hostname + "\n::1 localhost\n"
)

// stage keeps files where the engine can see them, which mrctl's cache may not be:
//
//	lock                 held while the folder is changed
//	hosts                /etc/hosts of containers with no network
//	worker-DIGEST/       a copy of a worker
//	worker-DIGEST.lease  share-locked by every run that uses the copy
type stage struct {
	dir string

	mu     sync.Mutex
	leases []*flock.Flock
}

// change runs edit while no other goroutine or process changes the folder.
func (s *stage) change(edit func() error) error {
	if s.dir == "" {
		return errors.New("the Docker runner has no StageDir")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.dir, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return edit()
}

// hosts returns the path of the hosts file.
func (s *stage) hosts() (string, error) {
	path := filepath.Join(s.dir, "hosts")
	return path, s.change(func() error {
		if content, _ := os.ReadFile(path); string(content) == hostsContent {
			return nil
		}
		return os.WriteFile(path, []byte(hostsContent), 0o644)
	})
}

// worker returns the folder of a copy of w, which stays until release.
func (s *stage) worker(w images.Worker) (string, error) {
	dir := filepath.Join(s.dir, workerPrefix+w.Digest)
	err := s.change(func() error {
		lease := flock.New(dir + leaseSuffix)
		if err := lease.RLock(); err != nil {
			return err
		}
		s.leases = append(s.leases, lease)
		s.dropUnused()
		if want := listing(w.Dir); want != nil && slices.Equal(listing(dir), want) {
			return nil
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		return os.CopyFS(dir, os.DirFS(w.Dir))
	})
	if err != nil {
		return "", fmt.Errorf("copying the worker to %s: %w", s.dir, err)
	}
	return dir, nil
}

// listing gives the names and sizes of a folder's files, which tell a whole copy from an interrupted one.
func listing(dir string) (files []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, fmt.Sprint(info.Name(), " ", info.Size()))
		}
	}
	return files
}

// dropUnused removes the copies that nobody has leased. What it cannot remove only takes space.
func (s *stage) dropUnused() {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		name, isLease := strings.CutSuffix(entry.Name(), leaseSuffix)
		if !isLease || !strings.HasPrefix(name, workerPrefix) {
			continue
		}
		lease := flock.New(filepath.Join(s.dir, entry.Name()))
		if unused, _ := lease.TryLock(); unused && os.RemoveAll(filepath.Join(s.dir, name)) == nil {
			_ = os.Remove(lease.Path())
		}
		lease.Close()
	}
}

func (s *stage) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, lease := range s.leases {
		lease.Close()
	}
	s.leases = nil
}
