package store

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mrctl/mrctl/internal/storage"
)

const usageFile = "usage"

// usage is what a job keeps, as of its last finished run.
type usage struct {
	Bytes int64     `json:"bytes"`
	At    time.Time `json:"at"`
}

// Keep removes the state of all stages but the named ones, and notes that they hold so many bytes.
func (j *Job) Keep(ctx context.Context, stages []string, bytes int64) error {
	names, err := children(ctx, j.files, j.address)
	for _, name := range names {
		stage, isStage := strings.CutPrefix(name, stagePrefix)
		if isStage && !slices.Contains(stages, stage) {
			err = errors.Join(err, j.files.RemoveAll(ctx, storage.Join(j.address, name)))
		}
	}
	return errors.Join(err, writeEntry(ctx, j.files, storage.Join(j.address, usageFile), usage{bytes, time.Now()}, nil))
}

// Unfinish keeps other jobs from evicting this one until Keep is called.
func (j *Job) Unfinish(ctx context.Context) error {
	return j.files.Remove(ctx, storage.Join(j.address, usageFile))
}

// Everything is the limit for Evict that leaves nothing, not even the results of unfinished runs.
const Everything = -1

// Evict removes the results of the work folder's other jobs, the least
// recently run first, until they hold at most limit bytes. It leaves running
// jobs alone.
func Evict(ctx context.Context, stores *storage.Stores, workDir, localDir string, limit int64, except *Job) (removed int, err error) {
	files, err := stores.For(workDir)
	if err != nil {
		return 0, err
	}
	ids, err := children(ctx, files, storage.Join(workDir, resultsDir))
	if err != nil {
		return 0, err
	}
	type candidate struct {
		*Job
		usage
	}
	var candidates []candidate
	for _, id := range ids {
		job, err := open(stores, workDir, localDir, id)
		if err != nil {
			return 0, err
		}
		if !isJobID(id) || except != nil && job.address == except.address {
			continue
		}
		used, _ := readEntry[usage](ctx, files, storage.Join(job.address, usageFile))
		candidates = append(candidates, candidate{job, *cmp.Or(used, &usage{})})
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return b.At.Compare(a.At) })
	var total int64
	for _, c := range candidates {
		if total += c.Bytes; limit != Everything && (total <= limit || c.Bytes == 0) {
			continue
		}
		had, err := c.clear(ctx)
		if err != nil && !errors.Is(err, storage.ErrLocked) {
			return removed, err
		}
		if had {
			removed++
		}
	}
	return removed, nil
}

// isJobID guards the files of a user whose work folder already had a results folder.
func isJobID(name string) bool {
	id, err := hex.DecodeString(name)
	return err == nil && len(id) == idLength/2
}

// clear removes all but the lock, which another process may be about to take.
func (j *Job) clear(ctx context.Context) (had bool, err error) {
	if ctx, err = j.Lock(ctx); err != nil {
		return false, err
	}
	defer j.Unlock()
	for folder, files := range map[string]storage.Store{j.local: storage.Local{}, j.address: j.files} {
		names, listErr := children(ctx, files, folder)
		err = errors.Join(err, listErr)
		for _, name := range names {
			if name != lockFile {
				had, err = had || name != attemptsDir, errors.Join(err, remove(ctx, files, storage.Join(folder, name)))
			}
		}
	}
	return had, err
}
