package plan

import (
	"cmp"
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/mrctl/mrctl/internal/sdk/records"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"golang.org/x/sync/errgroup"
)

// Sizing is what the sizes of tasks depend on.
type Sizing struct {
	Slots int
	// SplitSize is the job's, or 0.
	SplitSize int64
	// Commands is true if each file costs a process, and Remote if each task costs a pod.
	Commands, Remote bool
}

// A container costs as much as a few dozen MiB of work, so tasks are few and
// large. They grow further only to keep maps times reducers within bounds.
const (
	usualTask, largestTask = 512 << 20, 2 << 30
	manyTasks              = 2000
	largestReducer         = 4 << 30
	mostReducers           = 10_000
	// mostMaps is far above what the default sizes give for 100 TB.
	mostMaps = 1_000_000
	// cutsPerTask makes pieces small enough to pack into even tasks.
	cutsPerTask = 16
)

// weight is the work in a piece, as so many bytes of plain lines.
func (s Sizing) weight(p *Piece) int64 {
	const lightFile, heavyFile, expansion = 4 << 10, 64 << 10, 4
	weight := p.Length
	if records.Compressed(p.Split) {
		weight *= expansion
	}
	switch {
	case p.Offset > 0:
		return weight
	case s.Commands || p.Format == task.Files || p.Format == task.Paths:
		return weight + heavyFile
	}
	return weight + lightFile
}

// Weight is the work in the tasks for which counts is true.
func (s Sizing) Weight(maps []Map, counts func(Map) bool) (total int64) {
	for _, m := range maps {
		if !counts(m) {
			continue
		}
		for i := range m.Pieces {
			total += s.weight(&m.Pieces[i])
		}
	}
	return total
}

// IsFresh reports whether m has to run.
func IsFresh(m Map) bool { return m.Stored == Fresh }

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

// taskWeight spreads total evenly over whole waves of tasks.
func (s Sizing) taskWeight(total int64, first task.Split) int64 {
	smallest := int64(1 << 20)
	if first.Format == task.Files || first.Format == task.Paths {
		// The work on a whole file may have nothing to do with its size.
		smallest = 64 << 10
	} else if s.Remote {
		smallest = 32 << 20
	}
	largest, slots := min(max(total/manyTasks, usualTask), largestTask), int64(s.Slots)
	if records.Compressed(first) {
		// Its weight is a guess, which should not cost a wave of containers.
		largest *= 2
	}
	waves := max((total+largest*slots*3/4)/(largest*slots), 1)
	return max(ceilDiv(total, waves*slots), smallest)
}

// Reducers is the default number of reducers. It moves in powers of two, so that it seldom changes.
func (s Sizing) Reducers(total int64) int {
	smallest := int64(4 << 20)
	if s.Remote {
		smallest = 64 << 20
	}
	n := min(1<<(bits.Len64(uint64(total/smallest)|1)-1), s.Slots)
	for total/int64(n) > largestReducer {
		n *= 2
	}
	return min(n, mostReducers)
}

var errTooManyMaps = errors.New("the job would have more than 1,000,000 map tasks: raise split_size")

// Divide cuts and packs the fresh stretches of Match into tasks.
func (s Sizing) Divide(matched []Map, cut Cutter) ([]Map, error) {
	first := slices.IndexFunc(matched, IsFresh)
	if first < 0 {
		return matched, nil
	}
	target, every := s.SplitSize, s.SplitSize
	if target == 0 {
		target = s.taskWeight(s.Weight(matched, IsFresh), matched[first].Pieces[0].Split)
		every = target / cutsPerTask
	}
	var maps []Map
	for _, m := range matched {
		if !IsFresh(m) {
			maps = append(maps, m)
			continue
		}
		pieces, err := s.cutFiles(join(m.Pieces), m.Pieces, every, cut)
		if err != nil {
			return nil, err
		}
		for _, packed := range s.pack(pieces, target) {
			maps = append(maps, Map{Pieces: join(packed), Stored: Fresh})
		}
		if len(maps) > mostMaps {
			return nil, errTooManyMaps
		}
	}
	return maps, nil
}

