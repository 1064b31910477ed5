package images

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

const cacheVariable = "MRCTL_CACHE_DIR"

// The cache's folders. Entries arrive by rename, and a damaged one is a miss.
const (
	objectFolder  = "binaries"  // DIGEST/FILE, named by content.
	recordFolder  = "builds"    // KEY, a record in JSON.
	lockFolder    = "locks"     // Held while a record is made.
	scratchFolder = "compiling" // Work in progress.
	goFolder      = "go-caches" // The go command's, if the user has no home folder.
)

// recipe is part of every key. It changes when the same source would give
// another binary, or a record means something else.
const recipe = "1"

type cache struct {
	dir string
	// limit bounds the bytes of the objects that are not in use.
	limit int64

	mu sync.Mutex
	// held has a shared lock on each object that was handed out, by its digest.
	held map[string]*os.File
}

// record says what a build made, and from what.
type record struct {
	Inputs inputs
	Binary object
	// Loader is a worker's. The other fields are a function's.
	Loader string
	Digest string
	Lab    bool
	Zones  object
}

// object is a folder of files that never changes.
type object struct {
	Digest string
	Sizes  map[string]int64
	dir    string
}

func openCache() (*cache, error) {
	dir, err := cacheDir()
	if err != nil {
		return nil, err
	}
	c := &cache{limit: 1 << 30, held: map[string]*os.File{}}
	if c.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	for _, folder := range []string{objectFolder, recordFolder, lockFolder, scratchFolder} {
		if err := os.MkdirAll(c.path(folder), 0o755); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func cacheDir() (string, error) {
	if dir := os.Getenv(cacheVariable); dir != "" {
		return dir, nil
	}
	if base, err := os.UserCacheDir(); err == nil {
		if dir := filepath.Join(base, "mrctl"); usable(dir) && unix.Access(dir, unix.W_OK) == nil {
			return dir, nil
		}
	}
	dir := filepath.Join(os.TempDir(), "mrctl-"+strconv.Itoa(os.Geteuid()))
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	// Anyone could have made this name, and what is in it gets run.
	var stat unix.Stat_t
	if unix.Lstat(dir, &stat) != nil || int(stat.Uid) != os.Geteuid() || stat.Mode&(unix.S_IFMT|0o077) != unix.S_IFDIR {
		return "", fmt.Errorf("%s is not a private folder of yours", dir)
	}
	return dir, nil
}

func (c *cache) path(names ...string) string { return filepath.Join(c.dir, filepath.Join(names...)) }

func (c *cache) scratch() (string, error) { return os.MkdirTemp(c.path(scratchFolder), scratchPrefix) }

// get returns the record under key, and calls build if there is none that still
// holds. Of several processes that ask at once, one builds and the rest wait.
func (c *cache) get(ctx context.Context, kind, key string, build func() (record, error)) (record, error) {
	key = DigestOf(recipe, kind, key)
	if found, ok := c.lookup(key); ok {
		return found, nil
	}
	// Keys share lock files, which therefore never pile up.
	lock := flock.New(c.path(lockFolder, key[:2]))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return record{}, err
	}
	defer lock.Close()
	if found, ok := c.lookup(key); ok {
		return found, nil
	}
	built, err := build()
	if err != nil {
		return record{}, err
	}
	// After an edit during the build, nobody knows which version the binary has.
	if built.Inputs.unchanged() {
		if err := c.save(key, built); err != nil {
			return record{}, err
		}
	}
	c.trim()
	return built, nil
}

func (c *cache) lookup(key string) (found record, ok bool) {
	name := c.path(recordFolder, key)
	data, err := os.ReadFile(name)
	if err != nil || json.Unmarshal(data, &found) != nil || !found.Inputs.unchanged() {
		return found, false
	}
	touch(name)
	return found, c.hold(&found.Binary) && (found.Zones.Digest == "" || c.hold(&found.Zones))
}

func (c *cache) save(key string, built record) error {
	data, err := json.Marshal(built)
	if err != nil {
		return err
	}
	// The caller has the key's lock, so nobody else writes this name.
	draft := c.path(scratchFolder, scratchPrefix+key)
	if err := os.WriteFile(draft, data, 0o644); err != nil {
		return err
	}
	return os.Rename(draft, c.path(recordFolder, key))
}

// hold marks an object as in use, and reports whether it is whole.
func (c *cache) hold(o *object) bool {
	o.dir = c.path(objectFolder, o.Digest)
	if c.lockShared(o.Digest, o.dir) != nil {
		return false
	}
	for name, size := range o.Sizes {
		if info, err := os.Stat(filepath.Join(o.dir, name)); err != nil || info.Size() != size {
			return false
		}
	}
	touch(o.dir)
	return len(o.Sizes) > 0
}

// lockShared keeps trim and clean away from dir. Where the file system has no
// locks, the order of use is the only protection.
func (c *cache) lockShared(digest, dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	_ = unix.Flock(int(folder.Fd()), unix.LOCK_SH)
	c.mu.Lock()
	defer c.mu.Unlock()
	if earlier := c.held[digest]; earlier != nil {
		earlier.Close()
	}
	c.held[digest] = folder
	return nil
}

// touch notes a use. Failing to do so only makes an entry go sooner.
func touch(name string) { _ = os.Chtimes(name, time.Time{}, time.Now()) }

// add stores the files that fill writes to a new folder.
func (c *cache) add(fill func(dir string) error) (object, error) {
	draft, err := c.scratch()
	if err != nil {
		return object{}, err
	}
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return object{}, err
	}
	o, err := seal(draft)
	if err != nil {
		return object{}, err
	}
	o.dir = c.path(objectFolder, o.Digest)
	if err := c.lockShared(o.Digest, draft); err != nil {
		return object{}, err
	}
	// The rename fails if the object exists, and containers may have that one mounted.
	if os.Rename(draft, o.dir) == nil || c.hold(&o) {
		return o, nil
	}
	if err := os.RemoveAll(o.dir); err != nil {
		return object{}, err
	}
	return o, errors.Join(c.lockShared(o.Digest, draft), os.Rename(draft, o.dir))
}

// seal lets everyone run the files in dir, whatever the umask, and describes them.
func seal(dir string) (object, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return object{}, err
	}
	o := object{Sizes: map[string]int64{}}
	var names []string
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return object{}, err
		}
		if err := os.Chmod(filepath.Join(dir, entry.Name()), 0o755); err != nil {
			return object{}, err
		}
		o.Sizes[entry.Name()] = info.Size()
		names = append(names, entry.Name())
	}
	o.Digest, err = digestFiles(dir, names)
	return o, errors.Join(err, os.Chmod(dir, 0o755))
}
