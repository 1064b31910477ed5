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
	queued uint
	// keyStarts holds where a waiting record's key is in queuedKeys, if it is long.
	keyStarts [queueSize]uint32
	// queuedKeys holds the long keys of the queue, and keys those of the cells.
	queuedKeys, keys []byte
	// keyMemory lies under keys, unless a huge key made them outgrow it.
	keyMemory []byte

	// cells is open-addressed, with a cell every stride bytes. A search starts at the first of a pair.
	cells []byte
	// used counts the cells that are not free, and added the records in them.
	used, added int
	// applying stays true after a panic, and then fails Flush at the latest.
	applying bool

	budget  int
	combine func(a, b V) V
	drain   func(key []byte, value V)
	gauge   *task.Gauge
	// inlineKey is the key that drain is given.
	inlineKey [16]byte
}

// cell is a key and its value. A short key is inline. For a longer one, head is
// its hash, and tail is longKey plus its offset, or waitingLong in the queue. In a free cell, tail is 0.
type cell[V any] struct {
	head, tail uint64
	value      V
}

const (
	// queueSize lets the cells of a whole queue stay in the first-level cache, and a byte index it.
	queueSize   = 256
	longKey     = 1 << 63
	waitingLong = goesOn << 56
	firstCells  = 8 * queueSize
)

// WidestValue bounds the size of V, so that the smallest table fits in any budget.
const WidestValue = 2 << 10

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
	if !raw.CanPeek16(key, inlineBytes) {
		t.addSlowly(key, value)
		return
	}
	head, tail := raw.Peek16(key)
	head, tail = trim(head, tail, len(key))
	i := t.queued % queueSize
	q := &t.queue[i]
	q.head, q.tail, q.value, t.queued = head, tail, value, i+1
	t.places[i] = placeOf(hashInline(head, tail), t.cells, stride[V]())
	if i == queueSize-1 {
		t.apply()
	}
}

func (t *Table[V]) addSlowly(key []byte, value V) {
	c := cell[V]{value: value}
	if len(key) <= inlineBytes {
		c.head, c.tail = inline(key)
	} else {
		t.keyStarts[t.queued], t.queuedKeys = uint32(len(t.queuedKeys)), appendField(t.queuedKeys, key)
		c.head, c.tail = xxh3.Hash(t.queuedKeys[len(t.queuedKeys)-len(key):]), waitingLong
	}
	t.queue[t.queued], t.places[t.queued] = c, placeOf(hashInline(c.head, c.tail), t.cells, stride[V]())
	if t.queued++; t.queued == queueSize || len(t.queuedKeys) > blockSize {
		t.apply()
	}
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
	if t.applying {
		panic("Combine panicked and the function recovered, so values that it had emitted are lost")
	}
	t.applying = true
	t.fetchPairs()
	var space [queueSize]uint8
	strays := space[:t.combineLikely(&space)]
	t.fetchStrays(strays)
	for _, i := range strays {
		t.probe(i)
	}
	t.added, t.queued, t.queuedKeys = t.added+int(t.queued), 0, t.queuedKeys[:0]
	t.makeRoom()
	t.applying, t.gauge.Position = false, position
}

func (t *Table[V]) fetchPairs() {
	places, step := t.places[:t.queued], stride[V]()
	if raw.SizeOf[cell[V]]() < cacheLine/2 {
		// The processor waits less for a store than for a load, and the stride's last byte lies beyond such a cell.
		for spare, i := t.cells[step-1:], 0; i < len(places); i++ {
			spare[places[i]] = 0
		}
		return
	}
	if touch(t.cells, places); 2*step > cacheLine {
		touch(t.cells[cacheLine:], places)
	}
}

// combineLikely combines each waiting record whose key is short and in its pair,
// and lists the others. No key's records are parted, so they keep their order.
func (t *Table[V]) combineLikely(strays *[queueSize]uint8) (n int) {
	for i := range min(t.queued, queueSize) {
		q := &t.queue[i]
		if c := t.likely(q, t.places[i]); c.head == q.head && c.tail == q.tail {
			c.value = t.combine(c.value, q.value)
		} else {
			strays[uint8(n)] = uint8(i)
			n++
		}
	}
	return n
}

// fetchStrays touches what each stray's search will most likely read next: a long key, or the next pair.
func (t *Table[V]) fetchStrays(strays []uint8) {
	var pairSpace [queueSize]uint32
	var keySpace [2 * queueSize]uint32
	pairs, keys, step := pairSpace[:0], keySpace[:0], stride[V]()
	for _, i := range strays {
		q, at := &t.queue[i], t.places[i]
		switch c := t.likely(q, at); {
		case c.head == q.head && c.tail >= longKey:
			start := int(c.tail - longKey)
			keys = append(keys, uint32(start), uint32(min(start+cacheLine, len(t.keys)-1)))
		case c.tail != 0:
			pairs = append(pairs, after(at+step, step, t.cells))
		}
	}
	touch(t.cells, pairs)
	touch(t.keys, keys)
}

// likely returns the one cell of a pair that may have q's key.
func (t *Table[V]) likely(q *cell[V], at uint32) *cell[V] {
	if c := raw.At[cell[V]](t.cells, at); c.head == q.head {
		return c
	}
	return raw.At[cell[V]](t.cells, at+stride[V]())
}

// probe combines a waiting record with the cell that has its key, or else stores it.
// No cell keeps waitingLong, so equal tails are those of short keys.
func (t *Table[V]) probe(i uint8) {
	q := &t.queue[i]
	var long []byte
	if q.tail == waitingLong {
		long, _ = cut(t.queuedKeys[t.keyStarts[i]:])
	}
	for at := t.places[i]; ; at = after(at, stride[V](), t.cells) {
		switch c := raw.At[cell[V]](t.cells, at); {
		case c.tail == 0:
			if *c = *q; long != nil {
				c.tail = longKey | uint64(len(t.keys))
				t.keys = appendField(t.keys, long)
			}
			t.used++
			return
		case c.head != q.head:
		case c.tail == q.tail, long != nil && c.tail >= longKey && string(longKeyIn(t.keys, c.tail)) == string(long):
			c.value = t.combine(c.value, q.value)
			return
		}
	}
}

func hashCell(head, tail uint64) uint64 {
	if tail >= longKey {
		tail = waitingLong
	}
	return hashInline(head, tail)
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
	// Up to small, a table is kept sparse: a key that is not first in its pair costs a mispredicted branch.
	const small, sparse = 4 << 20, 16
	// Up to large, growing in long steps costs little memory and saves moving the cells often.
	const large = 64 << 20
	// With fewer repeats than one in so many, there are more keys than any table would hold, and it stays within futile.
	const hopeless, futile = 200, 32 << 20
	if len(t.keys) > len(t.keyMemory)*7/8 {
		t.empty()
	}
	step, now := int(stride[V]()), len(t.cells)
	// The old cells and the new are both held for a moment, and long keys get a quarter of the budget.
	next := min(max(2*now, min(4*now, large)), t.budget*3/4-now)
	if t.added-t.used < t.added/hopeless {
		next = min(next, futile)
	}
	mayGrow, full := next >= now*5/4, (t.used+queueSize)*step*4 > now*3
	switch {
	case mayGrow && (full || next <= small && t.used*step*sparse > now):
		t.grow(next / (2 * step))
	case full:
		t.empty()
	}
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
