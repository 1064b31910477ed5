package schedule

import (
	"fmt"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// TaskID names a map or a reduce.
type TaskID struct {
	Kind  task.Kind
	Index int
}

// AttemptID names an attempt. Number counts from 1.
type AttemptID struct {
	TaskID
	Number int
}

func (id AttemptID) String() string {
	return fmt.Sprintf("%s.%d", task.Name("", id.Kind, id.Index), id.Number)
}

// Action is something that the scheduler's caller must do.
type Action interface{ action() }

// Start asks for a worker. The caller reports its end with Ended, whatever happens.
type Start struct {
	ID          AttemptID
	Memory      int64
	AtMaxMemory bool
	Backup      bool
	// Skip lists the records that are set aside, in order. SkipBudget is how many more may be.
	Skip       []task.Suspect
	SkipBudget int
}

// Kill asks for a worker to be ended.
type Kill struct{ ID AttemptID }

// Settle gives an ended attempt its outcome. Its result is committed if Failure is nil, and else dropped.
type Settle struct {
	ID      AttemptID
	Failure *task.Failure
}

// Reset says that a committed map's result is void.
type Reset struct{ Map int }

// Partition says that all maps are done. The caller answers with Partitioned or Damaged.
type Partition struct{}

// Finish ends the stage. No attempt runs any more. Failure is nil on success.
type Finish struct {
	Failure *task.Failure
	// Cause is the attempt that made the stage fail, and Limit names the limit that it reached, if any.
	Cause AttemptID
	Limit Limit
}

// Limit is a reason to give up on a task.
type Limit int

// The limits.
const (
	NoLimit Limit = iota
	AttemptLimit
	SkipLimit
	FaultLimit
)

func (Start) action()     {}
func (Kill) action()      {}
func (Settle) action()    {}
func (Reset) action()     {}
func (Partition) action() {}
func (Finish) action()    {}
