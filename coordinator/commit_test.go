package coordinator_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mrctl/mrctl/internal/failpoint"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/test/harness"
)

var errInjected = errors.New("an injected fault")

func TestEachCommitStepFailsInTurn(t *testing.T) {
	const job = "mapper: cat\nreducer: 'cut -f1; echo own > $MRCTL_OUTPUT_DIR/$MRCTL_TASK'\nreducers: 2\ncache: true\n"
	calm := newFixture(t, job, "a\nb\n", "c\nd\n")
	calm.succeed()
	calm.expectLines("a\nb\nc\nd\n")
	// A passing fault fails one step. A lasting one fails all from that step on.
	faults := map[string]func(step, failing int64) error{
		"passing": func(step, failing int64) error { return errorIf(step == failing, errInjected) },
		"lasting": func(step, failing int64) error {
			return errorIf(step >= failing, runner.Permanent{Err: errInjected})
		},
	}
	for name, fault := range faults {
		for _, replacing := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,replacing=%t", name, replacing), func(t *testing.T) {
				t.Parallel()
				for failing := int64(1); ; failing++ {
					f := newFixture(t, job, "a\nb\n", "x\ny\n")
					if replacing {
						f.succeed()
					}
					f.Write("in/1", "c\nd\n")
					var steps atomic.Int64
					f.checkFailedCommit(calm.output(), func(string) error { return fault(steps.Add(1), failing) })
					if steps.Load() < failing {
						t.Logf("failed each of %d steps", failing-1)
						if failing < 10 {
							t.Error("too few steps can be failed")
						}
						return
					}
				}
			})
		}
	}
}

func errorIf(fails bool, err error) error {
	if fails {
		return err
	}
	return nil
}

// checkFailedCommit runs the job with a hook on its steps, and then without.
func (f *fixture) checkFailedCommit(want harness.Files, hook func(step string) error) {
	f.T.Helper()
	old := f.output()
	_, err := f.run(failpoint.With(f.T.Context(), func(step string) error {
		if now := f.output(); !isOneOf(now, old, want) {
			f.T.Errorf("before %s the output is %q", step, now)
		}
		return hook(step)
	}))
	if err != nil && !strings.Contains(err.Error(), errInjected.Error()) {
		f.T.Errorf("the error hides its cause: %v", err)
	}
	if now := f.output(); !isOneOf(now, want) && (err == nil || !isOneOf(now, old)) {
		f.T.Errorf("after a run that ended with %v the output is %q", err, now)
	}
	f.succeed()
	if now := f.output(); !isOneOf(now, want) {
		f.T.Errorf("after %v the next run gave %q, want %q", err, now, want)
	}
	if left, _ := filepath.Glob(f.Path(".out*")); left != nil {
		f.T.Errorf("after %v, %v is left", err, left)
	}
}

// The first attempt at map-0 succeeds, and is held with its files in the store until a backup has won.
func TestLateDuplicateIsDropped(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `mapper: 'sed "s/$/$MRCTL_ATTEMPT/"; echo reporter:counter:maps,attempt$MRCTL_ATTEMPT,1 >&2'`+
		"\nreducers: 2\nspeculate: true\ncache: true\n", "a\nb\n", "c\nd\n")
	var started, held atomic.Bool
	first, holding := make(chan context.Context, 1), make(chan struct{})
	f.start = func(ctx context.Context, r runner.Runner, spec runner.Spec) (runner.Worker, error) {
		if strings.Contains(spec.Name, "-map-0-") && !started.Swap(true) {
			first <- ctx
		} else {
			select {
			case <-holding:
			case <-ctx.Done():
			}
		}
		return r.Start(ctx, spec)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	outcome, err := f.run(failpoint.With(ctx, func(step string) error {
		if strings.HasPrefix(step, "recording") && !held.Swap(true) {
			close(holding)
			<-(<-first).Done()
		}
		return nil
	}))
	if err != nil {
		t.Fatal(err)
	}
	if maps := f.stored("stage-/maps/*"); len(maps) != 2 {
		t.Errorf("the store holds %v", maps)
	}
	f.expectLines("a2\nb2\nc1\nd1\n")
	if attempts := outcome.Tasks[0].Attempts; len(attempts) != 2 || attempts[0].Outcome != task.Superseded || !attempts[1].Backup {
		t.Errorf("map-0's attempts are %+v", attempts)
	}
	if counters := outcome.Counters; counters["maps.attempt1"] != 1 || counters["maps.attempt2"] != 1 {
		t.Errorf("the counters are %v", counters)
	}
	if ran := f.succeed().Ran(); ran != nil {
		t.Errorf("the next run ran %v", ran)
	}
	f.expectLines("a2\nb2\nc1\nd1\n")
}

