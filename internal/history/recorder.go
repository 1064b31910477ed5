package history

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// counterDelay spares the journal a copy of all counters for every task.
const counterDelay = time.Second

// Recorder records one run. It is safe for concurrent use. It never syncs, and
// a write that fails costs only that part of the record; see Err.
type Recorder struct {
	id string

	mu     sync.Mutex
	ledger *ledger
	ended  bool
	err    error
	// counterTimer is set while the journal lacks the latest counters.
	counterTimer *time.Timer
	// tails holds the end of running attempts' output, once the logs are full.
	tails map[attemptID]string
	// lock is nil if the run is kept only in memory.
	lock          *flock.Flock
	journal, logs lineWriter
}

// Begin starts the record of a run, gives it an ID and drops the oldest runs.
// With an empty localDir, it records only in memory and keeps no logs.
func Begin(localDir string, run Run) (*Recorder, error) {
	now := time.Now()
	run.ID, run.Status = newID(now), Running
	run.Started = withFraction(cmp.Or(run.Started, now))
	r := &Recorder{id: run.ID, ledger: newLedger(run), tails: map[attemptID]string{}}
	if localDir != "" {
		if err := r.create(localDir); err != nil {
			return nil, fmt.Errorf("cannot record the run in %s: %w", localDir, err)
		}
	}
	return r, nil
}

func (r *Recorder) create(localDir string) error {
	if err := os.MkdirAll(runsDir(localDir), 0o755); err != nil {
		return err
	}
	runs, err := lockRuns(localDir)
	if err != nil {
		return err
	}
	defer runs.Close()
	r.journal.path, r.logs.path = runFile(localDir, r.id, journalFile), runFile(localDir, r.id, logsFile)
	if err := os.Mkdir(filepath.Dir(r.journal.path), 0o755); err != nil {
		return err
	}
	r.lock = flock.New(r.journal.path, flock.SetFlag(os.O_RDWR|os.O_CREATE), flock.SetPermissions(0o644))
	if err := r.lock.Lock(); err != nil {
		return err
	}
	if err := writeLine(&r.journal, header{Version: formatVersion, Run: r.ledger.run}); err != nil {
		r.close()
		return err
	}
	r.note(prune(localDir, keptRuns))
	return nil
}

// ID names the run. It is a DNS label of 24 characters, and sorts by time.
func (r *Recorder) ID() string { return r.id }

// Task adds a task, or replaces the one of that name. Attempts are left to Attempt.
func (r *Recorder) Task(t Task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t.Attempts = nil
	r.record(event{Task: &t})
}

// Attempt adds an attempt to a task, or replaces the one of that number.
func (r *Recorder) Attempt(stage string, kind task.Kind, index int, a Attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := taskID{stage, kind, index}
	a.Started, a.Working, a.Ended = withFraction(a.Started), withFraction(a.Working), withFraction(a.Ended)
	r.record(event{Attempt: &attemptEvent{id, a}})
	r.settleTail(attemptID{id, a.Number})
}

// Counters replaces the run's counters with a copy of these.
func (r *Recorder) Counters(counters map[string]int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return
	}
	clear(r.ledger.run.Counters)
	maps.Copy(r.ledger.run.Counters, counters)
	if r.counterTimer == nil {
		r.counterTimer = time.AfterFunc(counterDelay, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.flushCounters()
		})
	}
}

func (r *Recorder) flushCounters() {
	if r.counterTimer != nil {
		r.counterTimer.Stop()
		r.counterTimer = nil
		r.record(event{Counters: r.ledger.run.Counters})
	}
}

// End closes the record and returns the run. Later calls to the recorder change nothing.
func (r *Recorder) End(status Status, errorText string) *Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.ended {
		r.flushCounters()
		r.record(event{End: &ending{status, errorText, withFraction(time.Now())}})
		r.close()
	}
	return &r.ledger.run
}

// Err returns the first error in keeping the history on disk. The run that End returns is whole regardless.
func (r *Recorder) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

func (r *Recorder) record(e event) {
	if r.ended {
		return
	}
	r.ledger.apply(e)
	if r.lock != nil {
		r.note(writeLine(&r.journal, e))
	}
}

func (r *Recorder) note(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *Recorder) close() {
	r.ended = true
	if r.lock != nil {
		r.note(r.logs.close())
		r.note(r.journal.close())
		r.note(r.lock.Close())
	}
}
