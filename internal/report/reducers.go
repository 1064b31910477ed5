package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mrctl/mrctl/internal/display"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

const maxColumns = 100

// reducers shows how one stage's data was spread.
type reducers struct {
	Stage   string
	Columns []column
	// PerColumn is above 1 if each column is the largest of several reducers.
	PerColumn       int
	First, Last     string
	Largest, Median int64
	HotKeys         []hotKey
}

type column struct {
	Percent float64
	Title   string
}

type hotKey struct {
	Key, Task string
	Bytes     int64
	Percent   float64
}

func reducersOf(phases []history.Phase) []reducers {
	var all []reducers
	for _, phase := range phases {
		done := slices.DeleteFunc(slices.Clone(phase.Tasks), func(t *history.Task) bool { return t.Stats == nil })
		if phase.Kind == task.Reduce && len(done) > 0 {
			all = append(all, spread(phase.Stage, done))
		}
	}
	return all
}

func spread(stage string, done []*history.Task) reducers {
	bySize := func(a, b *history.Task) int { return cmp.Compare(a.Stats.BytesIn, b.Stats.BytesIn) }
	sorted := slices.SortedFunc(slices.Values(done), bySize)
	r := reducers{
		Stage:     stage,
		PerColumn: (len(done) + maxColumns - 1) / maxColumns,
		First:     shortName(done[0]),
		Last:      shortName(done[len(done)-1]),
		Largest:   sorted[len(sorted)-1].Stats.BytesIn,
		Median:    sorted[(len(sorted)-1)/2].Stats.BytesIn,
		HotKeys:   hotKeys(done),
	}
	for group := range slices.Chunk(done, r.PerColumn) {
		t := slices.MaxFunc(group, bySize)
		r.Columns = append(r.Columns, column{
			Percent: percent(t.Stats.BytesIn, r.Largest),
			Title:   fmt.Sprintf("%s\n%s, %s", shortName(t), display.Bytes(t.Stats.BytesIn), display.Plural(t.Stats.RecordsIn, "record")),
		})
	}
	return r
}

func hotKeys(done []*history.Task) []hotKey {
	var keys []hotKey
	for _, t := range done {
		for _, k := range t.Stats.HotKeys {
			keys = append(keys, hotKey{Key: string(k.Key), Task: shortName(t), Bytes: k.Count})
		}
	}
	slices.SortStableFunc(keys, func(a, b hotKey) int { return cmp.Compare(b.Bytes, a.Bytes) })
	keys = excerptOf(keys, maxRanked).Shown
	for i := range keys {
		keys[i].Percent = percent(keys[i].Bytes, keys[0].Bytes)
	}
	return keys
}

func shortName(t *history.Task) string { return task.Name("", t.Kind, t.Index) }
