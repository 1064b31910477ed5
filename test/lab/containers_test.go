package lab

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/test/harness"
)

// followEvents returns a function that tells what the engine has so far logged
// of each container of a run. The log is followed, as the engine keeps little of it.
func followEvents(p *harness.Project) func(run string) map[string][]string {
	log, err := os.Create(p.Path("events"))
	if err != nil {
		p.T.Fatal(err)
	}
	defer log.Close()
	cmd := exec.CommandContext(p.T.Context(), "docker", "events", "--since", fmt.Sprint(time.Now().Unix()-1),
		"--filter", "type=container", "--filter", "label=mrctl.run", "--filter", "event=create", "--filter", "event=start", "--filter", "event=destroy",
		"--format", `{{index .Actor.Attributes "mrctl.run"}} {{.Actor.ID}} {{.Action}}`)
	cmd.Stdout = log
	if err := cmd.Start(); err != nil {
		p.T.Fatal(err)
	}
	p.T.Cleanup(func() { _ = cmd.Wait() })
	return func(run string) map[string][]string {
		events := map[string][]string{}
		for line := range strings.Lines(p.Read("events")) {
			if fields := strings.Fields(line); len(fields) == 3 && fields[0] == run {
				events[fields[1]] = append(events[fields[1]], fields[2])
			}
		}
		return events
	}
}

func TestEachAttemptHasOneContainerAndNoneIsLeft(t *testing.T) {
	for name, c := range map[string]struct {
		flags          []string
		signal         os.Signal
		exit, attempts int
	}{
		// Both maps and the reducer crash once.
		"success": {flags: []string{"--env", "ANTIC=crash-once", "--reducers", "1", "pg-0.txt", "pg-1.txt"}, attempts: 6},
		"failure": {flags: []string{"--env", "ANTIC=crash-once", "--max-attempts", "1", "--parallelism", "1"}, exit: 1, attempts: 1},
		"Ctrl-C":  {flags: []string{"--env", "ANTIC=hang", "--parallelism", "3"}, signal: os.Interrupt, exit: 130, attempts: 3},
		"SIGKILL": {flags: []string{"--env", "ANTIC=hang", "--parallelism", "3"}, signal: syscall.SIGKILL, exit: -1, attempts: 3},
	} {
		t.Run(name, func(t *testing.T) {
			p := newLab(t, antics, texts)
			events := followEvents(p)
			mrctl := p.Start(append([]string{"run", "--speculate=false"}, c.flags...)...)
			if c.signal != nil {
				p.WaitUntil("all slots are busy", func() bool { _, workers := latestRun(p); return len(workers) == c.attempts })
				if err := mrctl.Process.Signal(c.signal); err != nil {
					t.Fatal(err)
				}
			}
			if o := mrctl.Finish(); o.Exit != c.exit {
				t.Fatalf("exit status %d, want %d\n%s", o.Exit, c.exit, o.Stderr)
			}
			if c.signal == syscall.SIGKILL {
				p.AwaitNoContainers()
			} else if left := p.OwnContainers(); left != nil {
				t.Errorf("these are left: %v", left)
			}
			if output := harness.Snapshot(t, p.Path("out")); (output != nil) != (c.exit == 0) {
				t.Errorf("the output is %q", output)
			}
			run, workers := latestRun(p)
			want := map[string][]string{}
			for _, worker := range workers {
				want[worker] = []string{"create", "start", "destroy"}
			}
			p.WaitUntil("the engine has logged each removal", func() bool {
				logged := events(run)
				return !slices.ContainsFunc(workers, func(id string) bool { return !slices.Contains(logged[id], "destroy") })
			})
			if got := events(run); len(workers) != c.attempts || len(want) != c.attempts || !maps.EqualFunc(got, want, slices.Equal) {
				t.Errorf("want %d attempts, each with its own container; they ran in %v, and the engine logged %v", c.attempts, workers, got)
			}
		})
	}
}

// latestRun returns the run's ID and its attempts' workers.
func latestRun(p *harness.Project) (id string, workers []string) {
	run, err := history.Load(p.Path(".mrctl"), "")
	if err != nil {
		return "", nil
	}
	for _, attempt := range (harness.Outcome{Run: *run}).Attempts() {
		workers = append(workers, attempt.Worker)
	}
	return run.ID, workers
}