func (f *fixture) stored(pattern string) []string {
	paths, _ := filepath.Glob(f.Path(".mrctl/results/*/" + pattern))
	return paths
}

// spoil changes the first byte of the stored files that match pattern.
func (f *fixture) spoil(pattern string) {
	paths := f.stored(pattern)
	if paths == nil {
		f.T.Errorf("nothing stored matches %s", pattern)
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err == nil {
			content[0] ^= 1
			err = os.WriteFile(path, content, 0o666)
		}
		if err != nil {
			f.T.Error(err)
		}
	}
}

// spoilAtStart spoils files just before the first worker that is named after kind, once ready has a match.
func (f *fixture) spoilAtStart(kind task.Kind, ready, pattern string) {
	var once sync.Once
	f.start = func(ctx context.Context, r runner.Runner, spec runner.Spec) (runner.Worker, error) {
		if strings.Contains(spec.Name, fmt.Sprintf("-%s-", kind)) && f.stored(ready) != nil {
			once.Do(func() { f.spoil(pattern) })
		}
		return r.Start(ctx, spec)
	}
}

func (f *fixture) expectDamageThenRecovery(ctx context.Context, want string) {
	f.T.Helper()
	if _, err := f.run(ctx); err == nil || !strings.Contains(err.Error(), "is damaged: run the job again") || f.output() != nil {
		f.T.Errorf("the run ended with %v, and the output %q", err, f.output())
	}
	f.succeed()
	f.expectLines(want)
}

func TestDamagedPartIsNotPublished(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "mapper: cat\nreducers: 1\n", "a\nb\n")
	f.expectDamageThenRecovery(failpoint.With(t.Context(), func(step string) error {
		if strings.HasPrefix(step, "listing") {
			f.spoil("stage-/reduces/*/mr-out-0")
		}
		return nil
	}), "a\nb\n")
}

func TestDamagedPartFeedsNoLaterStage(t *testing.T) {
	t.Parallel()
	const stages = "mapper: cat\nreducers: 1\nstages: [{name: first}, {name: second}]\n"
	t.Run("before it starts", func(t *testing.T) {
		f := newFixture(t, stages, "a\nb\n")
		var records atomic.Int64
		f.expectDamageThenRecovery(failpoint.With(t.Context(), func(step string) error {
			if strings.HasPrefix(step, "recording") && records.Add(1) == 2 {
				f.spoil("stage-first/reduces/*/mr-out-0")
			}
			return nil
		}), "a\nb\n")
	})
	t.Run("while it runs", func(t *testing.T) {
		f := newFixture(t, stages, "a\nb\n")
		f.spoilAtStart(task.Map, "stage-second/state", "stage-first/reduces/*/mr-out-0")
		f.expectDamageThenRecovery(t.Context(), "a\nb\n")
	})
}

func TestDamagedListOfMapsIsWrittenAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "mapper: cat\nreducers: 1\nmax_attempts: 1\n", "a\nb\n")
	f.spoilAtStart(task.Reduce, "stage-/state", "stage-/maps/manifest.json")
	f.succeed()
	f.expectLines("a\nb\n")
}

// A sample with one key gives no boundaries. Maps that were partitioned so must not be mixed with maps that have some.
func TestReusedMapsKeepTheirKeyRanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "mapper: cat\nreducers: 2\npartition: range\ncache: true\n", "m\nm\n", "m\nm\n", "m\nm\n", "m\nm\n")
	f.succeed()
	if ran := f.succeed().Ran(); ran != nil {
		t.Errorf("with nothing changed, %v ran", ran)
	}
	f.Write("in/4", strings.Repeat("a\n", 12)+"m\n")
	f.succeed()
	holdsM := func(part string) bool { return strings.Contains(part, "m") }
	if parts := f.Parts("out"); holdsM(parts[0]) && holdsM(parts[1]) || !slices.IsSorted(strings.Fields(strings.Join(parts, ""))) {
		t.Errorf("the parts are %q", parts)
	}
}
