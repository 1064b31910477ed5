package engine

import (
	"errors"
	"math/rand/v2"

	"github.com/mrctl/mrctl/internal/sdk/records"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

const emptyRowsCounter = "mrctl.empty_rows"

// Input walks over the records of one split, leaving out those that were set aside.
type Input struct {
	attempt  *Attempt
	position task.Position
	consumed int64
	// In a sample, due is how many bytes remain until the next record to take.
	// If seeking is true, window is where that record is looked for.
	due, window int64
	seeking     bool
	jitter      rand.PCG
}

// minSeek is the distance from which seeking to a sample's next record beats reading up to it.
const minSeek = 16 << 10

// EachSplit calls read with each of a map's splits, until it fails.
func (a *Attempt) EachSplit(read func(*Input) error) error {
	in := &Input{attempt: a}
	for index := range a.Spec.Splits {
		if err := in.open(index); err != nil {
			return err
		}
		if err := read(in); err != nil {
			return err
		}
		if err := in.close(); err != nil {
			return err
		}
	}
	a.Split = nil
	return nil
}

// EachRecord calls handle with each of a map's records, and blames a record for its error or panic.
func (a *Attempt) EachRecord(handle func(record []byte) error) error {
	in, next, reading := &Input{attempt: a}, 0, false
	defer func() { a.Split = nil }()
	return a.survey(func() error {
		for {
			if reading {
				if err := in.Each(handle); err != nil {
					return err
				}
				if err := in.close(); err != nil {
					return err
				}
			}
			if next == len(a.Spec.Splits) {
				return nil
			}
			if err := in.open(next); err != nil {
				return err
			}
			next, reading = next+1, true
		}
	})
}

func (in *Input) open(index int) error {
	a := in.attempt
	a.Split = &a.Spec.Splits[index]
	in.position, in.consumed, in.window = task.PositionOf(index, 0)-1, 0, 0
	in.seeking = a.Spec.SampleEvery >= minSeek && records.Cuttable(*a.Split)
	if in.seeking {
		if err := a.Reader.OpenWindow(a.root, *a.Split, 0); !errors.Is(err, records.ErrNotSeekable) {
			return err
		}
		in.seeking = false
	}
	return a.Reader.Open(a.root, *a.Split)
}

// Position is the place of the record that was handled last.
func (in *Input) Position() task.Position { return in.position }

// Each calls handle with the split's remaining records, until it fails.
func (in *Input) Each(handle func(record []byte) error) error {
	a := in.attempt
	reader, sampling := a.Reader, a.Spec.Kind == task.Sample
	for a.fault == nil {
		var record []byte
		var ok bool
		if sampling {
			record, ok = in.nextSample()
		} else {
			record, ok = reader.Next()
		}
		if !ok {
			a.Gauge.Position = 0
			return reader.Err()
		}
		if in.position++; !a.enter(in.position) {
			continue
		}
		a.Result.Stats.RecordsIn++
		if err := reader.Misfit(); err != nil {
			if a.suspect(&task.Failure{Outcome: task.Failed, Message: err.Error()}) {
				continue
			}
			return a.firstError
		}
		if err := handle(record); err != nil {
			return err
		}
		if consumed := reader.Consumed(); consumed != in.consumed && !sampling {
			a.Gauge.Advance(consumed - in.consumed)
			in.consumed = consumed
		}
	}
	return a.fault
}

// gap is the distance to a sample's next record. It varies in a repeatable way,
// as a fixed one would keep meeting the same key in input whose keys take turns.
func (in *Input) gap() int64 {
	every := in.attempt.Spec.SampleEvery
	return (every+1)/2 + int64(in.jitter.Uint64()%uint64(every|1))
}

// nextSample returns about one record in every SampleEvery bytes, so that sorted input is covered evenly.
func (in *Input) nextSample() ([]byte, bool) {
	a := in.attempt
	for in.seeking {
		if in.window += in.due; in.window >= a.Split.Length {
			in.due = in.window - a.Split.Length
			return nil, false
		}
		in.due = in.gap()
		if err := a.Reader.OpenWindow(a.root, *a.Split, in.window); err != nil {
			a.Abort(err)
			return nil, false
		}
		if record, ok := a.Reader.Next(); ok || a.Reader.Err() != nil {
			return record, ok
		}
	}
	for {
		record, ok := a.Reader.Next()
		if !ok {
			return nil, false
		}
		size := int64(len(record))
		if a.Split.Format == task.Paths {
			size = a.Split.Length
		}
		if in.due -= size + 1; in.due < 0 {
			in.due = max(in.due+in.gap(), 0)
			return record, true
		}
		if a.Reader.Consumed() != in.consumed {
			in.consumed = a.Reader.Consumed()
			a.Gauge.Advance(0)
		}
	}
}

func (in *Input) close() error {
	a := in.attempt
	a.Gauge.Position = 0
	if a.Spec.Kind == task.Sample {
		a.Gauge.Advance(a.Split.Length)
		return a.fault
	}
	a.Gauge.Advance(a.Split.Length - in.consumed)
	a.Result.Stats.BytesIn += a.Split.Length
	a.Result.Read = append(a.Result.Read, a.Reader.Fingerprint())
	if n := a.Reader.EmptyRows(); n > 0 {
		a.Count(emptyRowsCounter, n)
	}
	return a.fault
}
