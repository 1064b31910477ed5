package handoff

import (
	"context"
	"os"
	"path/filepath"

	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/transfer"
)

// BundleName is the name of the one object that holds a map's segments in S3.
const BundleName = "segments"

// Object is something to upload.
type Object struct {
	Name string
	Size int64
}

// Objects lists the objects that hold the listing in S3: its files, and then its segments as one.
func (l *Listing) Objects() []Object {
	var objects []Object
	for _, file := range l.Files {
		objects = append(objects, Object{string(file.Name), file.Size})
	}
	if l.Segments > 0 {
		objects = append(objects, Object{BundleName, transfer.BundleSize(l.Segments, l.SegmentBytes)})
	}
	return objects
}

// Send uploads the listing's objects with a ticket for each, and returns their ETags.
func (l *Listing) Send(ctx context.Context, root string, spec *task.Spec, tickets []transfer.Ticket, progress transfer.Progress) ([][]string, error) {
	dir, etags := filepath.Join(root, task.OutDir), make([][]string, len(tickets))
	sendFile := func(ctx context.Context, f File, ticket transfer.Ticket) ([]string, error) {
		file, err := os.Open(filepath.Join(dir, string(f.Name)))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return transfer.Send(ctx, file, f.Size, ticket, progress)
	}
	sendSegments := func(ctx context.Context, ticket transfer.Ticket) ([]string, error) {
		paths := make([]string, l.Segments)
		for partition := range paths {
			paths[partition] = filepath.Join(dir, task.SegmentName(spec.Index, partition))
		}
		bundle, size, err := transfer.Bundle(paths)
		if err != nil {
			return nil, err
		}
		return transfer.Send(ctx, bundle, size, ticket, progress)
	}
	return etags, parallel.Each(ctx, len(tickets), func(ctx context.Context, i int) (err error) {
		if i < len(l.Files) {
			etags[i], err = sendFile(ctx, l.Files[i], tickets[i])
		} else {
			etags[i], err = sendSegments(ctx, tickets[i])
		}
		return err
	})
}
