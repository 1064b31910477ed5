package shuffle

import (
	"encoding/binary"
	"math/bits"

	"github.com/mrctl/mrctl/internal/sdk/raw"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/zeebo/xxh3"
)

// Table combines the values of equal keys before they are sorted. V must hold
// no pointers. Cache misses dominate its cost, so it is laid out against them:
// a key is nearly always in the one cache line that its hash names, and records
// wait in a queue so that their misses overlap.
type Table[V any] struct {
	// queue holds the waiting records, and places the offsets of their pairs.
	queue  [queueSize]cell[V]
	places [queueSize]uint32
	queued int
	// queuedKeys holds the long keys of the queue, and keys those of the cells.
	queuedKeys, keys []byte
	// keyMemory lies under keys, unless a huge key made them outgrow it.
	keyMemory []byte

	// cells is open-addressed, with a cell every stride bytes. A search starts at the first of a pair.
	cells []byte
	// used counts the cells that are not free, and added the records in them.
	used, added int

	budget  int
	combine func(a, b V) V
	drain   func(key []byte, value V)
	gauge   *task.Gauge
	// inlineKey is the key that drain is given.
	inlineKey [16]byte
}

// cell is a key and its value. A short key is inline. For a longer one, head is
// its hash, and tail is longKey plus its offset. In a free cell, tail is 0.
type cell[V any] struct {
	head, tail uint64
	value      V
}

const (
	// queueSize lets the cells of a whole queue stay in the first-level cache.
	queueSize  = 128
	longKey    = 1 << 63
	firstCells = 8 * queueSize
)

// WidestValue bounds the size of V, so that the smallest table fits in any budget.
const WidestValue = 4 << 10

// stride makes a pair of cells with small values one cache line.
func stride[V any]() uint32 {
	const half = cacheLine / 2
	return (raw.SizeOf[cell[V]]() + half - 1) / half * half
}

// NewTable returns a table of at most about budget bytes. It passes all its
// keys to drain when it is full, and in Flush.
func NewTable[V any](budget int, combine func(a, b V) V, gauge *task.Gauge, drain func(key []byte, value V)) *Table[V] {
	t := &Table[V]{budget: budget, combine: combine, gauge: gauge, drain: drain}
	t.cells, t.keyMemory = allocate(firstCells*int(stride[V]())), allocate(budget/4)
	t.keys = t.keyMemory[:0]
	return t
}

// Add copies a record into the table.
func (t *Table[V]) Add(key []byte, value V) {
	head, tail, ok := raw.Peek16(key)
	if !ok || len(key) > inlineBytes {
		t.addSlowly(key, value)
		return
	}
	head, tail = trim(head, tail, len(key))
	i := uint(t.queued) % queueSize
	q := &t.queue[i]
	q.head, q.tail, q.value, t.places[i] = head, tail, value, placeOf(hashInline(head, tail), t.cells, stride[V]())
	if t.queued++; t.queued == queueSize {
		t.apply()
	}
}

func (t *Table[V]) addSlowly(key []byte, value V) {
	c := cell[V]{value: value}
	if len(key) <= inlineBytes {
		c.head, c.tail = inline(key)
	} else {
		c.tail = longKey | uint64(len(t.queuedKeys))
		t.queuedKeys = appendField(t.queuedKeys, key)
		c.head = xxh3.Hash(t.queuedKeys[len(t.queuedKeys)-len(key):])
	}
	t.queue[t.queued], t.places[t.queued] = c, placeOf(hashCell(c.head, c.tail), t.cells, stride[V]())
	if t.queued++; t.queued == queueSize || len(t.queuedKeys) > blockSize {
		t.apply()
	}
}

func hashCell(head, tail uint64) uint64 {
	if tail >= longKey {
		return head
	}
	return hashInline(head, tail)
}

// placeOf is the offset of the pair at which the search for a key starts.
func placeOf(hash uint64, cells []byte, step uint32) uint32 {
	at, _ := bits.Mul64(hash, uint64(len(cells)))
	return uint32(at) / (2 * step) * (2 * step)
}

// apply moves the queue into the cells.
func (t *Table[V]) apply() {
	// The values are those of earlier records, so the current one is not to blame if combine fails.
	position := t.gauge.Position
	t.gauge.Position = 0
	places, step := t.places[:t.queued], stride[V]()
	touch(t.cells, places)
	if 2*step > cacheLine {
		touch(t.cells[cacheLine:], places)
	}
	if len(t.queuedKeys) > 0 {
		t.fetchKeys()
	}
	for i := 0; i < t.queued; i++ {
		q, at := &t.queue[uint(i)%queueSize], t.places[uint(i)%queueSize]
		c := t.likely(q, at)
		if c.head != q.head || c.tail != q.tail || q.tail >= longKey {
			if c = t.probe(q, at); c == nil {
				continue
			}
		}
		c.value = t.combine(c.value, q.value)
	}
	t.added, t.queued, t.queuedKeys = t.added+t.queued, 0, t.queuedKeys[:0]
	t.makeRoom()
	t.gauge.Position = position
}

