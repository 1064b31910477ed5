// Package store keeps the results of tasks in the work folder, on disk or in
// S3, so that a later run can use them. A result is named by what fed it, and a
// damaged one is a miss. docs/architecture.md draws the layout. It imports
// storage, plan, history and internal/sdk from this module.
package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mrctl/mrctl/internal/storage"
	"github.com/zeebo/xxh3"
)

// Version is that of the stored formats.
const Version = 1

const (
	resultsDir  = "results"
	attemptsDir = "attempts"
	lockFile    = "lock"
	idLength    = 16
)

// Job is the stored state of the job that writes one output.
type Job struct {
	stores *storage.Stores
	files  storage.Store
	// address is in the work folder, and local is its twin on this machine. They are one unless the work folder is in S3.
	address, local string
	releases       []func()
}

// Hash names a value by its JSON.
func Hash[T any](value T) string {
	hash := sha256.New()
	// The values that are hashed hold nothing that JSON refuses.
	_ = json.NewEncoder(hash).Encode(value)
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// Open returns the state of the job that writes output. It changes nothing.
func Open(stores *storage.Stores, workDir, localDir, output string) (*Job, error) {
	return open(stores, workDir, localDir, Hash([]byte(output))[:idLength])
}

func open(stores *storage.Stores, workDir, localDir, id string) (*Job, error) {
	files, err := stores.For(workDir)
	return &Job{stores: stores, files: files, address: storage.Join(workDir, resultsDir, id), local: filepath.Join(localDir, resultsDir, id)}, err
}

// InS3 reports whether results are kept in S3.
func (j *Job) InS3() bool { return storage.IsS3(j.address) }

// Lock keeps other runs of the job out until Unlock, and removes what dead ones
// left on this machine. The context that it returns ends if the lock is lost.
func (j *Job) Lock(ctx context.Context) (context.Context, error) {
	locks := []string{filepath.Join(j.local, lockFile)}
	if j.InS3() {
		locks = append(locks, storage.Join(j.address, lockFile))
	}
	for _, address := range locks {
		files, err := j.stores.For(address)
		if err != nil {
			return nil, err
		}
		held, release, err := files.Lock(ctx, address)
		if err != nil {
			j.Unlock()
			return nil, fmt.Errorf("the job's work folder %s: %w", j.address, err)
		}
		ctx, j.releases = held, append(j.releases, release)
	}
	// A worker of a killed run may still be writing there, and then the next run tries again.
	_ = storage.Local{}.RemoveAll(ctx, j.Attempt(""))
	return ctx, nil
}

// Unlock releases the job.
func (j *Job) Unlock() {
	for _, release := range j.releases {
		release()
	}
	j.releases = nil
}

// Attempt is the local root folder of one attempt.
func (j *Job) Attempt(id string) string { return filepath.Join(j.local, attemptsDir, id) }

// Local is the job's folder on this machine.
func (j *Job) Local() string { return j.local }

// seal returns an entry: a checksum and a space, a value's JSON, a line break, and then any raw bytes.
func seal[T any](address string, value T, raw []byte) ([]byte, error) {
	start := len(checksum(address, nil))
	entry := bytes.NewBuffer(make([]byte, start))
	err := json.NewEncoder(entry).Encode(value)
	entry.Write(raw)
	copy(entry.Bytes(), checksum(address, entry.Bytes()[start:]))
	return entry.Bytes(), err
}

// checksum is seeded with the entry's name, so that an intact entry in the wrong place is damaged too.
func checksum(address string, body []byte) string {
	return fmt.Sprintf("%016x ", xxh3.HashSeed(body, xxh3.HashString(filepath.Base(address))))
}

var errDamaged = errors.New("the entry is damaged")

// isMiss reports whether err only means that there is no such entry.
func isMiss(err error) bool { return errors.Is(err, errDamaged) || errors.Is(err, fs.ErrNotExist) }

// readSealed returns an entry's JSON and raw bytes.
func readSealed(ctx context.Context, files storage.Store, address string) (text, raw []byte, err error) {
	entry, err := storage.ReadFile(ctx, files, address)
	if err != nil {
		return nil, nil, err
	}
	start := bytes.IndexByte(entry, ' ') + 1
	if string(entry[:start]) != checksum(address, entry[start:]) {
		return nil, nil, errDamaged
	}
	text, raw, _ = bytes.Cut(entry[start:], []byte("\n"))
	return text, raw, nil
}

// readEntry returns nil for an entry that is missing or damaged.
func readEntry[T any](ctx context.Context, files storage.Store, address string) (*T, error) {
	text, _, err := readSealed(ctx, files, address)
	if isMiss(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	value := new(T)
	if err := json.Unmarshal(text, value); err != nil {
		return nil, fmt.Errorf("%s was not stored by this mrctl (%w): use a newer one, or run mrctl clean", address, err)
	}
	return value, nil
}

func writeEntry[T any](ctx context.Context, files storage.Store, address string, value T, raw []byte) error {
	entry, err := seal(address, value, raw)
	if err == nil {
		_, err = files.Put(ctx, address, bytes.NewReader(entry), int64(len(entry)))
	}
	return err
}

// children returns the names directly under a folder.
func children(ctx context.Context, files storage.Store, folder string) (names []string, err error) {
	if !storage.IsS3(folder) {
		entries, err := os.ReadDir(folder)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return names, err
	}
	objects, err := files.List(ctx, folder)
	for _, object := range objects {
		name, _, _ := strings.Cut(object.Address[len(folder)+1:], "/")
		if len(names) == 0 || names[len(names)-1] != name {
			names = append(names, name)
		}
	}
	return names, err
}
