package history

import (
	"slices"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

const (
	formatVersion = 1
	journalFile   = "journal.jsonl"
)

// header is a journal's first line.
type header struct {
	Version int `json:"version"`
	Run     Run `json:"run"`
}

// event is any later line. One of its fields is set.
type event struct {
	Task     *Task            `json:"task,omitempty"`
	Attempt  *attemptEvent    `json:"attempt,omitempty"`
	Counters map[string]int64 `json:"counters,omitzero"`
	LogsCut  bool             `json:"logs_cut,omitempty"`
	End      *ending          `json:"end,omitempty"`
}

type attemptEvent struct {
	taskID
	Attempt
}

type ending struct {
	Status Status    `json:"status"`
	Error  string    `json:"error,omitempty"`
	Time   time.Time `json:"time"`
}

type taskID struct {
	Stage string    `json:"stage,omitempty"`
	Kind  task.Kind `json:"kind"`
	Index int       `json:"index"`
}

// ledger builds a run from events, for the recorder and for readers alike.
type ledger struct {
	run    Run
	places map[taskID]int
}

func newLedger(run Run) *ledger {
	run.Tasks = []Task{}
	run.Counters = map[string]int64{}
	return &ledger{run: run, places: map[taskID]int{}}
}

func (l *ledger) apply(e event) {
	switch {
	case e.Task != nil:
		t := l.task(taskID{e.Task.Stage, e.Task.Kind, e.Task.Index})
		attempts := t.Attempts
		*t = *e.Task
		t.Attempts = attempts
	case e.Attempt != nil:
		t := l.task(e.Attempt.taskID)
		if at, found := t.search(e.Attempt.Number); found {
			t.Attempts[at] = e.Attempt.Attempt
		} else {
			t.Attempts = slices.Insert(t.Attempts, at, e.Attempt.Attempt)
		}
	case e.Counters != nil:
		l.run.Counters = e.Counters
	case e.LogsCut:
		l.run.LogsCut = true
	case e.End != nil:
		l.run.Status, l.run.Error, l.run.Ended = e.End.Status, e.End.Error, e.End.Time
	}
}

// task returns a task, which it adds if it is new. The pointer is valid until the next call.
func (l *ledger) task(id taskID) *Task {
	at, found := l.places[id]
	if !found {
		at = len(l.run.Tasks)
		l.places[id] = at
		l.run.Tasks = append(l.run.Tasks, Task{Stage: id.Stage, Kind: id.Kind, Index: id.Index, Attempts: []Attempt{}})
	}
	return &l.run.Tasks[at]
}

// withFraction moves a time off the whole second, for which JSON would print no fraction.
func withFraction(t time.Time) time.Time {
	if !t.IsZero() && t.Nanosecond() == 0 {
		return t.Add(time.Nanosecond)
	}
	return t
}
