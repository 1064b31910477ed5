package report

import (
	"cmp"
	"slices"

	"github.com/mrctl/mrctl/internal/history"
)

const (
	maxFailures = 50
	// maxText bounds a message or a log. Half is from its start and half from its end.
	maxText = 16 << 10
	gap     = "\n[... left out; mrctl logs shows an attempt's whole output ...]\n"
)

// failure is an attempt that ended badly or never ended.
type failure struct {
	attempt
	Log string
}

// Recovered reports whether another attempt finished the task.
func (f failure) Recovered() bool { return f.Task.Stats != nil }

// rank puts first the failures that are likeliest to have ended the job.
func (f failure) rank() int {
	switch {
	case f.Recovered():
		return 2
	case !f.Failed():
		return 1
	}
	return 0
}

func failuresOf(localDir string, run *history.Run, attempts []attempt) (excerpt[failure], error) {
	var all []failure
	for _, a := range slices.Backward(attempts) {
		if a.Failed() || a.Outcome == "" && run.Status != history.Running {
			all = append(all, failure{attempt: a})
		}
	}
	slices.SortStableFunc(all, func(a, b failure) int { return cmp.Compare(a.rank(), b.rank()) })
	failures := excerptOf(all, maxFailures)
	if len(all) == 0 {
		return failures, nil
	}
	wanted := map[history.LogEntry]*failure{}
	for i, f := range failures.Shown {
		wanted[history.LogEntry{Task: f.Task.Name(), Attempt: f.Number}] = &failures.Shown[i]
	}
	return failures, history.ReadLogs(localDir, run.ID, func(e history.LogEntry) error {
		if f := wanted[history.LogEntry{Task: e.Task, Attempt: e.Attempt}]; f != nil {
			f.Log = shorten(f.Log + string(e.Text))
		}
		return nil
	})
}

// shorten leaves out the middle of a long text. Its result can be added to and shortened again.
func shorten(text string) string {
	if len(text) <= maxText+len(gap) {
		return text
	}
	return text[:maxText/2] + gap + text[len(text)-maxText/2:]
}
