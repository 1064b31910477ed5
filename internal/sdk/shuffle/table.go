package shuffle

import (
	"encoding/binary"
	"math/bits"

	"github.com/mrctl/mrctl/internal/sdk/raw"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/zeebo/xxh3"
)

// Table combines the values of equal keys before they are sorted. V must hold
// no pointers. Cache misses dominate its cost, so short keys sit in the slots,
// and records wait in a queue until all their slots can be fetched at once.
type Table[V any] struct {
	queue  [queueSize]queued[V]
	queued int
	// queuedKeys holds the long keys of the queue, and keys those of the slots.
	queuedKeys, keys []byte

	slots []slot[V]
	// shift turns a hash into a slot's index.
	shift        uint
	used, budget int
	combine      func(a, b V) V
	drain        func(key []byte, value V)
	sink         uint64
	keyBuffer    [16]byte
	gauge        *task.Gauge
}

// slot is empty if tail is 0. A key of up to 15 bytes fills head and tail, with
// its length plus one in the top byte. For a longer key, head is its hash, and
// tail is longKey plus its offset.
type slot[V any] struct {
	head, tail uint64
	value      V
}

type queued[V any] struct {
	slot[V]
	hash uint64
}

const (
	queueSize   = 256
	inlineBytes = 15
	longKey     = 1 << 63
	firstSlots  = 4 * queueSize
)

// inlineMasks[n] keeps the first n bytes of head and tail.
var inlineMasks = func() (masks [inlineBytes + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// NewTable returns a table of at most about budget bytes. It passes all its
// keys to drain when it is full, and in Flush.
func NewTable[V any](budget int, combine func(a, b V) V, gauge *task.Gauge, drain func(key []byte, value V)) *Table[V] {
	t := &Table[V]{budget: budget, combine: combine, gauge: gauge, drain: drain}
	t.resize(firstSlots)
	return t
}

// Add copies a record into the table.
func (t *Table[V]) Add(key []byte, value V) {
	head, tail, ok := raw.Peek16(key)
	if !ok || len(key) > inlineBytes {
		t.addSlowly(key, value)
		return
	}
	mask := &inlineMasks[len(key)]
	head, tail = head&mask[0], tail&mask[1]|uint64(len(key)+1)<<56
	q := &t.queue[t.queued%queueSize]
	q.head, q.tail, q.hash, q.value = head, tail, hashInline(head, tail), value
	if t.queued++; t.queued == queueSize {
		t.apply()
	}
}

func (t *Table[V]) addSlowly(key []byte, value V) {
	s := slot[V]{value: value}
	if len(key) <= inlineBytes {
		var padded [16]byte
		copy(padded[:], key)
		padded[inlineBytes] = byte(len(key) + 1)
		s.head, s.tail = binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
	} else {
		s.tail = longKey | uint64(len(t.queuedKeys))
		t.queuedKeys = appendField(t.queuedKeys, key)
		s.head = xxh3.Hash(t.queuedKeys[len(t.queuedKeys)-len(key):])
	}
	t.queue[t.queued] = queued[V]{s, s.hash()}
	if t.queued++; t.queued == queueSize || len(t.queuedKeys) > blockSize {
		t.apply()
	}
}

func hashInline(head, tail uint64) uint64 {
	high, low := bits.Mul64(head^0xA0761D6478BD642F, tail^0xE7037ED1A0B428DB)
	return (high ^ low) * goldenRatio
}

func (s *slot[V]) hash() uint64 {
	if s.tail >= longKey {
		return s.head
	}
	return hashInline(s.head, s.tail)
}

// apply moves the queue into the slots.
func (t *Table[V]) apply() {
	// The values are those of earlier records, so the current one is not to blame if combine fails.
	position := t.gauge.Position
	t.gauge.Position = 0
	queue, slots, shift, combine := t.queue[:t.queued], t.slots, t.shift&63, t.combine
	last := uint64(len(slots) - 1)
	var sink uint64
	for i := range queue {
		at := queue[i].hash >> shift
		// The next slot's start is on the line of this one's value, and of the first collision.
		sink += slots[at].head + slots[(at+1)&last].head
	}
	t.sink += sink
	for i := range queue {
		q := &queue[i]
		s := &slots[q.hash>>shift]
		if s.head != q.head || s.tail != q.tail || q.tail >= longKey {
			if s = t.probe(q); s == nil {
				continue
			}
		}
		s.value = combine(s.value, q.value)
	}
	t.queued, t.queuedKeys = 0, t.queuedKeys[:0]
	if 2*t.used > len(slots) || len(t.keys) > t.budget/4 {
		t.makeRoom()
	}
	t.gauge.Position = position
}

// probe returns the slot that has q's key, or else stores q and returns nil.
func (t *Table[V]) probe(q *queued[V]) *slot[V] {
	for at := q.hash >> (t.shift & 63); ; at = (at + 1) & uint64(len(t.slots)-1) {
		s := &t.slots[at]
		switch {
		case s.tail == 0:
			*s = q.slot
			if q.tail >= longKey {
				s.tail = longKey | uint64(len(t.keys))
				t.keys = appendField(t.keys, longKeyIn(t.queuedKeys, q.tail))
			}
			t.used++
			return nil
		case s.head != q.head:
		case q.tail < longKey:
			if s.tail == q.tail {
				return s
			}
		case s.tail >= longKey && string(longKeyIn(t.keys, s.tail)) == string(longKeyIn(t.queuedKeys, q.tail)):
			return s
		}
	}
}

func longKeyIn(keys []byte, tail uint64) []byte {
	key, _ := cut(keys[tail-longKey:])
	return key
}

func (t *Table[V]) makeRoom() {
	size := len(raw.SliceBytes(t.slots))
	switch {
	case len(t.keys) > t.budget/4 || 2*size > t.budget/2:
		t.empty()
	case 4*size > t.budget/2:
		t.resize(2 * len(t.slots))
	default:
		t.resize(4 * len(t.slots))
	}
}

func (t *Table[V]) resize(n int) {
	old := t.slots
	t.slots, t.shift = allocate[slot[V]](n), uint(64-bits.TrailingZeros(uint(n)))
	for i := range old {
		if old[i].tail == 0 {
			continue
		}
		at := old[i].hash() >> t.shift
		for t.slots[at].tail != 0 {
			at = (at + 1) & uint64(n-1)
		}
		t.slots[at] = old[i]
	}
	release(old)
}

// Flush drains all that the table holds.
func (t *Table[V]) Flush() {
	t.apply()
	t.empty()
}

func (t *Table[V]) empty() {
	for i := range t.slots {
		s := &t.slots[i]
		if s.tail >= longKey {
			t.drain(longKeyIn(t.keys, s.tail), s.value)
		} else if s.tail != 0 {
			binary.LittleEndian.PutUint64(t.keyBuffer[:], s.head)
			binary.LittleEndian.PutUint64(t.keyBuffer[8:], s.tail)
			t.drain(t.keyBuffer[:s.tail>>56-1], s.value)
		}
		s.tail = 0
	}
	t.used, t.keys = 0, t.keys[:0]
}
