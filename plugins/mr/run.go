package mr

import (
	"bytes"
	"errors"

	"github.com/mrctl/mrctl/internal/sdk/codec"
	"github.com/mrctl/mrctl/internal/sdk/engine"
	"github.com/mrctl/mrctl/internal/sdk/shuffle"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Run runs one attempt. It is for Serve and package mrtest, and not for functions.
func (job Job[V]) Run(a *engine.Attempt) error {
	values, err := codec.New[V]()
	switch {
	case err != nil:
		return engine.Permanent(err)
	case job.Map == nil:
		return engine.Permanent(errors.New("the mr.Job has no Map"))
	case job.Order != nil && job.Combine != nil:
		return engine.Permanent(errors.New("an mr.Job cannot have both Order and Combine, which would fold values before they are sorted"))
	}
	t := &Task[V]{job: &job, attempt: a, codec: values, output: a.Output()}
	shape := engine.Shape{Width: values.Width, Combining: job.Combine != nil}
	if job.Order != nil {
		shape.Group = groupOf
	}
	switch {
	case a.Spec.Kind == task.Reduce:
		return t.between(func() error { return a.Merge(shape, t.reduce) })
	case a.Spec.Reducers == 0:
		return t.between(t.mapRecords)
	default:
		return a.Shuffle(shape, t.mapInto)
	}
}

// between runs work between Setup and Teardown.
func (t *Task[V]) between(work func() error) error {
	if t.job.Setup != nil {
		if err := t.job.Setup(t); err != nil {
			return err
		}
	}
	if err := work(); err != nil || t.job.Teardown == nil {
		return err
	}
	return t.job.Teardown(t)
}

func (t *Task[V]) mapRecords() error {
	mapRecord := t.job.Map
	return t.attempt.EachRecord(func(record []byte) error { return mapRecord(t, record) })
}

// mapInto runs the map with the combiner that suits V in front of out.
func (t *Task[V]) mapInto(out *shuffle.Buffer) error {
	flush := func() {}
	switch {
	case t.job.Combine == nil:
		t.buffer = out
	case t.codec.Width > 0 && t.codec.Width <= shuffle.WidestValue:
		t.table = shuffle.NewTable(t.attempt.CombinerBudget(), t.job.Combine, t.attempt.Gauge, func(key []byte, v V) {
			if value := t.codec.Encode(v); t.attempt.Fits(key, value) {
				out.Add(key, value)
			}
		})
		defer t.table.Release()
		flush = t.table.Flush
	default:
		// The memory behind pointers cannot be measured, so such values wait in their encoded form, as wide ones do.
		t.buffer = t.attempt.CombinerBuffer(func(in *shuffle.Buffer) error { t.fold(in, out); return nil })
		flush = t.buffer.Flush
	}
	if err := t.between(t.mapRecords); err != nil {
		return err
	}
	flush()
	return nil
}

// fold combines each key's values in a draining buffer.
func (t *Task[V]) fold(in, out *shuffle.Buffer) {
	// The task's own codec holds the record whose Emit filled the buffer.
	values := t.codec.Clone()
	var key []byte
	var sum V
	started := false
	emit := func() {
		if !started {
			return
		}
		if value := values.Encode(sum); t.attempt.Fits(key, value) {
			out.Add(key, value)
		}
	}
	for next, value := range in.Sorted() {
		if started && bytes.Equal(next, key) {
			sum = t.job.Combine(sum, values.Decode(value))
			continue
		}
		emit()
		key, sum, started = next, values.Decode(value), true
	}
	emit()
}

func (t *Task[V]) reduce(keys *engine.Keys) error {
	if t.job.Order != nil {
		keys.Plain = func(group []byte) []byte {
			t.key = appendPlain(t.key[:0], group)
			return t.key
		}
	}
	reduce, values := t.job.Reduce, &Values[V]{keys: keys, codec: t.codec, attempt: t.attempt}
	switch {
	case reduce != nil:
	case t.job.Combine != nil:
		reduce = foldValues[V]
	default:
		reduce = passValues[V]
	}
	return keys.Survey(func(key []byte) error {
		values.spent = false
		return reduce(t, key, values)
	})
}

func foldValues[V any](t *Task[V], key []byte, values *Values[V]) error {
	value, _ := values.keys.Next()
	sum := t.codec.Decode(value)
	for v := range values.All() {
		sum = t.job.Combine(sum, v)
	}
	t.writeValue(key, sum)
	return nil
}

func passValues[V any](t *Task[V], key []byte, values *Values[V]) error {
	for value, ok := values.keys.Next(); ok; value, ok = values.keys.Next() {
		if t.codec.IsText() {
			t.Write(key, value)
		} else {
			t.writeValue(key, t.codec.Decode(value))
		}
	}
	return nil
}