// cutFiles cuts the whole files of a stretch anew. A file that it shares with
// a stored task keeps its old pieces. joined is the stretch with one piece to a file.
func (s Sizing) cutFiles(joined, old []Piece, every int64, cut Cutter) ([]Piece, error) {
	// In S3 each cut waits for a request.
	const filesAtOnce = 16
	cutting, failed := errgroup.WithContext(context.Background())
	cutting.SetLimit(filesAtOnce)
	parts := make([][]Piece, len(joined))
	for i, p := range joined {
		n := 1
		for old[n-1].End() < p.End() {
			n++
		}
		if parts[i], old = old[:n], old[n:]; p.Length < p.FileSize {
			continue
		}
		switch joined[i].Every = 0; {
		case p.Length <= every:
			parts[i] = joined[i : i+1]
		case records.Cuttable(p.Split) && p.Length/every > cutsPerTask*mostMaps:
			return nil, cmp.Or(cutting.Wait(), errTooManyMaps)
		case failed.Err() == nil:
			cutting.Go(func() (err error) {
				parts[i], err = cut.pieces(joined[i], every)
				return err
			})
		}
	}
	err := cutting.Wait()
	return slices.Concat(parts...), err
}

// pack fills tasks up to the job's split size, or else makes them even.
func (s Sizing) pack(pieces []Piece, target int64) (tasks [][]Piece) {
	total := s.Weight([]Map{{Pieces: pieces, Stored: Fresh}}, IsFresh)
	count := max((total+target/2)/target, 1)
	var start int
	var filled, current int64
	for i := range pieces {
		var full bool
		if s.SplitSize > 0 {
			size := max(pieces[i].Length, 1)
			if full = filled+size > target; full {
				filled = 0
			}
			filled += size
		} else {
			weight := s.weight(&pieces[i])
			nearest := int64(float64(filled+weight/2) / float64(total) * float64(count))
			full, current, filled = nearest > current, nearest, filled+weight
		}
		if full && i > start {
			tasks, start = append(tasks, pieces[start:i]), i
		}
	}
	return append(tasks, pieces[start:])
}

// Sample returns the tasks that sample the input for range boundaries, and the distance between their records.
func (s Sizing) Sample(maps []Map, reducers int) (samples []Map, every int64) {
	const recordsPerReducer, fewestRecords, perTask = 100, 2000, 20_000
	var pieces []Piece
	var total, unseekable int64
	for _, m := range maps {
		for _, p := range m.Pieces {
			if total += p.Length; !records.Cuttable(p.Split) {
				unseekable += s.weight(&p)
			}
			pieces = append(pieces, p)
		}
	}
	wanted := int64(max(recordsPerReducer*reducers, fewestRecords))
	// What cannot be sought in must be read through, and so must all that a pod fetches.
	count := min(max(ceilDiv(wanted, perTask), unseekable/(32<<20)), int64(s.Slots))
	if s.Remote {
		count = max(count, ceilDiv(total, largestTask))
	}
	even := Sizing{Commands: s.Commands}
	for _, packed := range even.pack(pieces, ceilDiv(even.Weight([]Map{{Pieces: pieces, Stored: Fresh}}, IsFresh), count)) {
		samples = append(samples, Map{Pieces: join(packed), Stored: Fresh})
	}
	return samples, max(total/wanted, 1)
}

// Boundaries returns the first key of each reducer after the first, so that all get a like weight of the sample.
func Boundaries(sample []task.KeyCount, reducers int) (boundaries []task.Text) {
	slices.SortFunc(sample, func(a, b task.KeyCount) int { return cmp.Compare(a.Key, b.Key) })
	var left, filled int64
	for _, key := range sample {
		left += key.Count
	}
	for i, key := range sample {
		// The share is worked out anew each time, as a hot key may have taken more than its own.
		if remaining := reducers - len(boundaries); remaining > 1 && i > 0 && key.Key != sample[i-1].Key && filled >= left/int64(remaining) {
			boundaries, left, filled = append(boundaries, key.Key), left-filled, 0
		}
		filled += key.Count
	}
	return boundaries
}