// fetchKeys touches the long keys that those in the queue will most likely be compared with.
func (t *Table[V]) fetchKeys() {
	var space [2 * queueSize]uint32
	offsets := space[:0]
	for i, at := range t.places[:t.queued] {
		if q := &t.queue[i]; q.tail >= longKey {
			if c := t.likely(q, at); c.head == q.head && c.tail >= longKey {
				start := int(c.tail - longKey)
				offsets = append(offsets, uint32(start), uint32(min(start+cacheLine, len(t.keys)-1)))
			}
		}
	}
	touch(t.keys, offsets)
}

// likely returns the one cell of a pair that may have q's key.
func (t *Table[V]) likely(q *cell[V], at uint32) *cell[V] {
	if c := raw.At[cell[V]](t.cells, at); c.head == q.head {
		return c
	}
	return raw.At[cell[V]](t.cells, at+stride[V]())
}

// probe returns the cell that has q's key, or else stores q and returns nil.
func (t *Table[V]) probe(q *cell[V], at uint32) *cell[V] {
	for ; ; at = after(at, stride[V](), t.cells) {
		switch c := raw.At[cell[V]](t.cells, at); {
		case c.tail == 0:
			if *c = *q; q.tail >= longKey {
				c.tail = longKey | uint64(len(t.keys))
				t.keys = appendField(t.keys, longKeyIn(t.queuedKeys, q.tail))
			}
			t.used++
			return nil
		case c.head != q.head:
		case q.tail < longKey && c.tail == q.tail,
			q.tail&c.tail >= longKey && string(longKeyIn(t.keys, c.tail)) == string(longKeyIn(t.queuedKeys, q.tail)):
			return c
		}
	}
}

func after(at, step uint32, cells []byte) uint32 {
	if at += step; int(at) == len(cells) {
		return 0
	}
	return at
}

func longKeyIn(keys []byte, tail uint64) []byte {
	key, _ := cut(keys[tail-longKey:])
	return key
}

// makeRoom sees to it that another queue of new keys fits, with a quarter of the cells to spare.
func (t *Table[V]) makeRoom() {
	// Until then, growing in long steps costs little memory and saves moving the cells often.
	const large = 32 << 20
	// With fewer repeats than one in so many, there are more keys than any table would hold.
	const hopeless = 200
	step := int(stride[V]())
	if len(t.keys) > len(t.keyMemory)*7/8 {
		t.empty()
	}
	if (t.used+queueSize)*step*4 <= len(t.cells)*3 {
		return
	}
	// The old cells and the new are both held for a moment, and long keys get a quarter of the budget.
	size := min(max(2*len(t.cells), min(4*len(t.cells), large)), t.budget*3/4-len(t.cells))
	if size < len(t.cells)*5/4 || size > large && t.added-t.used < t.added/hopeless {
		t.empty()
		return
	}
	t.grow(size / (2 * step))
}

func (t *Table[V]) grow(pairs int) {
	step := stride[V]()
	old, cells := t.cells, allocate(pairs*int(2*step))
	for from := uint32(0); int(from) < len(old); from += step {
		c := raw.At[cell[V]](old, from)
		if c.tail == 0 {
			continue
		}
		to := placeOf(hashCell(c.head, c.tail), cells, step)
		for raw.At[cell[V]](cells, to).tail != 0 {
			to = after(to, step, cells)
		}
		*raw.At[cell[V]](cells, to) = *c
	}
	t.cells = cells
	release(old)
}

// Flush drains all that the table holds.
func (t *Table[V]) Flush() {
	t.apply()
	t.empty()
}

// Release frees the table's memory. It cannot be used afterwards.
func (t *Table[V]) Release() {
	release(t.cells)
	release(t.keyMemory)
	t.cells, t.keys, t.keyMemory = nil, nil, nil
}

func (t *Table[V]) empty() {
	for at := uint32(0); int(at) < len(t.cells); at += stride[V]() {
		c := raw.At[cell[V]](t.cells, at)
		switch {
		case c.tail == 0:
			continue
		case c.tail >= longKey:
			t.drain(longKeyIn(t.keys, c.tail), c.value)
		default:
			binary.LittleEndian.PutUint64(t.inlineKey[:], c.head)
			binary.LittleEndian.PutUint64(t.inlineKey[8:], c.tail)
			t.drain(t.inlineKey[:inlineLength(c.tail)], c.value)
		}
		c.tail = 0
	}
	t.used, t.added, t.keys = 0, 0, t.keyMemory[:0]
}
