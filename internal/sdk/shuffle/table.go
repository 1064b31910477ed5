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
// the index is small, the cells are dense and in the order first seen, which
// keeps common keys together, and records wait in a queue so that their misses overlap.
type Table[V any] struct {
	// queue holds the waiting records, hashes their hashes, and found their likely cells.
	queue  [queueSize]cell[V]
	hashes [queueSize]uint64
	found  [queueSize]uint32
	queued int
	// queuedKeys holds the long keys of the queue, and keys those of the cells.
	queuedKeys, keys []byte

	// index is open-addressed. A slot is 0, or a cell's number under a tag from its hash.
	index []uint32
	// shift turns a hash into a place in index.
	shift uint
	// cells[0] is unused, and matches no key.
	cells []cell[V]

	budget    int
	combine   func(a, b V) V
	drain     func(key []byte, value V)
	gauge     *task.Gauge
	sink      uint64
	keyBuffer [16]byte
}

// cell is a key and its value. A key of up to 15 bytes fills head and tail,
// with its length plus one in the top byte. For a longer key, head is its hash,
// and tail is longKey plus its offset.
type cell[V any] struct {
	head, tail uint64
	value      V
}

const (
	queueSize   = 256
	inlineBytes = 15
	longKey     = 1 << 63
	firstCells  = 16 * queueSize
	numberBits  = 23
	numberMask  = 1<<numberBits - 1
	// slotsPerCell is the most that the index takes for a cell.
	slotsPerCell = 4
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
	t.cells = allocate[cell[V]](min(firstCells, t.mostCells()))[:1]
	t.reindex(firstCells)
	return t
}

// mostCells leaves a quarter of the budget for long keys.
func (t *Table[V]) mostCells() int {
	size := len(raw.Bytes(&t.queue[0])) + 4*slotsPerCell
	return min(max(t.budget*3/4/size, 2*queueSize), numberMask)
}

// Add copies a record into the table.
func (t *Table[V]) Add(key []byte, value V) {
	head, tail, ok := raw.Peek16(key)
	if !ok || len(key) > inlineBytes {
		t.addSlowly(key, value)
		return
	}
	mask, at := &inlineMasks[len(key)], uint8(t.queued)
	head, tail = head&mask[0], tail&mask[1]|uint64(len(key)+1)<<56
	q := &t.queue[at]
	q.head, q.tail, q.value, t.hashes[at] = head, tail, value, hashInline(head, tail)
	if t.queued++; t.queued == queueSize {
		t.apply()
	}
}

func (t *Table[V]) addSlowly(key []byte, value V) {
	c := cell[V]{value: value}
	if len(key) <= inlineBytes {
		var padded [16]byte
		copy(padded[:], key)
		padded[inlineBytes] = byte(len(key) + 1)
		c.head, c.tail = binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
	} else {
		c.tail = longKey | uint64(len(t.queuedKeys))
		t.queuedKeys = appendField(t.queuedKeys, key)
		c.head = xxh3.Hash(t.queuedKeys[len(t.queuedKeys)-len(key):])
	}
	t.queue[t.queued], t.hashes[t.queued] = c, hashCell(c.head, c.tail)
	if t.queued++; t.queued == queueSize || len(t.queuedKeys) > blockSize {
		t.apply()
	}
}

func hashInline(head, tail uint64) uint64 {
	high, low := bits.Mul64(head^0xA0761D6478BD642F, tail^0xE7037ED1A0B428DB)
	return (high ^ low) * goldenRatio
}

func hashCell(head, tail uint64) uint64 {
	if tail >= longKey {
		return head
	}
	return hashInline(head, tail)
}

// tagOf takes other bits of the hash than the place in the index does.
func tagOf(hash uint64) uint32 { return uint32(hash) &^ numberMask }

