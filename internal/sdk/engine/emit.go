package engine

import (
	"fmt"

	"github.com/mrctl/mrctl/internal/sdk/shuffle"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Shape is what the shuffle must know about a function's records.
type Shape struct {
	// Width is the length of every value, or 0 if it varies.
	Width int
	// Group, in a secondary sort, returns the start of a key that chooses its reducer.
	Group func(key []byte) []byte
	// Combining is true if half of the map's memory goes to a combiner.
	Combining bool
}

// maxBuffer is where a larger sort buffer stops paying for its page faults.
const maxBuffer = 128 << 20

// CombinerBudget is the memory for what stands before the buffer of a Shape that is Combining.
func (a *Attempt) CombinerBudget() int { return a.Budget(3, 4*maxBuffer) }

// CombinerBuffer returns a buffer for values of any length, whose sorted records go to combine.
func (a *Attempt) CombinerBuffer(combine func(*shuffle.Buffer) error) *shuffle.Buffer {
	return a.newBuffer(min(a.CombinerBudget(), maxBuffer), 0, shuffle.Partitioner{}, combine)
}

func (a *Attempt) newBuffer(budget, width int, partitioner shuffle.Partitioner, drain func(*shuffle.Buffer) error) *shuffle.Buffer {
	buffer := shuffle.NewBuffer(budget, width, partitioner, a.draining(drain))
	a.buffers = append(a.buffers, buffer)
	return buffer
}

// UnmanagedMemory is the most that an attempt's buffers take outside the Go heap.
func UnmanagedMemory(spec *task.Spec) int64 {
	if spec.WritesPart() {
		return 0
	}
	return int64((&Attempt{Spec: spec}).Budget(2, 5*maxBuffer))
}

// draining runs drain as the engine's own work, for which the current record is not to blame.
func (a *Attempt) draining(drain func(*shuffle.Buffer) error) func(*shuffle.Buffer) {
	return func(b *shuffle.Buffer) {
		if a.fault != nil {
			return
		}
		position := a.Gauge.Position
		a.Gauge.Position = 0
		a.Abort(protect(func() error { return drain(b) }))
		a.Gauge.Position = position
	}
}

// Shuffle calls produce with the buffer that takes a map's or a sample's records.
func (a *Attempt) Shuffle(shape Shape, produce func(*shuffle.Buffer) error) error {
	budget := a.Budget(2, maxBuffer)
	if shape.Combining {
		budget = a.Budget(6, maxBuffer)
	}
	partitioner, drain, finish := shuffle.Partitioner{}, a.sampleKeys(shape), func() error { return nil }
	if a.Spec.Kind == task.Map {
		partitioner = shuffle.NewPartitioner(a.Spec, shape.Group)
		drain, finish = a.writeSegments()
	}
	defer func() {
		for _, buffer := range a.buffers {
			buffer.Release()
		}
	}()
	buffer := a.newBuffer(budget, shape.Width, partitioner, drain)
	if err := produce(buffer); err != nil {
		return err
	}
	buffer.Flush()
	return finish()
}

func (a *Attempt) options() shuffle.Options {
	return shuffle.Options{Compress: a.Spec.CompressShuffle, OnDisk: a.Spec.SyncSegments, Progress: a.Gauge.Advance}
}

func (a *Attempt) writeSegments() (spill func(*shuffle.Buffer) error, finish func() error) {
	paths := make([]string, a.Spec.Reducers)
	for partition := range paths {
		paths[partition] = a.Path(task.OutDir, task.SegmentName(a.Spec.Index, partition))
	}
	writer := shuffle.NewWriter(a.Spec.ID, paths, a.options())
	spill = func(b *shuffle.Buffer) error {
		a.Result.Stats.RecordsOut += int64(b.Len())
		return writer.Spill(b)
	}
	return spill, func() (err error) {
		a.Result.Segments, err = writer.Close()
		for _, segment := range a.Result.Segments {
			a.Result.Stats.BytesOut += segment.Size
		}
		return err
	}
}

// sampleKeys keeps evenly spaced keys of each buffer, weighted by the records between them.
func (a *Attempt) sampleKeys(shape Shape) func(*shuffle.Buffer) error {
	const keysPerReducer, fewestKeys, longestKey = 16, 512, 4 << 10
	return func(b *shuffle.Buffer) error {
		stride, seen := b.Len()/max(keysPerReducer*a.Spec.Reducers, fewestKeys)+1, 0
		for key := range b.Sorted() {
			if seen++; seen%stride != 0 {
				continue
			}
			if shape.Group != nil {
				key = shape.Group(key)
			}
			a.Result.Keys = append(a.Result.Keys, task.KeyCount{Key: task.Text(key[:min(len(key), longestKey)]), Count: int64(stride)})
		}
		return nil
	}
}

// Fits reports whether a record is within the size limit, and else ends the attempt.
func (a *Attempt) Fits(key, value []byte) bool {
	if len(key)+len(value) > task.MaxRecord {
		a.refuse(key, len(value))
		return false
	}
	return true
}

func (a *Attempt) refuse(key []byte, valueLength int) {
	a.Abort(Permanent(fmt.Errorf("the record with key %q has %d bytes, and the limit is %d",
		string(key[:min(len(key), 60)]), len(key)+valueLength, task.MaxRecord)))
}
