package shuffle

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/raw"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

func TestTableFoldsNeighboursInOrder(t *testing.T) {
	t.Run("a pair in one cache line", checkFolding[struct{}])
	t.Run("large values", checkFolding[[37]byte])
}

func checkFolding[Padding comparable](t *testing.T) {
	// Composing the maps x -> a*x + b is associative, and does not commute.
	type line struct {
		_    Padding
		a, b uint64
	}
	compose := func(f, g line) line { return line{a: f.a * g.a, b: g.a*f.b + g.b} }
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 2))
		key, got, want := randomKeys(r), map[string]line{}, map[string]line{}
		foldInto := func(sums map[string]line, key string, v line) {
			if sum, ok := sums[key]; ok {
				v = compose(sum, v)
			}
			sums[key] = v
		}
		table := NewTable(1<<(10+r.IntN(16)), compose, new(task.Gauge), func(key []byte, v line) { foldInto(got, string(key), v) })
		for range r.IntN(30_000) {
			k, v := key(), line{a: r.Uint64() | 1, b: r.Uint64()}
			table.Add([]byte(k + "trailing bytes")[:len(k)], v)
			foldInto(want, k, v)
		}
		table.Flush()
		table.Release()
		if !maps.Equal(got, want) {
			t.Fatalf("seed %d: the sums differ", seed)
		}
	}
}

func TestTableGrowsLargeOnlyForKeysThatRepeat(t *testing.T) {
	const keys = 1_000_000
	for copies, wantEarly := range map[int]bool{1: true, 2: false} {
		drained, key := 0, make([]byte, 0, 16)
		table := NewTable(512<<20, func(a, b int) int { return a + b }, new(task.Gauge), func(_ []byte, n int) { drained += n })
		for i := range keys * copies {
			table.Add(strconv.AppendInt(key, int64(i/copies), 10), 1)
		}
		early := drained > 0
		table.Flush()
		table.Release()
		if early != wantEarly || drained != keys*copies {
			t.Errorf("with each key %d times, it drained early: %t, and %d records in all", copies, early, drained)
		}
	}
}

func TestTableWaitsForKeysThatRecurInALongCycle(t *testing.T) {
	const keys = 700_000
	drained, key := 0, make([]byte, 0, 16)
	table := NewTable(512<<20, func(a, b int) int { return a + b }, new(task.Gauge), func([]byte, int) { drained++ })
	defer table.Release()
	for i := range 2 * keys {
		table.Add(strconv.AppendInt(key, int64(i%keys), 10), 1)
	}
	if table.Flush(); drained != keys {
		t.Errorf("%d keys left the table as %d records", keys, drained)
	}
}

func TestOneReducersKeysSpreadOverATable(t *testing.T) {
	for _, pattern := range []string{"user%d", "https://example.com/item/%d"} {
		spec, table := &task.Spec{Reducers: 8}, NewTable(64<<20, func(a, b int) int { return a + b }, new(task.Gauge), nil)
		buffer := NewBuffer(16<<20, 0, NewPartitioner(spec, nil), func(b *Buffer) {
			for partition, batch := range b.batches() {
				for i := 0; partition == 0 && i < len(batch); i++ {
					table.Add(b.key(&batch[i]), 1)
				}
			}
		})
		for i := range 40_000 {
			buffer.Add(fmt.Appendf(nil, pattern, i), nil)
		}
		buffer.Flush()
		cluster, longest := 0, 0
		for at := uint32(0); int(at) < len(table.cells); at += stride[int]() {
			if cluster++; raw.At[cell[int]](table.cells, at).tail == 0 {
				cluster = 0
			}
			longest = max(longest, cluster)
		}
		if table.used < 4000 || table.used > 6000 || longest > 100 {
			t.Errorf("%s: of %d keys, %d lie side by side", pattern, table.used, longest)
		}
		buffer.Release()
		table.Release()
	}
}
