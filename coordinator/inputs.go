package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mrctl/mrctl/coordinator/plan"
	"github.com/mrctl/mrctl/coordinator/store"
	"github.com/mrctl/mrctl/internal/inputs"
	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/records"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
	"github.com/zeebo/xxh3"
)

// pendingStage is an earlier stage that a dry run has found work in.
type pendingStage string

func (p pendingStage) Error() string { return "if the output of stage " + string(p) + " changes" }

// inputPieces lists the stage's input files, in the order of its inputs.
func (s *stage) inputPieces() ([]plan.Piece, error) {
	pieces, rest := make([]plan.Piece, 0, len(s.files)), s.files
	for _, in := range s.Inputs {
		if in.Stage == "" {
			for ; len(rest) > 0 && rest[0].Reading.Input == in.Reading.Input; rest = rest[1:] {
				f := rest[0]
				if s.run.info.Remote && !storage.IsS3(f.Address) {
					return nil, fmt.Errorf("pods cannot read %s, which is on this machine: copy the input to S3", f.Source)
				}
				f.Reading = s.reading(f.Reading)
				pieces = append(pieces, plan.Whole(f))
			}
			continue
		}
		from := s.run.stages[slices.IndexFunc(s.run.stages, func(other *stage) bool { return other.Name == in.Stage })]
		if len(from.parts()) == 0 || slices.Contains(from.parts(), nil) {
			return nil, pendingStage(in.Stage)
		}
		for index, record := range from.parts() {
			// A part is known by its content, so a stage that runs again to the same effect stops there.
			part := record.Files[0]
			object := storage.Object{Address: from.store.Address(record, string(part.Name)), Size: part.Size, Version: part.Hash}
			pieces = append(pieces, plan.Whole(inputs.File{Object: object, Source: in.Stage + "/" + task.PartName(index, ""), Reading: in.Reading}))
		}
	}
	return pieces, nil
}

// openPiece reads the file of a piece. Only an object is pinned to its version, as a local file may grow.
func (s *stage) openPiece(ctx context.Context, p *plan.Piece) (storage.ReadAtCloser, error) {
	object := storage.Object{Address: string(p.Address), Size: p.FileSize, Version: pinnedVersion(p)}
	files, err := s.run.stores.For(object.Address)
	if err != nil {
		return nil, err
	}
	return storage.ReaderAt(ctx, files, object), nil
}

func pinnedVersion(p *plan.Piece) string {
	if p.Format == task.Pairs || !storage.IsS3(string(p.Address)) {
		return ""
	}
	return p.Version
}

func (s *stage) cutter(ctx context.Context) plan.Cutter {
	return func(whole plan.Piece, every int64) ([]task.Split, error) {
		file, err := s.openPiece(ctx, &whole)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return records.Cut(file, whole.FileSize, whole.Split, every, !storage.IsS3(string(whole.Address)))
	}
}

// checkInputs fails if a local file has changed in a way that may have mixed
// two versions of it into the maps' results. It drops those results, as the old version may come back.
func (s *stage) checkInputs(ctx context.Context) (err error) {
	changed := make([]*plan.Piece, len(s.mapResults))
	if parallel.Each(ctx, len(changed), func(ctx context.Context, i int) error {
		changed[i] = s.changedPiece(ctx, s.maps[i], s.mapResults[i])
		return nil
	}) != nil {
		return context.Cause(ctx)
	}
	for index, result := range s.mapResults {
		p := changed[index]
		if p == nil {
			continue
		}
		if err == nil {
			err = fmt.Errorf("%s changed while the job was reading it: run the job again, which keeps the work on other files", p.Source)
		}
		if result != nil {
			s.mapResults[index] = nil
			err = errors.Join(err, s.store.Drop(ctx, result))
		}
	}
	return err
}

// changedPiece returns the first piece of m whose file has changed, if any. A file that only grew is fine.
func (s *stage) changedPiece(ctx context.Context, m plan.Map, result *store.Record) *plan.Piece {
	for i := range m.Pieces {
		p := &m.Pieces[i]
		if p.Format == task.Pairs || storage.IsS3(string(p.Address)) || !plan.IsFresh(m) && p.Length == p.FileSize {
			continue
		}
		now, err := storage.Local{}.Stat(ctx, string(p.Address))
		if err == nil && now.Version == p.Version {
			continue
		}
		grows := records.Cuttable(p.Split) || p.Format == task.CSV && !records.Compressed(p.Split)
		grew := grows && now.Size > p.FileSize && s.edges.match(string(p.Address), p.FileSize)
		intact := err == nil && p.Format != task.Paths && (now.Size == p.FileSize || grew)
		if !intact || result != nil && !s.stillHolds(ctx, p, result.Read[i]) {
			return p
		}
	}
	return nil
}

// stillHolds reports whether a file still has the bytes that were read from it, and a line starts where they do.
func (s *stage) stillHolds(ctx context.Context, p *plan.Piece, read task.Fingerprint) bool {
	file, err := s.openPiece(ctx, p)
	if err != nil {
		return false
	}
	defer file.Close()
	if before := make([]byte, 1); p.Offset > 0 {
		if _, err := file.ReadAt(before, p.Offset-1); err != nil || before[0] != '\n' && before[0] != '\r' {
			return false
		}
	}
	hash := xxh3.New()
	n, err := io.Copy(hash, io.NewSectionReader(file, p.Offset, read.Length))
	return err == nil && n == read.Length && hash.Sum64() == read.Hash
}
