package images

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func ownCache(t *testing.T, dir string) *cache {
	t.Setenv(cacheVariable, dir)
	c, err := openCache()
	check(t, err)
	return c
}

// store gets a 100-byte object under key, and counts the builds.
func store(t *testing.T, c *cache, key string, builds *atomic.Int32) string {
	found, err := c.get(t.Context(), "test", key, func() (built record, err error) {
		builds.Add(1)
		built.Binary, err = c.add(func(dir string) error {
			return writeFile(filepath.Join(dir, "file"), []byte(strings.Repeat(key, 100)))
		})
		return built, err
	})
	if err != nil {
		t.Error(err)
	}
	return filepath.Join(found.Binary.dir, "file")
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func TestConcurrentCachesBuildOnce(t *testing.T) {
	dir := t.TempDir()
	var builds atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		c := ownCache(t, dir)
		group.Go(func() { store(t, c, "a", &builds) })
	}
	group.Wait()
	if builds.Load() != 1 {
		t.Errorf("built %d times", builds.Load())
	}
}

func TestDamageIsAMiss(t *testing.T) {
	c := ownCache(t, t.TempDir())
	var builds atomic.Int32
	file := store(t, c, "a", &builds)
	record := c.path(recordFolder, DigestOf(recipe, "test", "a"))
	for i, damage := range []func() error{
		func() error { return os.Truncate(file, 3) },
		func() error { return os.RemoveAll(filepath.Dir(file)) },
		func() error { return os.Truncate(record, 3) },
		func() error { return writeFile(record, []byte("{}")) },
	} {
		check(t, damage())
		data, err := os.ReadFile(store(t, c, "a", &builds))
		if len(data) != 100 || int(builds.Load()) != i+2 {
			t.Errorf("damage %d: %d bytes (%v) after %d builds", i, len(data), err, builds.Load())
		}
	}
}

func TestEditDuringBuildIsNotRecorded(t *testing.T) {
	c := ownCache(t, t.TempDir())
	source := filepath.Join(extract(t, "-- a --\nold"), "a")
	_, err := c.get(t.Context(), "test", "a", func() (built record, err error) {
		_, err = built.Inputs.read(source)
		return built, errors.Join(err, writeFile(source, []byte("new")))
	})
	check(t, err)
	if records := newestFirst(c.path(recordFolder)); len(records) > 0 {
		t.Error("the build was recorded")
	}
}

func TestTrimDropsLeastRecentlyUsed(t *testing.T) {
	dir := t.TempDir()
	var builds atomic.Int32
	earlier, running, c := ownCache(t, dir), ownCache(t, dir), ownCache(t, dir)
	held := store(t, running, "h", &builds)
	used, unused := store(t, earlier, "a", &builds), store(t, earlier, "b", &builds)
	for i, name := range []string{held, used, unused} {
		check(t, os.Chtimes(filepath.Dir(name), time.Time{}, time.Unix(int64(i+1), 0)))
	}
	store(t, earlier, "a", &builds)
	earlier.release()

	c.limit = 250
	added := store(t, c, "c", &builds)
	if !exists(added) || !exists(used) || !exists(held) || exists(unused) {
		t.Errorf("kept: added %v, used %v, held %v, unused %v", exists(added), exists(used), exists(held), exists(unused))
	}

	foreign := c.path(objectFolder, "notes.txt")
	check(t, writeFile(foreign, nil))
	freed, err := c.clean()
	check(t, err)
	if freed < 200 || exists(added) || exists(used) || !exists(held) || !exists(foreign) {
		t.Errorf("clean freed %d bytes, and kept %v", freed, newestFirst(c.path(objectFolder)))
	}
	running.release()
}

func TestCacheWithoutHome(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	t.Setenv("HOME", "")
	t.Setenv("XDG_CACHE_HOME", "")
	c := ownCache(t, "")
	info, err := os.Stat(c.dir)
	check(t, err)
	if !within(c.dir, os.TempDir()) || info.Mode().Perm() != 0o700 {
		t.Errorf("got %s with mode %v", c.dir, info.Mode())
	}
	check(t, os.Chmod(c.dir, 0o777))
	_, err = NewBuilder(nil)
	wantError(t, err, "not a private folder")
}
