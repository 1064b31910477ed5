package plan

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/records"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

func file(name string, version int, size int64) Piece {
	split := task.Split{Reading: task.Reading{Format: task.Lines}, Source: task.Text(name), Length: size}
	return Piece{Split: split, Address: task.Text(name), Version: fmt.Sprint(version), FileSize: size}
}

// disk holds the content of each version of a file.
type disk map[string][]byte

func (d disk) write(rng *rand.Rand) Piece {
	var content []byte
	for range rng.IntN(1 << rng.IntN(8)) {
		content = append(content, strings.Repeat("x", rng.IntN(1<<rng.IntN(7)))+"\n"...)
	}
	version := len(d)
	d[fmt.Sprint(version)] = content
	return file(fmt.Sprint("file-", version), version, int64(len(content)))
}

func (d disk) cut(whole Piece, every int64) ([]task.Split, error) {
	return records.Cut(bytes.NewReader(d[whole.Version]), whole.FileSize, whole.Split, every, true)
}

func (d disk) edit(rng *rand.Rand, files []Piece) []Piece {
	i, j, written := rng.IntN(len(files)), rng.IntN(len(files)), d.write(rng)
	switch rng.IntN(4) {
	case 0:
		written.Source = files[i].Source
		files[i] = written
	case 1:
		files[i], files[j] = files[j], files[i]
	case 2:
		if len(files) > 1 {
			return slices.Delete(files, i, i+1)
		}
	default:
		return slices.Insert(files, i, written)
	}
	return files
}

// cutAnywhere cuts files that have no content.
func cutAnywhere(whole Piece, every int64) (splits []task.Split, err error) {
	for split := whole.Split; split.Offset < whole.FileSize; split.Offset += every {
		split.Length = min(every, whole.FileSize-split.Offset)
		splits = append(splits, split)
	}
	return splits, nil
}

func mustPlan(t *testing.T, sizing Sizing, files []Piece, stored [][]Piece, cut Cutter) []Map {
	t.Helper()
	maps, err := Match(slices.Clone(files), stored, cut)
	if err == nil {
		maps, err = sizing.Divide(maps, cut)
	}
	if err != nil {
		t.Fatal(err)
	}
	checkCover(t, files, maps)
	return maps
}

// checkCover fails unless the tasks, in order, hold each byte of each file once.
func checkCover(t *testing.T, files []Piece, maps []Map) {
	t.Helper()
	var offset int64
	for index, m := range maps {
		if len(m.Pieces) == 0 {
			t.Fatalf("task %d is empty", index)
		}
		for _, p := range m.Pieces {
			if len(files) == 0 || p.file() != files[0].file() || p.Offset != offset || p.End() > files[0].Length {
				t.Fatalf("task %d holds %+v out of turn", index, p)
			}
			if offset = p.End(); offset == files[0].Length {
				files, offset = files[1:], 0
			}
		}
	}
	if len(files) > 0 {
		t.Fatalf("%s is left out from byte %d", files[0].Source, offset)
	}
}

func sameRange(a, b Piece) bool {
	return a.file() == b.file() && a.Offset == b.Offset && a.Length == b.Length
}

func piecesOf(maps []Map) (stored [][]Piece) {
	for _, m := range maps {
		stored = append(stored, slices.Clone(m.Pieces))
	}
	return stored
}

func TestEveryByteIsInOneTask(t *testing.T) {
	reused := 0
	for seed := range uint64(300) {
		rng, d := rand.New(rand.NewPCG(seed, 0)), disk{}
		files := []Piece{d.write(rng), d.write(rng), d.write(rng)}
		var stored [][]Piece
		for range 8 {
			sizing := Sizing{Slots: 1 + rng.IntN(4), SplitSize: rng.Int64N(1 << (4 + rng.IntN(9)))}
			maps := mustPlan(t, sizing, files, stored, d.cut)
			for _, m := range maps {
				if !IsFresh(m) {
					if reused++; !slices.EqualFunc(m.Pieces, stored[m.Stored], sameRange) {
						t.Fatalf("seed %d: %+v is taken for the stored %+v", seed, m.Pieces, stored[m.Stored])
					}
				}
				if p := m.Pieces[0]; p.Offset > 0 && d[p.Version][p.Offset-1] != '\n' {
					t.Fatalf("seed %d: %+v starts within a line", seed, p)
				}
			}
			stored = piecesOf(maps)
			if slices.ContainsFunc(mustPlan(t, Sizing{Slots: 1, SplitSize: 77}, files, stored, d.cut), IsFresh) {
				t.Fatalf("seed %d: another split size made a task run again", seed)
			}
			// Some results are lost, and one is there twice, as after a kill.
			stored = slices.DeleteFunc(append(stored, stored[0]), func([]Piece) bool { return rng.IntN(5) == 0 })
			rng.Shuffle(len(stored), func(i, j int) { stored[i], stored[j] = stored[j], stored[i] })
			for range rng.IntN(3) {
				files = d.edit(rng, files)
			}
		}
	}
	if reused == 0 {
		t.Error("no task was reused")
	}
}

