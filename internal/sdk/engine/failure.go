package engine

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/mrctl/mrctl/internal/sdk/records"
	"github.com/mrctl/mrctl/internal/sdk/shuffle"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Permanent returns an error that ends the job, because another attempt would meet it again.
func Permanent(err error) error {
	return &task.Failure{Outcome: task.Failed, Message: err.Error(), Permanent: true}
}

// protect turns a panic into an error.
func protect(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &task.Failure{Outcome: task.Crashed, Message: fmt.Sprintf("panic: %v%s", cause, functionStack())}
		}
	}()
	return work()
}

// functionStack lists the calls that led to a panic, without the runtime's and the SDK's.
func functionStack() string {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	var stack strings.Builder
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasSuffix(frame.Function, "/engine.protect") {
			break
		}
		// A closure in Emit is inlined, and then named after the function that called it.
		ours := strings.Contains(frame.Function, "/mrctl/internal/sdk/") || strings.Contains(frame.Function, "/mrctl/plugins/mr.") ||
			strings.HasSuffix(frame.File, "/plugins/mr/task.go")
		if !ours && !strings.HasPrefix(frame.Function, "runtime.") {
			fmt.Fprintf(&stack, "\n  at %s (%s:%d)", frame.Function, frame.File, frame.Line)
		}
	}
	return stack.String()
}

// Classify says what kind of failure err is.
func Classify(err error) *task.Failure {
	const maxMessage = 4 << 10
	failure := task.Failure{Outcome: task.Failed}
	_, badInput := errors.AsType[*records.InputError](err)
	_, badOutput := errors.AsType[*records.OutputError](err)
	if known, ok := errors.AsType[*task.Failure](err); ok {
		failure = *known
	} else if damaged, ok := errors.AsType[*shuffle.DamagedError](err); ok {
		failure.Outcome, failure.Damaged = task.Lost, damaged.Segments
	} else if full := task.FullDisk(err); full != nil {
		failure.Outcome, failure.Permanent, err = task.Lost, true, full
	} else {
		failure.Permanent = badInput || badOutput
	}
	message := err.Error()
	failure.Message = message[:min(len(message), maxMessage)]
	return &failure
}

// explain adds the records that the function failed on to the failure that ended the attempt.
func (a *Attempt) explain(err error) *task.Failure {
	failure := Classify(err)
	if a.fault == nil && failure.Blames() && failure.Suspects == nil {
		failure.Suspects = a.suspects
	}
	return failure
}

// survey runs loop, which returns at the first record that fails and resumes
// after it. If the job may set records aside it goes on to find the rest, so
// that a thousand bad records cost three attempts and not two thousand.
func (a *Attempt) survey(loop func() error) error {
	for {
		err := protect(loop)
		if err == nil || a.fault != nil || a.Gauge.Position == 0 || !Classify(err).Blames() {
			a.Gauge.Position = 0
			return cmp.Or(err, a.firstError)
		}
		if !a.suspect(err) {
			return a.firstError
		}
	}
}

// suspect blames the current record for err, and reports whether the job may set aside all that are blamed.
func (a *Attempt) suspect(err error) bool {
	a.suspects = append(a.suspects, a.Gauge.Read().Suspects(task.Reason(Classify(err).Message))...)
	a.firstError, a.Gauge.Position = cmp.Or(a.firstError, err), 0
	return len(a.suspects) <= a.Spec.SkipBudget
}

// enter moves to a record, and reports whether it is to be handled and not skipped.
func (a *Attempt) enter(position task.Position) bool {
	if position == a.skip[0] {
		a.skip = a.skip[1:]
		return false
	}
	a.Gauge.Position = position
	return true
}
