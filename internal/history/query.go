package history

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// ErrNoTask is in the error of Find for a name that matches no task.
var ErrNoTask = errors.New("no task")

// Find returns the task of that name. The stage may be left out if only one has such a task.
func (r *Run) Find(name string) (*Task, error) {
	var found *Task
	var matches []string
	for i := range r.Tasks {
		t := &r.Tasks[i]
		if t.Name() == name {
			return t, nil
		}
		if task.Name("", t.Kind, t.Index) == name {
			found, matches = t, append(matches, t.Name())
		}
	}
	switch {
	case len(matches) == 1:
		return found, nil
	case len(matches) > 1:
		return nil, fmt.Errorf("several stages have a %s; name one of %s", name, strings.Join(matches, ", "))
	case len(r.Tasks) == 0:
		return nil, fmt.Errorf("run %s has %ws", r.ID, ErrNoTask)
	}
	var spans []string
	for _, phase := range r.Phases() {
		span := phase.Tasks[0].Name()
		if n := len(phase.Tasks); n > 1 {
			span += " to " + phase.Tasks[n-1].Name()
		}
		spans = append(spans, span)
	}
	return nil, fmt.Errorf("run %s has %w %q; it has %s", r.ID, ErrNoTask, name, strings.Join(spans, ", "))
}

// Attempt returns the attempt of that number, or nil.
func (t *Task) Attempt(number int) *Attempt {
	if at, found := t.search(number); found {
		return &t.Attempts[at]
	}
	return nil
}

func (t *Task) search(number int) (int, bool) {
	return slices.BinarySearchFunc(t.Attempts, number, func(a Attempt, n int) int { return cmp.Compare(a.Number, n) })
}

// Failed reports whether the attempt ended badly, by anyone's fault.
func (a Attempt) Failed() bool {
	return a.Outcome != "" && a.Outcome != task.Succeeded && a.Outcome != task.Superseded
}

// Phase is a stage's tasks of one kind, by index. It has at least one.
type Phase struct {
	Stage string
	Kind  task.Kind
	Tasks []*Task
}

// Name is what users call the phase: map, or count/map in a job with stages.
func (p Phase) Name() string {
	if p.Stage == "" {
		return string(p.Kind)
	}
	return p.Stage + "/" + string(p.Kind)
}

// Phases groups the tasks: stages as they began, and in each, samples, maps and reduces.
func (r *Run) Phases() []Phase {
	var stages []string
	groups := map[taskID][]*Task{}
	for i := range r.Tasks {
		t := &r.Tasks[i]
		id := taskID{Stage: t.Stage, Kind: t.Kind}
		if groups[id] == nil && !slices.Contains(stages, t.Stage) {
			stages = append(stages, t.Stage)
		}
		groups[id] = append(groups[id], t)
	}
	var phases []Phase
	for _, stage := range stages {
		for _, kind := range []task.Kind{task.Sample, task.Map, task.Reduce} {
			if tasks := groups[taskID{Stage: stage, Kind: kind}]; tasks != nil {
				slices.SortFunc(tasks, func(a, b *Task) int { return cmp.Compare(a.Index, b.Index) })
				phases = append(phases, Phase{stage, kind, tasks})
			}
		}
	}
	return phases
}
