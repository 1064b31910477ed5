// Package history records runs: their tasks, attempts and logs. The
// coordinator writes it, and the commands that show runs read it. It imports
// only the task vocabulary from this module.
//
// A run is a folder, runs/ID, with two files of JSON Lines that only grow, so
// that it can be read while it runs and after it was killed:
//
//	journal.jsonl  the format's version and the run, then each change, then the end
//	logs.jsonl     the attempts' output, in pieces; absent if there was none
//
// A last line with no line break is ignored. The recorder holds a lock on the
// journal, so a journal with no end and no lock is of an interrupted run.
package history

import (
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Status is how a run stands.
type Status string

// A run whose process died is Interrupted. Planned is the status of a dry run.
const (
	Running     Status = "running"
	Succeeded   Status = "succeeded"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
	Planned     Status = "planned"
)

// Run is the record of one mrctl run, and what --json prints.
type Run struct {
	ID      string    `json:"id,omitempty"`
	Status  Status    `json:"status"`
	Error   string    `json:"error,omitempty"`
	JobFile string    `json:"job_file,omitempty"`
	Runtime string    `json:"runtime,omitempty"`
	Output  string    `json:"output,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// LogsCut is true if the run wrote more output than is kept. From then on, only the end of a failed attempt's was.
	LogsCut bool `json:"logs_cut,omitempty"`
	// Counters sums the function's counters over the committed tasks.
	Counters map[string]int64 `json:"counters"`
	Tasks    []Task           `json:"tasks"`
}

// Unstarted is the record of a run that could not begin.
func Unstarted(err error) *Run {
	return &Run{Status: Failed, Error: err.Error(), Counters: map[string]int64{}, Tasks: []Task{}}
}

// Task is a map, a reduce, or a sample for range partitioning.
type Task struct {
	Stage string    `json:"stage,omitempty"`
	Kind  task.Kind `json:"kind"`
	Index int       `json:"index"`
	// Input names what the task reads, in a few words.
	Input  string `json:"input,omitempty"`
	Reused bool   `json:"reused"`
	// Why says why the task was not reused, such as "function changed".
	Why string `json:"why,omitempty"`
	// Stats is what the committed attempt did, or nil if there is none.
	Stats *task.Stats `json:"stats,omitempty"`
	// Skipped lists the records that it set aside.
	Skipped  []Skipped `json:"skipped,omitempty"`
	Attempts []Attempt `json:"attempts"`
}

// Name is what users call the task: map-3, or count/map-3 in a job with stages.
func (t Task) Name() string { return task.Name(t.Stage, t.Kind, t.Index) }

// Skipped is a record that was set aside.
type Skipped struct {
	// Source and Line place an input record; Line is 0 for a whole file. Both are empty for a key.
	Source task.Text `json:"source,omitempty"`
	Line   int64     `json:"line,omitempty"`
	// Record is the start of the record or the key.
	Record task.Text `json:"record,omitempty"`
	Reason string    `json:"reason"`
}

// Attempt is one worker's try at a task.
type Attempt struct {
	// Number counts from 1.
	Number int `json:"number"`
	// Worker is a container's ID, a pod's name or a process's ID.
	Worker string `json:"worker"`
	// Outcome is empty while the attempt runs.
	Outcome task.Outcome `json:"outcome"`
	Backup  bool         `json:"backup,omitempty"`
	Started time.Time    `json:"started"`
	// Working is when the worker asked for its task; what lies before is start-up.
	Working     time.Time `json:"working,omitzero"`
	Ended       time.Time `json:"ended,omitzero"`
	MemoryLimit int64     `json:"memory_limit"`
	PeakMemory  int64     `json:"peak_memory,omitempty"`
	Error       string    `json:"error,omitempty"`
}

// Progress is how far one phase of one stage has come.
type Progress struct {
	Stage string
	Kind  task.Kind
	// Tasks counts all of the phase's tasks. Done includes Reused.
	Tasks, Done, Running, Retried, Reused int
	// Bytes is the phase's input. BytesDone includes BytesReused.
	Bytes, BytesDone, BytesReused int64
}
