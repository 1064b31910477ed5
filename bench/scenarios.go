package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrctl/mrctl/bench/results"
	"github.com/mrctl/mrctl/internal/history"
)

// runAgain times the second of two runs.
func runAgain(ctx context.Context, p *place) (sample, error) {
	if _, err := runJob(ctx, p); err != nil {
		return sample{}, err
	}
	return runJob(ctx, p)
}

// runWithNewFile times a second run, before which the folder "in" gets the input's last file.
func runWithNewFile(ctx context.Context, p *place) (sample, error) {
	files, err := os.ReadDir(p.input.Dir)
	if err != nil {
		return sample{}, err
	}
	// Hard links would change the files' ctime, and so make them look just written.
	link := func(files []os.DirEntry) error {
		err := os.MkdirAll(filepath.Join(p.folder, "in"), 0o777)
		for _, file := range files {
			err = errors.Join(err, os.Symlink(filepath.Join(p.input.Dir, file.Name()), filepath.Join(p.folder, "in", file.Name())))
		}
		return err
	}
	last := len(files) - 1
	if err := link(files[:last]); err != nil {
		return sample{}, err
	}
	if _, err := runJob(ctx, p); err != nil {
		return sample{}, err
	}
	if err := link(files[last:]); err != nil {
		return sample{}, err
	}
	return runJob(ctx, p)
}

// taskTime is how long a task sleeps in the rows about faults.
func (b *bench) taskTime() time.Duration {
	return time.Duration(max(0.25, b.scale) * float64(2*time.Second))
}

// runWithHang fails if mrctl waits for the attempt that hangs, which would take until its stall timeout.
func runWithHang(ctx context.Context, p *place) (sample, error) {
	limit := sleepers*p.taskTime() + time.Minute
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	s, err := runJob(limited, p)
	if errors.Is(limited.Err(), context.DeadlineExceeded) {
		return s, fmt.Errorf("the job still waited for the attempt that hangs after %v", limit)
	}
	if err == nil && countUnsuccessful(s) == 0 {
		err = errors.New("no attempt hung")
	}
	return s, err
}

const killEvery = 10

// runWithKills kills every tenth of the run's containers halfway through its task.
func runWithKills(ctx context.Context, p *place) (sample, error) {
	watching, stop := context.WithCancel(ctx)
	var killer errgroup.Group
	killer.Go(func() error { return killSome(watching, p) })
	s, err := runJob(ctx, p)
	stop()
	if err := errors.Join(err, killer.Wait()); err != nil {
		return s, err
	}
	if killed := countUnsuccessful(s); killed < sleepers/killEvery {
		return s, fmt.Errorf("only %d attempts were killed, want %d", killed, sleepers/killEvery)
	}
	return s, nil
}

func killSome(ctx context.Context, p *place) error {
	since := strconv.FormatInt(time.Now().Unix()-1, 10)
	// The work folder is new, so its only run is this one, whose ID labels its containers and no others.
	var runs []os.DirEntry
	for len(runs) == 0 {
		if !pause(ctx, 20*time.Millisecond) {
			return errors.New("the run left no record in its work folder")
		}
		runs, _ = os.ReadDir(filepath.Join(p.folder, ".mrctl", "runs"))
		runs = slices.DeleteFunc(runs, func(entry os.DirEntry) bool { return !entry.IsDir() })
	}
	events := command(ctx, "", "docker", "events", "--since", since, "--format", "{{.Actor.ID}}",
		"--filter", "event=start", "--filter", "label=mrctl.run="+runs[0].Name())
	stdout, err := events.StdoutPipe()
	if err != nil {
		return err
	}
	if err := events.Start(); err != nil {
		return err
	}
	var kills errgroup.Group
	started := bufio.NewScanner(stdout)
	for n := 1; n <= sleepers && started.Scan(); n++ {
		if id := started.Text(); n%killEvery == killEvery/2 {
			kills.Go(func() error {
				pause(ctx, p.taskTime()/2)
				return p.engine.kill(ctx, id)
			})
		}
	}
	// It only ends by being interrupted. If it failed before, too few attempts were killed, which the caller sees.
	_ = events.Wait()
	return kills.Wait()
}

// pause is false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func countUnsuccessful(s sample) int {
	return len(slices.DeleteFunc(attempts(s), func(a history.Attempt) bool { return a.Outcome == "succeeded" }))
}

func noAttempt(samples []sample) results.Condition {
	n := len(attempts(samples...))
	return results.Condition{Wanted: "no container", Found: fmt.Sprintf("%d containers", n), Met: n == 0}
}

func withinMemory(samples []sample) results.Condition {
	var peak int64
	killed := 0
	for _, a := range attempts(samples...) {
		peak = max(peak, a.PeakMemory)
		if a.Outcome == "out-of-memory" {
			killed++
		}
	}
	found := fmt.Sprintf("%d out of memory, peak %d MiB", killed, peak/mib)
	return results.Condition{Wanted: "no attempt out of memory", Found: found, Met: killed == 0}
}
