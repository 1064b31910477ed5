package mr_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/plugins/mr"
	"github.com/mrctl/mrctl/plugins/mrtest"
)

// checkAllocations runs a job over few and over many records, whose output is small either way.
func checkAllocations[V any](t *testing.T, name string, job mr.Job[V]) {
	t.Helper()
	const few, many = 20_000, 120_000
	count := func(records int) float64 {
		var text []byte
		for i := range records {
			text = fmt.Appendf(text, "k%d a-key-that-is-too-long-for-a-slot-%d\n", i, i%50)
		}
		return testing.AllocsPerRun(1, func() { mrtest.Run(t, job, mrtest.Text(string(text)), mrtest.Reducers(2)) })
	}
	if perRecord := (count(many) - count(few)) / (many - few); perRecord > 0.02 {
		t.Errorf("%s: %.3f allocations per record", name, perRecord)
	}
}

// countValues goes through every value of every key, and writes nothing.
func countValues[V any](t *mr.Task[V], _ []byte, values *mr.Values[V]) error {
	for range values.All() {
		t.Count("values", 1)
	}
	return nil
}

func TestNoAllocationPerRecord(t *testing.T) {
	words := func(t *mr.Task[int64], line []byte) error {
		for word := range mr.Fields(line) {
			var onStack [64]byte
			t.Emit(append(onStack[:0], word...), 1)
		}
		return nil
	}
	checkAllocations(t, "combined numbers", mr.Job[int64]{Map: words, Combine: func(a, b int64) int64 { return a + b }, Reduce: countValues[int64]})
	checkAllocations(t, "numbers", mr.Job[int64]{Map: words, Reduce: countValues[int64]})
	long := strings.Repeat("too long for the compiler to copy to the stack ", 2)
	checkAllocations(t, "strings as keys", mr.Job[int64]{
		Map: func(t *mr.Task[int64], line []byte) error {
			t.Emit([]byte(long[len(line)%8:]), 1)
			return nil
		},
		Reduce: countValues[int64],
	})
	checkAllocations(t, "secondary sort", mr.Job[int64]{Map: words, Order: mr.OrderInt, Reduce: countValues[int64]})
	checkAllocations(t, "bytes", mr.Job[[]byte]{
		Map: func(t *mr.Task[[]byte], line []byte) error {
			key, value, _ := bytes.Cut(line, []byte(" "))
			t.Emit(key, value)
			return nil
		},
		Reduce: countValues[[]byte],
	})
	type visit struct {
		path   []byte
		source string
		n      int
	}
	checkAllocations(t, "structs", mr.Job[visit]{
		Map: func(t *mr.Task[visit], line []byte) error {
			t.Emit(line[:3], visit{line, t.Source(), len(line)})
			return nil
		},
		Combine: func(a, b visit) visit { return visit{a.path, b.source, a.n + b.n} },
		Reduce:  countValues[visit],
	})
}
