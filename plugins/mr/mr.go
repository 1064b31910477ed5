// Package mr is the SDK for mrctl's Go functions. A function is a main package
// that passes a [Job] to [Serve]; mrctl builds it, and starts it once for each
// attempt at a task. The package imports only internal/sdk from this module.
package mr

import (
	"errors"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/plugin"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Job is a function whose map emits values of type V.
//
// V may be a number, a string, a []byte, a type with binary marshalling such as
// time.Time, or a struct, array, slice, map or pointer of those. A V without
// pointers, strings or slices is the fastest.
type Job[V any] struct {
	// Map is called for each record, which is valid until it returns. It is the only required field.
	Map func(t *Task[V], record []byte) error

	// Combine folds two neighbouring values of one key, the earlier one first.
	// It must be associative, and may run any number of times.
	Combine func(a, b V) V

	// Order sorts each key's values, for a secondary sort. It appends to dst the
	// bytes by which v is ordered; see [OrderInt]. It cannot be used with Combine.
	Order func(dst []byte, v V) []byte

	// Reduce is called for each key, in byte order. The key is valid until it
	// returns. Without it, values are folded by Combine, or else passed through.
	Reduce func(t *Task[V], key []byte, values *Values[V]) error

	// Setup runs before each attempt's first record, and Teardown after its last.
	Setup, Teardown func(t *Task[V]) error
}

// Serve runs job under mrctl. It is the whole of a function's main.
func Serve[V any](job Job[V]) { plugin.Serve(job.Run) }

// RetryAfter marks err as a passing fault, such as HTTP 429. The task is tried
// again after d, no record is blamed, and max_attempts is not used up.
func RetryAfter(d time.Duration, err error) error {
	if err == nil {
		err = errors.New("the function asked to be tried again")
	}
	return &task.Failure{Outcome: task.Lost, Message: err.Error(), RetryAfter: max(d, time.Millisecond)}
}
