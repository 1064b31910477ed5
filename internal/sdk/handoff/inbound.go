// Package handoff moves an attempt's data into and out of its folder. It runs
// next to that folder: in the coordinator for containers and processes, and in
// the worker for pods. It imports only internal/sdk from this module.
package handoff

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/mrctl/mrctl/internal/sdk/engine"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/transfer"
)

// FetchedDir, under the root folder, is for input that is copied and not mounted.
const FetchedDir = "task/in"

// Inbound is what must be fetched from S3 before the function starts.
type Inbound struct {
	Downloads []transfer.Download `json:"downloads,omitempty"`
	// Segments is true if the downloads hold a manifest, whose maps' segments are to be fetched too.
	Segments bool `json:"segments,omitempty"`
}

// Fetch brings the input of spec under root.
func (in *Inbound) Fetch(ctx context.Context, root string, spec *task.Spec, progress transfer.Progress) *task.Failure {
	err := transfer.Fetch(ctx, root, in.Downloads, progress)
	if err == nil && strings.HasPrefix(spec.SideDir, FetchedDir) {
		err = Protect(filepath.Join(root, spec.SideDir))
	}
	if in.Segments && (errors.Is(err, transfer.ErrChanged) || errors.Is(err, transfer.ErrMissing)) {
		// The manifest is written anew, with fresh URLs, after any lost reducer.
		return &task.Failure{Outcome: task.Lost, Message: err.Error()}
	}
	if err != nil || !in.Segments {
		return TransferFailure(err)
	}
	maps, err := engine.ReadManifest(filepath.Join(root, spec.Manifest))
	if err != nil {
		return TransferFailure(err)
	}
	damaged, err := transfer.FetchSegments(ctx, filepath.Join(root, spec.MapsDir), maps, spec.Index, progress)
	if len(damaged) > 0 {
		return &task.Failure{Outcome: task.Lost, Message: "a map's object is missing or damaged", Damaged: damaged}
	}
	return TransferFailure(err)
}

// TransferFailure turns an error in moving data into a failure that is not the function's, and nil into nil.
func TransferFailure(err error) *task.Failure {
	if err == nil {
		return nil
	}
	failure := engine.Classify(err)
	failure.Outcome = task.Lost
	failure.Permanent = failure.Permanent || errors.Is(err, transfer.ErrChanged) || errors.Is(err, transfer.ErrMissing) || transfer.IsMisconfigured(err)
	return failure
}
