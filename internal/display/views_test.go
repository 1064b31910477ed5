package display

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

func second(n int) time.Time { return time.Date(2026, 3, 1, 12, 0, n, 0, time.Local) }

func written(view func(io.Writer, *history.Run), run *history.Run) string {
	var out strings.Builder
	view(&out, run)
	return out.String()
}

// reducer ran between two seconds on some MiB, of which one key had hot.
func reducer(index, from, to int, size, hot int64) history.Task {
	return history.Task{
		Kind: task.Reduce, Index: index,
		Stats:    &task.Stats{RecordsOut: 5, BytesIn: size << 20, HotKeys: []task.KeyCount{{Key: "the\x1b", Count: hot << 20}}},
		Attempts: []history.Attempt{{Number: 1, Worker: "7", Outcome: task.Succeeded, Started: second(from), Working: second(from), Ended: second(to)}},
	}
}

func sampleRun() *history.Run {
	return &history.Run{
		ID: "r1", Status: history.Succeeded, Runtime: "docker", Output: "out", Started: second(0), Ended: second(20),
		Counters: map[string]int64{"words": 12345, "bad\n": 1},
		Tasks: []history.Task{
			{Kind: task.Sample, Reused: true, Stats: &task.Stats{RecordsIn: 77}},
			{Kind: task.Map, Input: "a.txt", Stats: &task.Stats{RecordsIn: 1500}, Skipped: make([]history.Skipped, 2), Attempts: []history.Attempt{
				{Number: 1, Worker: strings.Repeat("ab", 32), Outcome: task.Crashed, Error: "panic: \x1b\nstack", Started: second(0), Ended: second(1)},
				{Number: 2, Worker: "6", Outcome: task.Succeeded, Started: second(1), Working: second(2), Ended: second(4), PeakMemory: 5 << 20, MemoryLimit: 1 << 30},
			}},
			reducer(0, 4, 6, 10, 1), reducer(1, 4, 20, 100, 90),
		},
	}
}

func TestSummaryAndAttempts(t *testing.T) {
	wantEqual(t, written(Attempts, sampleRun()), `Run r1, started 2026-03-01 12:00:00
Job succeeded in 20s (runtime: docker)
  output    out
  records   1,500 in, 10 out
  tasks     3 run, 1 reused (--no-cache runs all again)
  retries   1 (attempts: 1 crashed)
  skipped   2 records set aside; see _SKIPPED in the output
  counters  bad\n = 1
            words = 12,345
  hint      reduce-1 worked alone for 14s: the key "the\x1b" has 90 MiB of values. Shrink them with a combiner, or split the key.

TASK      ATTEMPT  OUTCOME    START-UP  WORK  MEMORY              WORKER        INPUT OR ERROR
sample-0  -        reused     -         -     -                   -             -
map-0     1        crashed    1s        0ms   -                   abababababab  panic: \x1b
map-0     2        succeeded  1s        2s    5.0 MiB of 1.0 GiB  6             a.txt
reduce-0  1        succeeded  0ms       2s    -                   7             -
reduce-1  1        succeeded  0ms       16s   -                   7             -
`)
}

func TestSummaryOfAFailureClaimsNoOutput(t *testing.T) {
	run := &history.Run{Status: history.Failed, Output: "out", Started: second(0), Ended: second(65), Tasks: make([]history.Task, 2), Counters: map[string]int64{}}
	wantEqual(t, written(Summary, run), "Job failed after 1m5s\n  tasks     0 run, 2 not finished\n")
	for i := range 1000 {
		run.Counters[fmt.Sprint(i)] = 1
	}
	if got := written(Summary, run); strings.Count(got, "\n") > 25 || !strings.Contains(got, "and 980 more") {
		t.Error(got)
	}
}

func TestHintsOnlyForARealHoldUp(t *testing.T) {
	for name, c := range map[string]struct {
		ended    int
		reducers []history.Task
		want     string
	}{
		"even":              {20, []history.Task{reducer(0, 0, 19, 10, 9), reducer(1, 0, 20, 10, 9)}, ""},
		"last in the queue": {20, []history.Task{reducer(0, 0, 10, 10, 9), reducer(1, 10, 20, 10, 9)}, ""},
		"brief":             {1, []history.Task{reducer(0, 0, 0, 1, 0), reducer(1, 0, 1, 100, 90)}, ""},
		"small share":       {900, []history.Task{reducer(0, 0, 1, 1, 0), reducer(1, 0, 20, 100, 90)}, ""},
		"large reducer":     {20, []history.Task{reducer(0, 0, 1, 1, 0), reducer(1, 0, 20, 100, 1)}, "read 100 MiB of the reducers' 101 MiB"},
		"slow reducer":      {20, []history.Task{reducer(0, 0, 1, 10, 9), reducer(1, 0, 20, 10, 9)}, "ordinary size"},
		"one reducer":       {20, []history.Task{reducer(0, 0, 20, 100, 1)}, "only reducer"},
	} {
		got := strings.Join(Hints(&history.Run{Started: second(0), Ended: second(c.ended), Tasks: c.reducers}), "\n")
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestPlan(t *testing.T) {
	run := &history.Run{Tasks: []history.Task{{Kind: task.Map, Reused: true}, {Kind: task.Map, Index: 1, Why: "b\x1b is new", Input: "b\x1b"}}}
	for i := range 10_000 {
		run.Tasks = append(run.Tasks, history.Task{Kind: task.Reduce, Index: i, Why: "its input changed"})
	}
	wantEqual(t, written(Plan, run), `map: 1 of 2 tasks would run, 1 would be reused
  b\x1b is new (1 task)
    map-1  b\x1b
reduce: 10,000 of 10,000 tasks would run
  its input changed (10,000 tasks)
    reduce-0
    reduce-1
    reduce-2
    reduce-3
    reduce-4
    and 9,995 more
Dry run: 10,001 of 10,002 tasks would run, 1 would be reused. Nothing was started.
`)
	for i := range run.Tasks {
		run.Tasks[i].Why = fmt.Sprint(i, " is new")
	}
	if got := written(Plan, run); strings.Count(got, "\n") > 30 || !strings.Contains(got, "9,990 tasks for other reasons") {
		t.Error(got)
	}
}

func TestRuns(t *testing.T) {
	var out strings.Builder
	Runs(&out, []history.Run{*sampleRun(), {ID: "r0", Status: history.Failed, Error: "no\x1b engine\nmore", Started: second(0), Ended: second(7260)}})
	wantEqual(t, out.String(), `RUN  STATUS     STARTED              TIME  RUNTIME  OUTPUT OR ERROR
r1   succeeded  2026-03-01 12:00:00  20s   docker   out
r0   failed     2026-03-01 12:00:00  2h1m           no\x1b engine
`)
}
