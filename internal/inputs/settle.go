package inputs

import (
	"context"
	"time"
)

// A file system stamps a write with a clock that ticks this coarsely, at worst.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2 * time.Second
)

// Settle waits until any further write to one of the local files must change
// its ctime. From then on, a file's Version tells whether it has changed.
func Settle(ctx context.Context, files []File) error {
	select {
	case <-time.After(timeToSettle(files, time.Now())):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func timeToSettle(files []File, now time.Time) (wait time.Duration) {
	for i := range files {
		changed, tick := files[i].Changed, fineTick
		if changed.Nanosecond() == 0 {
			tick = coarseTick
		}
		// No short wait helps with a time that is well in the future.
		if age := now.Sub(changed); -tick < age && age < tick {
			wait = max(wait, min(tick-age, tick))
		}
	}
	return wait
}
