package parallel

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestEachPieceRunsOnceAndFewAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs [10]atomic.Int32
		start := time.Now()
		err := AtMost(t.Context(), 4, len(runs), func(_ context.Context, i int) error {
			runs[i].Add(1)
			time.Sleep(time.Second)
			return nil
		})
		if waves := time.Since(start) / time.Second; err != nil || waves != 3 {
			t.Errorf("10 pieces, 4 at a time, took %d waves: %v", waves, err)
		}
		for i := range runs {
			if n := runs[i].Load(); n != 1 {
				t.Errorf("piece %d ran %d times", i, n)
			}
		}
	})
}

func TestAnErrorStopsTheRest(t *testing.T) {
	errFirst := errors.New("the first piece failed")
	var started atomic.Int32
	err := Each(t.Context(), 1000, func(ctx context.Context, i int) error {
		if started.Add(1); i == 0 {
			return errFirst
		}
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, errFirst) || started.Load() > Width+1 {
		t.Errorf("%d pieces started, and the error is %v", started.Load(), err)
	}
}
