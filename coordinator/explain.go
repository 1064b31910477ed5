package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/mrctl/mrctl/coordinator/plan"
	"github.com/mrctl/mrctl/coordinator/schedule"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/records"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// TaskError is the failure of a task that ended a job.
type TaskError struct {
	// Task is the task's name.
	Task    string
	Message string
}

func (e *TaskError) Error() string { return e.Message }

// explain turns how a scheduler finished into an error, or nil.
func (d *driver) explain(ctx context.Context, finish schedule.Finish) error {
	switch {
	case d.err != nil:
		return d.err
	case finish.Failure == nil:
		return nil
	case finish.Cause.Number == 0:
		return finish.Failure
	}
	a := d.lastFailed[finish.Cause.TaskID]
	if a == nil {
		name := task.Name(d.Name, d.kindOf(finish.Cause.Kind), finish.Cause.Index)
		return &TaskError{name, fmt.Sprintf("%s failed: %s\n%s", name, finish.Failure.Message, d.advice(finish, false))}
	}
	return a.explain(ctx, finish.Failure, d.advice(finish, !a.AtMaxMemory))
}

// explain says what failed, on which record, in the function's own words.
func (a *attempt) explain(ctx context.Context, failure *task.Failure, advice string) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s failed on attempt %d", a.name(), a.ID.Number)
	if failure.Outcome != task.Failed {
		fmt.Fprintf(&text, " (%s)", failure.Outcome)
	}
	fmt.Fprintf(&text, ": %s\n", failure.Message)
	if a.spec.Kind == task.Reduce {
		fmt.Fprintf(&text, "input:  partition %d of %d (%s)\n", a.spec.Index, a.spec.Reducers, humanize.IBytes(uint64(a.bytes)))
	} else {
		fmt.Fprintf(&text, "input:  %s\n", (&plan.Map{Pieces: a.pieces}).Describe())
	}
	for _, record := range a.describe(ctx, failure.Suspects[:min(len(failure.Suspects), 1)]) {
		switch {
		case a.spec.Kind == task.Reduce:
			fmt.Fprintf(&text, "key:    %q\n", record.Record)
		case record.Line == 0:
			fmt.Fprintf(&text, "record: the file %s\n", record.Source)
		default:
			fmt.Fprintf(&text, "record: %s, line %d: %q\n", record.Source, record.Line, record.Record)
		}
	}
	if failure.Outcome == task.OutOfMemory {
		fmt.Fprintf(&text, "memory: %s\n", humanize.IBytes(uint64(a.Memory)))
	}
	if lines := a.log.lastLines(); len(lines) > 0 {
		fmt.Fprintf(&text, "the end of its stderr:\n  | %s\n", strings.Join(lines, "\n  | "))
	}
	return &TaskError{a.name(), strings.TrimSpace(text.String() + advice)}
}

// advice names the setting that would let the job go on. mayGrow is true if max_memory was not reached.
func (s *stage) advice(finish schedule.Finish, mayGrow bool) string {
	failure, limit, allowed := finish.Failure, finish.Limit, s.run.job.SkipBadRecords
	switch {
	case limit == schedule.FaultLimit:
		return "The fault is not the function's, and it has not passed. Finished work is kept: run the job again when it has."
	case failure.Outcome == task.OutOfMemory && mayGrow && limit == schedule.AttemptLimit:
		return "Its attempts ran out before it reached max_memory. To give it more, raise memory or max_attempts. Finished work is kept."
	case failure.Outcome == task.OutOfMemory:
		return "To give it more, raise memory or max_memory. Finished work is kept."
	case limit == schedule.SkipLimit || allowed > 0 && len(failure.Suspects) > 0:
		return fmt.Sprintf("More records are bad than the %d that skip_bad_records allows.", allowed)
	case len(failure.Suspects) > 0:
		return "To set such records aside and go on, set skip_bad_records."
	case allowed > 0 && s.Commands() && !failure.Permanent:
		return "skip_bad_records cannot tell which line a command failed on. It works for commands with input_format paths or files."
	}
	return ""
}

// describe finds the files, lines and starts of records by reading them again, which spares the happy path.
func (a *attempt) describe(ctx context.Context, suspects []task.Suspect) (described []history.Skipped) {
	suspects = slices.SortedFunc(slices.Values(suspects), func(a, b task.Suspect) int { return cmp.Compare(a.Position, b.Position) })
	for len(suspects) > 0 {
		split, numbers := suspects[0].Position.Split(), []int64(nil)
		for _, suspect := range suspects {
			if suspect.Position.Split() != split {
				break
			}
			numbers = append(numbers, suspect.Position.Record())
		}
		source, places := a.locate(ctx, split, numbers)
		for i, suspect := range suspects[:len(numbers)] {
			one := history.Skipped{Source: source, Record: suspect.Key, Reason: suspect.Reason}
			if places != nil {
				one.Line, one.Record = places[i].Line, task.Text(a.stage.redactor.Excerpt(places[i].Start))
			}
			described = append(described, one)
		}
		suspects = suspects[len(numbers):]
	}
	return described
}

// locate returns no places for keys, or if the file can no longer be read.
func (a *attempt) locate(ctx context.Context, split int, numbers []int64) (task.Text, []records.Place) {
	if split >= len(a.pieces) {
		return "", nil
	}
	p := &a.pieces[split]
	file, err := a.stage.openPiece(ctx, p)
	if err != nil {
		return p.Source, nil
	}
	defer file.Close()
	places, _ := records.Locate(file, p.Split, numbers...)
	return p.Source, places
}
