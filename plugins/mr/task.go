package mr

import (
	"errors"
	"fmt"
	"iter"

	"github.com/mrctl/mrctl/internal/sdk/codec"
	"github.com/mrctl/mrctl/internal/sdk/engine"
	"github.com/mrctl/mrctl/internal/sdk/records"
	"github.com/mrctl/mrctl/internal/sdk/shuffle"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Task is one attempt at a map or a reduce. It is not safe for concurrent use.
type Task[V any] struct {
	// Emit goes to the first of these that is not nil.
	table  *shuffle.Table[V]
	buffer *shuffle.Buffer
	output *records.Writer

	job     *Job[V]
	attempt *engine.Attempt
	codec   *codec.Codec[V]
	key     []byte
}

// Emit copies a key and a value. In Map they go to the key's reducer. In Reduce
// and in a map-only job they are output, with v as text or JSON.
func (t *Task[V]) Emit(key []byte, v V) {
	call(func() {
		if t.table != nil {
			t.table.Add(key, v)
		} else {
			t.emit(key, v)
		}
	})
}

// call lets Emit be inlined whole, as the compiler does not count the body of a closure that is passed on.
func call(f func()) { f() }

// emit and all that it calls must not hand key to assembly, as bytes.IndexByte does. The compiler
// then knows that key is only read, and t.Emit([]byte(word), v) makes no copy.
func (t *Task[V]) emit(key []byte, v V) {
	if t.buffer == nil {
		t.writeValue(key, v)
		return
	}
	if t.job.Order != nil {
		t.key = t.job.Order(appendGroup(t.key[:0], key), v)
		key = t.key
	}
	if value := t.codec.Encode(v); t.attempt.Fits(key, value) {
		t.buffer.Add(key, value)
	}
}

func (t *Task[V]) writeValue(key []byte, v V) {
	switch text, isJSON, err := t.codec.Format(v); {
	case err != nil:
		t.attempt.Abort(engine.Permanent(fmt.Errorf("the value of key %.60q: %w", string(key), err)))
	case isJSON:
		t.output.WriteJSON(key, text)
		t.attempt.Abort(t.output.Err())
	default:
		t.Write(key, text)
	}
}

// Write copies a key and a value of any shape to the output, in Reduce or in a map-only job.
func (t *Task[V]) Write(key, value []byte) {
	if t.output == nil {
		t.attempt.Abort(engine.Permanent(errors.New("the function called Write in a map whose job has reducers: call Emit, or set reducers: 0")))
		return
	}
	t.output.Write(key, value)
	t.attempt.Abort(t.output.Err())
}

// Count adds n to one of the job's counters. Only the attempt that is committed counts.
func (t *Task[V]) Count(name string, n int64) { t.attempt.Count(name, n) }

// Param returns one of the job's params, or "" if it has none of that name.
func (t *Task[V]) Param(name string) string { return t.attempt.Spec.Params[name] }

// Source returns the path of the current record's file as the job named it, or "" outside Map.
func (t *Task[V]) Source() string {
	if t.attempt.Split == nil {
		return ""
	}
	return string(t.attempt.Split.Source)
}

// Input returns the name of the current record's input in a job with named inputs, and else "".
func (t *Task[V]) Input() string {
	if t.attempt.Split == nil {
		return ""
	}
	return t.attempt.Split.Input
}

// OutputDir returns a folder whose files are published under files/ in the output.
func (t *Task[V]) OutputDir() string { return t.attempt.Path(task.OutDir, task.FilesDir) }

// Field returns a cell of the current CSV row by its column's name, in any
// letter case. It is valid until Map returns. An unknown name fails the job.
func (t *Task[V]) Field(name string) []byte {
	cell, err := t.attempt.Reader.Field(name)
	if err != nil {
		t.attempt.Abort(engine.Permanent(err))
	}
	return cell
}

// Columns returns the names in the header of the current CSV file.
func (t *Task[V]) Columns() []string { return t.attempt.Reader.Columns() }

// Pair returns the current record as the key and value that an earlier stage
// wrote, whatever bytes they hold. It cuts any other record at its first tab.
func (t *Task[V]) Pair() (key, value []byte) { return t.attempt.Reader.Pair() }

// Values is the stream of one key's values.
type Values[V any] struct {
	keys  *engine.Keys
	codec *codec.Codec[V]
	// spent is true once All has reached the end.
	spent   bool
	attempt *engine.Attempt
}

// All yields the values in input order, or as Job.Order sorts them. They need
// not fit in memory, and each may be kept. A loop that stops early can be
// resumed by another; going through them twice fails the job.
func (v *Values[V]) All() iter.Seq[V] {
	return func(yield func(V) bool) {
		if v.spent {
			v.refuseRepeat()
		}
		for {
			value, ok := v.keys.Next()
			if !ok {
				v.spent = true
				return
			}
			if !yield(v.codec.Decode(value)) {
				return
			}
		}
	}
}

func (v *Values[V]) refuseRepeat() {
	v.attempt.Abort(engine.Permanent(errors.New("the function went through a key's values twice, but they are a stream: keep them with slices.Collect(values.All())")))
}
