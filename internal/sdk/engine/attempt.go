// Package engine runs one attempt inside the function's process: it reads
// records, feeds the shuffle, writes output and says what went wrong. Go
// functions and commands both run on it. It imports only internal/sdk.
package engine

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/mrctl/mrctl/internal/sdk/records"
	"github.com/mrctl/mrctl/internal/sdk/shuffle"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Function does an attempt's work.
type Function func(*Attempt) error

// Attempt is the state of one try at a task. It is not safe for concurrent use.
type Attempt struct {
	Spec  *task.Spec
	Gauge *task.Gauge
	// Reader is on the current record of Split, which is nil outside a map.
	Reader *records.Reader
	Split  *task.Split
	Result task.Result

	root     string
	counters map[string]*int64
	// skip is what is left of Spec.Skip, and ends with a position that no record has.
	skip []task.Position
	// suspects are the records that failed, and firstError is why the first did.
	suspects   []task.Suspect
	firstError error
	// fault is the first error of the engine's own, such as a full disk.
	fault   error
	output  *output
	buffers []*shuffle.Buffer
}

// Run runs one attempt under the folder root.
func Run(root string, spec *task.Spec, gauge *task.Gauge, function Function) task.Result {
	a := &Attempt{
		Spec: spec, Gauge: gauge, Reader: records.NewReader(), root: root,
		counters: map[string]*int64{},
		skip:     append(append([]task.Position(nil), spec.Skip...), ^task.Position(0)),
	}
	defer a.Reader.Close()
	a.Abort(a.openOutput())
	var err error
	if a.fault == nil {
		err = protect(func() error { return function(a) })
	}
	a.Abort(a.closeOutput())
	if err := cmp.Or(a.fault, err, a.firstError); err != nil {
		return task.Result{Failure: a.explain(err)}
	}
	a.Result.Counters = make(map[string]int64, len(a.counters))
	for name, count := range a.counters {
		a.Result.Counters[name] = *count
	}
	return a.Result
}

// Path returns where a folder or file of the attempt is.
func (a *Attempt) Path(names ...string) string {
	return filepath.Join(a.root, filepath.Join(names...))
}

// Abort ends the attempt after the current record, and blames no record. It ignores nil.
func (a *Attempt) Abort(err error) {
	if a.fault == nil {
		a.fault = err
	}
}

// Fault is the error with which the attempt was aborted, or nil.
func (a *Attempt) Fault() error { return a.fault }

// The bounds on counters. What goes past them is summed under OverflowCounter.
const (
	MaxCounters     = 1000
	maxCounterName  = 200
	OverflowCounter = "mrctl.other_counters"
)

// Count adds n to a counter.
func (a *Attempt) Count(name string, n int64) {
	count := a.counters[name]
	if count == nil {
		if name != OverflowCounter && (len(a.counters) >= MaxCounters || len(name) > maxCounterName) {
			a.Count(OverflowCounter, n)
			return
		}
		count = new(int64)
		a.counters[strings.Clone(name)] = count
	}
	*count += n
}

// baseMemory is what the worker and the function's runtime take before any buffer.
const baseMemory = 24 << 20

// Budget returns a fraction of the attempt's memory for a buffer, up to most.
// The buffers together get half, and the function the rest.
func (a *Attempt) Budget(divisor, most int) int {
	usable := max(a.Spec.Memory-baseMemory, a.Spec.Memory/4)
	return int(min(usable/int64(divisor), int64(most)))
}
