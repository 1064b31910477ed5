package transfer

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// Patience is how long an S3 server may fail before a transfer gives up.
const Patience = time.Minute

// Passing marks an error that another try may mend.
type Passing struct{ Err error }

func (p Passing) Error() string { return p.Err.Error() }
func (p Passing) Unwrap() error { return p.Err }

// Retry calls try, with growing pauses, for as long as it returns Passing
// errors and patience has not run out since the first.
func Retry(ctx context.Context, patience time.Duration, try func() error) error {
	var deadline time.Time
	for pause := 25 * time.Millisecond; ; pause = min(2*pause, 4*time.Second) {
		err := try()
		passing, ok := errors.AsType[Passing](err)
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case !ok:
			return err
		case deadline.IsZero():
			deadline = time.Now().Add(patience)
		case time.Now().After(deadline):
			return fmt.Errorf("still failing after %v: %w", patience, passing.Err)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