func TestOnlyTouchedTasksRunAgain(t *testing.T) {
	a, b, c, d := file("a", 1, 10), file("b", 1, 10), file("c", 1, 10), file("d", 1, 10)
	sizing := Sizing{Slots: 2, SplitSize: 20}
	stored := piecesOf(mustPlan(t, sizing, []Piece{a, b, c, d}, nil, cutAnywhere))
	for want, files := range map[string][]Piece{
		"":                   {c, d, a, b},
		"c and d: d changed": {a, b, c, file("d", 2, 10)},
		"e: e is new":        {a, b, file("e", 1, 10), c, d},
		"a: its stored result is damaged, or held a file that changed": {a, c, d},
	} {
		var got string
		for _, m := range mustPlan(t, sizing, files, stored, cutAnywhere) {
			if IsFresh(m) {
				got += m.Describe() + ": " + NewExplainer(stored, true).Why(m)
			}
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDefaultTasksAreEvenAndFillWholeWaves(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		sizing, files := Sizing{Slots: 1 + rng.IntN(16)}, []Piece{file("large", 1, 64<<20)}
		for i := range rng.IntN(100) {
			files = append(files, file(fmt.Sprint(i), 1, rng.Int64N(1<<(10+rng.IntN(23)))))
		}
		maps := mustPlan(t, sizing, files, nil, cutAnywhere)
		var weights []int64
		for i := range maps {
			weights = append(weights, sizing.Weight(maps[i:i+1], IsFresh))
		}
		if least, most := slices.Min(weights), slices.Max(weights); len(maps)%sizing.Slots != 0 || most > least*5/4 || most > usualTask*4/3 {
			t.Errorf("seed %d: %d slots get %d tasks of %d to %d bytes", seed, sizing.Slots, len(maps), least, most)
		}
		samples, every := sizing.Sample(maps, 1+rng.IntN(5000))
		if checkCover(t, files, samples); every < 1 || len(samples) > sizing.Slots {
			t.Errorf("seed %d: %d samples take a record every %d bytes", seed, len(samples), every)
		}
	}
}

func TestTooManyTasksAreRefusedBeforeCutting(t *testing.T) {
	_, err := Sizing{Slots: 1, SplitSize: 1}.Divide([]Map{{Pieces: []Piece{file("a", 1, 1<<40)}, Stored: Fresh}}, nil)
	if !errors.Is(err, errTooManyMaps) {
		t.Errorf("got %v", err)
	}
}

func TestReducers(t *testing.T) {
	for _, c := range []struct {
		sizing Sizing
		total  int64
		want   int
	}{
		{Sizing{Slots: 8}, 0, 1},
		{Sizing{Slots: 8}, 8<<20 - 1, 1},
		{Sizing{Slots: 8}, 8 << 20, 2},
		{Sizing{Slots: 8}, 31 << 20, 4},
		{Sizing{Slots: 6}, 1 << 30, 6},
		{Sizing{Slots: 2}, 100 << 30, 32},
		{Sizing{Slots: 8, Remote: true}, 128 << 20, 2},
		{Sizing{Slots: 8}, 1 << 50, mostReducers},
	} {
		if got := c.sizing.Reducers(c.total); got != c.want {
			t.Errorf("%+v gives %d reducers for %d bytes, want %d", c.sizing, got, c.total, c.want)
		}
	}
}

func TestBoundariesBalanceTheSample(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		reducers, weights, total := 1+rng.IntN(20), map[task.Text]int64{}, int64(0)
		sample := make([]task.KeyCount, rng.IntN(1<<rng.IntN(12)))
		for i := range sample {
			key := task.KeyCount{Key: task.Text(fmt.Sprint(rng.IntN(1 << rng.IntN(20)))), Count: 1 + rng.Int64N(3)}
			sample[i], weights[key.Key], total = key, weights[key.Key]+key.Count, total+key.Count
		}
		boundaries := Boundaries(sample, reducers)
		if len(boundaries) >= reducers || !slices.IsSorted(boundaries) || len(slices.Compact(slices.Clone(boundaries))) != len(boundaries) {
			t.Fatalf("seed %d: %d reducers get the boundaries %q", seed, reducers, boundaries)
		}
		loads, heaviest := make([]int64, reducers), make([]int64, reducers)
		for key, weight := range weights {
			part, starts := slices.BinarySearch(boundaries, key)
			if starts {
				part++
			}
			loads[part], heaviest[part] = loads[part]+weight, max(heaviest[part], weight)
		}
		for part, load := range loads {
			// A key cannot be divided, and rounding may leave a little for the last.
			if load > total/int64(reducers)+heaviest[part]+int64(reducers) {
				t.Errorf("seed %d: reducer %d of %d gets %d of %d", seed, part, reducers, load, total)
			}
		}
	}
}
