package images

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	scratchPrefix = "mrctl-"
	// scratchLife is how long work in progress may last before it counts as abandoned.
	scratchLife = 24 * time.Hour
	recordLimit = 4 << 20
)

// digestName matches the entries that the cache made. The user chooses its
// folder, and anything else there is left alone.
var digestName = regexp.MustCompile(`^[0-9a-f]{64}$`)

// trim keeps the cache within its limits. What it cannot remove is no reason to fail a build.
func (c *cache) trim() { _, _ = c.shrink(c.limit, recordLimit) }

// release gives up this cache's hold on the objects that it handed out.
func (c *cache) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, folder := range c.held {
		// A child that is being started shares the file, so closing it is not enough.
		_ = unix.Flock(int(folder.Fd()), unix.LOCK_UN)
		folder.Close()
	}
	clear(c.held)
}

func (c *cache) clean() (freed int64, err error) {
	c.release()
	freed, err = c.shrink(0, 0)
	goCaches, goErr := removeUnused(c.path(goFolder))
	return freed + goCaches, errors.Join(err, goErr)
}

func (c *cache) shrink(objectBytes, recordBytes int64) (freed int64, err error) {
	surplus := slices.Concat(
		leastRecentlyUsed(c.path(objectFolder), objectBytes),
		leastRecentlyUsed(c.path(recordFolder), recordBytes),
	)
	for _, entry := range newestFirst(c.path(scratchFolder)) {
		if strings.HasPrefix(entry.Name(), scratchPrefix) && time.Since(entry.ModTime()) > scratchLife {
			surplus = append(surplus, c.path(scratchFolder, entry.Name()))
		}
	}
	for _, name := range surplus {
		size, removeErr := removeUnused(name)
		freed, err = freed+size, errors.Join(err, removeErr)
	}
	return freed, err
}

// leastRecentlyUsed lists the entries of dir that do not fit in limit bytes.
func leastRecentlyUsed(dir string, limit int64) (surplus []string) {
	var total int64
	for _, entry := range newestFirst(dir) {
		if !digestName.MatchString(entry.Name()) {
			continue
		}
		name := filepath.Join(dir, entry.Name())
		if total += treeSize(name); total >= limit {
			surplus = append(surplus, name)
		}
	}
	return surplus
}

// newestFirst lists dir, in which other processes may be removing entries.
func newestFirst(dir string) (infos []fs.FileInfo) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return infos
}

// removeUnused removes a file or a folder unless a Builder holds it, and returns the bytes freed.
func removeUnused(name string) (int64, error) {
	entry, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer entry.Close()
	if errors.Is(unix.Flock(int(entry.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return 0, nil
	}
	size := treeSize(name)
	return size, os.RemoveAll(name)
}

func treeSize(root string) (size int64) {
	_ = filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return nil
	})
	return size
}
