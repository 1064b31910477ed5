package coordinator

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/mrctl/mrctl/coordinator/store"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// tidy keeps what a later run may use, within cache_size, and removes the rest.
func (r *run) tidy(ctx context.Context) error {
	var kept []string
	var keptBytes int64
	for _, s := range r.stages {
		var size int64
		for _, record := range s.results() {
			size += record.Bytes()
		}
		fits := keptBytes+size <= r.job.CacheSize
		if s.cached && !fits && !r.KeepIntermediate {
			r.Observer.Note(fmt.Sprintf("the results take %s, which is more than cache_size leaves, so they are not kept for the next run", humanize.IBytes(uint64(size))))
		}
		var keep []*store.Record
		if s.cached && fits || r.KeepIntermediate {
			keep, keptBytes = s.results(), keptBytes+size
		}
		if err := s.finish(ctx, keep); err != nil {
			return err
		}
		if kept = append(kept, s.Name); r.KeepIntermediate && s.layout.Reducers > 0 {
			r.Observer.Note("the intermediate files are in " + s.store.Results(task.Map))
		}
	}
	if err := r.state.Keep(ctx, kept, keptBytes); err != nil {
		return err
	}
	if _, err := store.Evict(ctx, &r.stores, r.job.WorkDir, r.job.LocalDir(), max(r.job.CacheSize-keptBytes, 0), r.state); err != nil {
		r.Observer.Note("removing other jobs' old results: " + err.Error())
	}
	return nil
}

func (s *stage) finish(ctx context.Context, keep []*store.Record) error {
	if err := s.saveState(ctx, true); err != nil {
		return err
	}
	return s.store.Prune(ctx, keep)
}
