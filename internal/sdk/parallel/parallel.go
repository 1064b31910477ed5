// Package parallel runs numbered pieces of work that mostly wait, for a disk
// or for S3, several at a time. It imports nothing from this module.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Width is how many pieces Each has running at once.
const Width = 16

// Each calls work for 0 to count-1, and stops at the first error.
func Each(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	return AtMost(ctx, Width, count, work)
}

// AtMost is Each with another width.
func AtMost(ctx context.Context, width, count int, work func(ctx context.Context, i int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(width)
	for i := 0; i < count && running.Err() == nil; i++ {
		group.Go(func() error { return work(running, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
