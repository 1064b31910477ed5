package coordinator

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/mrctl/mrctl/coordinator/publish"
	"github.com/mrctl/mrctl/coordinator/store"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
)

const skippedFile = "_SKIPPED"

// publish makes the last stage's parts, every task's own files and the list of skipped records the output.
func (r *run) publish(ctx context.Context) error {
	last := r.stages[len(r.stages)-1]
	var files []publish.File
	for index, record := range last.parts() {
		part := record.Files[0]
		name := task.PartName(index, last.writing.Compression)
		files = append(files, publish.File{Name: task.Text(name), Digest: part.Digest, From: last.store.Address(record, string(part.Name))})
	}
	var skipped bytes.Buffer
	lines := json.NewEncoder(&skipped)
	lines.SetEscapeHTML(false)
	for _, s := range r.stages {
		for _, record := range s.results() {
			for _, f := range record.OwnFiles() {
				files = append(files, publish.File{Name: f.Name, Digest: f.Digest, From: s.store.Address(record, string(f.Name))})
			}
			for _, one := range record.Skipped {
				if err := lines.Encode(skippedLine{s.Name, one}); err != nil {
					return err
				}
			}
		}
	}
	if skipped.Len() > 0 {
		f := publish.File{Name: skippedFile, From: filepath.Join(r.state.Local(), skippedFile)}
		defer os.Remove(f.From)
		_, err := storage.Local{}.Put(ctx, f.From, &skipped, int64(skipped.Len()))
		if err == nil {
			f.Digest, err = task.DigestOfFile(f.From)
		}
		if err != nil {
			return err
		}
		files = append(files, f)
	}
	return r.output.Publish(ctx, files)
}

type skippedLine struct {
	Stage string `json:"stage,omitempty"`
	history.Skipped
}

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
			return fmt.Errorf("the output is complete, but tidying the work folder failed: %w", err)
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