// apply moves the queue into the cells.
func (t *Table[V]) apply() {
	// The values are those of earlier records, so the current one is not to blame if combine fails.
	position := t.gauge.Position
	t.gauge.Position = 0
	found := t.found[:t.queued]
	lookUp(found, t.hashes[:], t.index, t.shift)
	cells, combine, sink := t.cells[:cap(t.cells)], t.combine, t.sink
	for _, number := range found {
		// A cell may span two cache lines, and the next one starts where it ends.
		sink += cells[number].head + cells[number+1].head
	}
	t.sink = sink
	for i, number := range found {
		q, c := &t.queue[uint8(i)], &cells[number]
		if c.head != q.head || c.tail != q.tail || q.tail >= longKey {
			if c = t.probe(q, t.hashes[i]); c == nil {
				continue
			}
		}
		c.value = combine(c.value, q.value)
	}
	t.queued, t.queuedKeys = 0, t.queuedKeys[:0]
	t.makeRoom()
	t.gauge.Position = position
}

// lookUp finds the first cell with each hash's tag, or 0. The first loop has no
// branch on what it loads, so that all its misses are under way at once.
func lookUp(found []uint32, hashes []uint64, index []uint32, shift uint) {
	hashes = hashes[:len(found)]
	for i, hash := range hashes {
		found[i] = index[hash>>(shift&63)]
	}
	for i, slot := range found {
		for at := hashes[i] >> (shift & 63); slot^tagOf(hashes[i]) > numberMask && slot != 0; {
			at = (at + 1) & uint64(len(index)-1)
			slot = index[at]
		}
		found[i] = slot & numberMask
	}
}

// probe returns the cell that has q's key, or else stores q and returns nil.
func (t *Table[V]) probe(q *cell[V], hash uint64) *cell[V] {
	at := hash >> (t.shift & 63)
	for ; t.index[at] != 0; at = (at + 1) & uint64(len(t.index)-1) {
		if t.index[at]^tagOf(hash) > numberMask {
			continue
		}
		c := &t.cells[t.index[at]&numberMask]
		if c.head != q.head {
			continue
		}
		if q.tail < longKey && c.tail == q.tail ||
			q.tail&c.tail >= longKey && string(longKeyIn(t.keys, c.tail)) == string(longKeyIn(t.queuedKeys, q.tail)) {
			return c
		}
	}
	c := *q
	if q.tail >= longKey {
		c.tail = longKey | uint64(len(t.keys))
		t.keys = appendField(t.keys, longKeyIn(t.queuedKeys, q.tail))
	}
	t.index[at] = tagOf(hash) | uint32(len(t.cells))
	t.cells = append(t.cells, c)
	return nil
}

func longKeyIn(keys []byte, tail uint64) []byte {
	key, _ := cut(keys[tail-longKey:])
	return key
}

// makeRoom sees to it that another queue of new keys fits.
func (t *Table[V]) makeRoom() {
	full := len(t.cells)+queueSize >= cap(t.cells)
	if full && cap(t.cells) < t.mostCells() {
		// Pages that are never touched take no memory, so the cells move only once.
		t.cells = move(t.cells, t.mostCells())
	} else if full || len(t.keys) > t.budget/4 {
		t.empty()
	}
	if 2*(len(t.cells)+queueSize) > len(t.index) {
		t.reindex(2 * len(t.index))
	}
}

func (t *Table[V]) reindex(slots int) {
	release(t.index)
	index, shift := allocate[uint32](slots), uint(64-bits.TrailingZeros(uint(slots)))
	for number := 1; number < len(t.cells); number++ {
		hash := hashCell(t.cells[number].head, t.cells[number].tail)
		at := hash >> shift
		for index[at] != 0 {
			at = (at + 1) & uint64(slots-1)
		}
		index[at] = tagOf(hash) | uint32(number)
	}
	t.index, t.shift = index, shift
}

// Flush drains all that the table holds.
func (t *Table[V]) Flush() {
	t.apply()
	t.empty()
}

// Release frees the table's memory. It cannot be used afterwards.
func (t *Table[V]) Release() {
	release(t.index)
	release(t.cells)
	t.index, t.cells = nil, nil
}

func (t *Table[V]) empty() {
	for i := 1; i < len(t.cells); i++ {
		if c := &t.cells[i]; c.tail >= longKey {
			t.drain(longKeyIn(t.keys, c.tail), c.value)
		} else {
			binary.LittleEndian.PutUint64(t.keyBuffer[:], c.head)
			binary.LittleEndian.PutUint64(t.keyBuffer[8:], c.tail)
			t.drain(t.keyBuffer[:c.tail>>56-1], c.value)
		}
	}
	clear(t.index)
	t.cells, t.keys = t.cells[:1], t.keys[:0]
}
