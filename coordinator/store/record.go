package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mrctl/mrctl/coordinator/plan"
	"github.com/mrctl/mrctl/internal/failpoint"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/handoff"
	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/transfer"
	"github.com/mrctl/mrctl/internal/storage"
)

// Record describes a task's result. The result exists once its record does.
type Record struct {
	ID   string    `json:"id"`
	Kind task.Kind `json:"kind"`
	// Index is the index that the task's function saw, which its files' names hold.
	Index int `json:"index"`
	// Key is a hash of all that fed the task, apart from a map's Pieces.
	Key    string             `json:"key"`
	Pieces []plan.Piece       `json:"pieces,omitempty"`
	Read   []task.Fingerprint `json:"read,omitempty"`

	Files []handoff.File `json:"files,omitempty"`
	// ETags has those of Files, if they are in S3.
	ETags []string `json:"etags,omitempty"`

	Stats    task.Stats        `json:"stats"`
	Counters map[string]int64  `json:"counters,omitempty"`
	Skipped  []history.Skipped `json:"skipped,omitempty"`
}

// Address is where one of a result's files is, or with no name its folder.
func (s *Stage) Address(r *Record, name ...string) string {
	return storage.Join(storage.Join(s.Results(r.Kind), r.ID), name...)
}

// Adopt moves an attempt's output folder into a local store.
func (s *Stage) Adopt(ctx context.Context, r *Record, attemptRoot string) error {
	return failpoint.Step(ctx, "collecting the attempt's folder", func() error {
		return cmp.Or(os.MkdirAll(s.Results(r.Kind), 0o777), os.Rename(filepath.Join(attemptRoot, task.OutDir), s.Address(r)))
	})
}

// Uploads are a result's objects on their way to S3.
type Uploads []*storage.Upload

// BeginUploads prepares for the objects of listing to be sent.
func (s *Stage) BeginUploads(ctx context.Context, r *Record, listing *handoff.Listing) (Uploads, error) {
	s3, err := s.job.stores.S3()
	if err != nil {
		return nil, err
	}
	objects := listing.Objects()
	uploads := make(Uploads, len(objects))
	return uploads, parallel.Each(ctx, len(objects), func(ctx context.Context, i int) (err error) {
		uploads[i], err = s3.BeginUpload(ctx, s.Address(r, objects[i].Name), objects[i].Size)
		return err
	})
}

// Tickets lets a worker send the objects, and nothing else.
func (u Uploads) Tickets() (tickets []transfer.Ticket) {
	for _, upload := range u {
		tickets = append(tickets, upload.Ticket)
	}
	return tickets
}

// Complete checks that all objects have arrived, and notes in r the versions of its files.
func (u Uploads) Complete(ctx context.Context, r *Record, etags [][]string) error {
	if len(etags) != len(u) {
		return errors.New("the worker did not send all of its objects")
	}
	r.ETags = make([]string, len(r.Files))
	return parallel.Each(ctx, len(u), func(ctx context.Context, i int) error {
		object, err := u[i].Complete(ctx, etags[i])
		if i < len(r.ETags) {
			r.ETags[i] = object.Version
		}
		return err
	})
}

// Commit writes the record of a result whose files are in place.
func (s *Stage) Commit(ctx context.Context, r *Record, segments []task.Digest) error {
	return failpoint.Step(ctx, "recording the result", func() error {
		return writeEntry(ctx, s.job.files, s.recordAddress(r.ID), r, packSegments(segments))
	})
}

// Drop removes a result.
func (s *Stage) Drop(ctx context.Context, r *Record) error {
	if err := s.job.files.Remove(ctx, s.recordAddress(r.ID)); err != nil {
		return err
	}
	return s.job.files.RemoveAll(ctx, s.Address(r))
}

// Intact reports whether the files that a result publishes are as it wrote
// them. A local one may have been edited through its link in the output.
// In S3 the ETag tells.
func (s *Stage) Intact(ctx context.Context, r *Record) (bool, error) {
	err := parallel.Each(ctx, len(r.Files), func(ctx context.Context, i int) error {
		want := r.Files[i]
		object, err := s.job.files.Stat(ctx, s.Address(r, string(want.Name)))
		if err != nil {
			return err
		}
		got := task.Digest{Size: object.Size, Hash: want.Hash}
		if !s.job.InS3() && got == want.Digest {
			if got, err = task.DigestOfFile(object.Address); err != nil {
				return err
			}
		}
		if got != want.Digest || i < len(r.ETags) && object.Version != r.ETags[i] {
			return errDamaged
		}
		return nil
	})
	if isMiss(err) || !s.job.InS3() && errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	return err == nil, err
}

// OwnFiles lists the files that the function wrote itself.
func (r *Record) OwnFiles() []handoff.File {
	if len(r.Files) > 0 && !strings.HasPrefix(string(r.Files[0].Name), task.FilesDir+"/") {
		return r.Files[1:]
	}
	return r.Files
}

// Bytes is the room that the result takes.
func (r *Record) Bytes() int64 {
	size := r.Stats.BytesOut
	for _, f := range r.OwnFiles() {
		size += f.Size
	}
	return size
}
