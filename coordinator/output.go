package coordinator

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/mrctl/mrctl/coordinator/publish"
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
