package streaming

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/engine"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// The exit statuses that have a meaning.
const (
	exitNoMatch       = 1
	exitTemporary     = 75
	exitCannotExecute = 126
	exitNotFound      = 127
	exitSignalBase    = 128
)

// judge turns an exit status into a failure that has the command's own last words, or nil.
func (c *command) judge(status syscall.WaitStatus) error {
	code := status.ExitStatus()
	if status.Exited() && (code == 0 || slices.Contains(c.attempt.Spec.Commands.OKExitCodes, code)) {
		return nil
	}
	failure := &task.Failure{Outcome: task.Failed, Message: fmt.Sprintf("the %s ended with exit status %d", c.role, code)}
	if status.Signaled() {
		failure.Message = fmt.Sprintf("the %s was killed by signal %d (%v)", c.role, status.Signal(), status.Signal())
	}
	if split := c.attempt.Split; split != nil && c.role == "mapper" && !isWhole(split.Format) {
		failure.Message += " on " + string(split.Source)
	}
	if c.stderr.last != "" {
		failure.Message += ": " + c.stderr.last
	}
	switch {
	case status.Signaled() || code > exitSignalBase:
		failure.Outcome = task.Crashed
	case code == exitTemporary:
		failure.Outcome, failure.RetryAfter = task.Lost, time.Second
	case code == exitNoMatch && c.stderr.last == "":
		failure.Message += "\nIf that is no error, as when grep finds nothing, set ok_exit_codes: [1] or pass --ok-exit-codes 1."
	case code == exitNotFound || code == exitCannotExecute:
		failure.Message, failure.Permanent = failure.Message+notRunnable, true
	}
	return failure
}

// excuse lays a failed run to the disk if that is all but full, as a command cannot say so by its status.
func (c *command) excuse(err error) error {
	const leastFree = 256 << 10
	var disk syscall.Statfs_t
	if err == nil || !engine.Classify(err).Blames() || syscall.Statfs(c.attempt.Path(task.ScratchDir), &disk) != nil {
		return err
	}
	// Some file systems report no size at all.
	if disk.Blocks == 0 || disk.Bavail*uint64(disk.Bsize) >= leastFree {
		return err
	}
	return fmt.Errorf("%w (%s)", syscall.ENOSPC, task.Reason(err.Error()))
}

const notRunnable = "\nA program must be in the image. A script must be named in `files`, " +
	"and its #! line must name such a program and end in LF, not CRLF."

// cannotStart explains why a command has no process, which is no record's fault.
func (c *command) cannotStart(cause error) error {
	err := fmt.Errorf("the %s cannot start: %w", c.role, cause)
	switch {
	case errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.ENOMEM):
		return err
	case errors.Is(err, syscall.E2BIG):
		return engine.Permanent(fmt.Errorf("%w\nA command gets `params` and `env` as variables: put a long value in one of its `files`", err))
	}
	return engine.Permanent(fmt.Errorf("%w%s", err, notRunnable))
}
