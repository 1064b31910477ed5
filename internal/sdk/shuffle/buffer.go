package shuffle

import (
	"iter"
	"slices"
)

// Buffer holds records until it is full, and then hands them on sorted.
type Buffer struct {
	// arena holds each record as a key and a value, each preceded by its length.
	arena []byte
	// entries has one element per record, and spare is the sort's second array.
	entries, spare []entry
	budget         int
	partitioner    Partitioner
	drain          func(*Buffer)
	sorter         sorter
}

type entry struct {
	prefix uint64
	offset uint32
	// bucket is the partition at first, and then the sort's current digit.
	bucket uint32
}

const (
	entryCost = 2 * 16
	// firstArena spares a small task the cost of setting up a large buffer.
	firstArena = 256 << 10
)

// NewBuffer returns a buffer of about budget bytes. It calls drain to read its
// records whenever it is full, and in Flush. The zero Partitioner has one partition.
func NewBuffer(budget int, partitioner Partitioner, drain func(*Buffer)) *Buffer {
	return &Buffer{budget: budget, partitioner: partitioner, drain: drain}
}

// Add copies a record into the buffer.
func (b *Buffer) Add(key, value []byte) {
	size := len(key) + len(value) + 2*maxLengthSize + slack
	if cap(b.arena)-len(b.arena) < size || len(b.entries) == cap(b.entries) {
		b.makeRoom(size)
	}
	offset := len(b.arena)
	arena := appendField(b.arena, key)
	stored := arena[len(arena)-len(key):]
	b.arena = appendField(arena, value)
	e := entry{prefix: prefixOf(stored), offset: uint32(offset)}
	if b.partitioner.reducers > 1 {
		e.bucket = b.partitioner.of(stored)
	}
	b.entries = append(b.entries, e)
}

const maxLengthSize = 5

// makeRoom grows a small buffer, or drains a large one.
func (b *Buffer) makeRoom(size int) {
	if cap(b.arena) == 0 {
		b.resize(min(firstArena, b.budget/2), min(firstArena, b.budget/2)/entryCost)
	} else if used := len(b.arena) + len(b.entries)*entryCost; len(b.entries) > 0 && used < b.budget*3/4 {
		// The records so far show how to share the budget between bytes and entries.
		b.rebalance(float64(b.budget) / float64(used))
	} else {
		b.Flush()
	}
	if cap(b.arena)-len(b.arena) < size {
		b.Flush()
		b.arena = move(b.arena, max(size, cap(b.arena)))
	}
}

func (b *Buffer) rebalance(scale float64) {
	arena, entries := int(float64(len(b.arena))*scale), int(float64(len(b.entries))*scale)
	if len(b.arena)+len(b.entries)*entryCost > 4*firstArena {
		// Holding the old arrays and the new at once would break the budget.
		b.Flush()
	}
	b.resize(arena, entries)
}

func (b *Buffer) resize(arena, entries int) {
	b.arena, b.entries, b.spare = move(b.arena, arena+slack), move(b.entries, entries+1), move(b.spare[:0], entries+1)
}

// Release frees the buffer's memory.
func (b *Buffer) Release() {
	release(b.arena)
	release(b.entries)
	release(b.spare)
	b.arena, b.entries, b.spare = nil, nil, nil
}

// Flush drains the records that the buffer holds.
func (b *Buffer) Flush() {
	if len(b.entries) > 0 {
		b.drain(b)
	}
	b.arena, b.entries = b.arena[:0], b.entries[:0]
}

// Len is the number of records that the buffer holds.
func (b *Buffer) Len() int { return len(b.entries) }

// Sorted yields the keys and values of a buffer with one partition, in key
// order and then in the order they were added. It is for drain, once.
func (b *Buffer) Sorted() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for _, batch := range b.batches() {
			for _, e := range batch {
				key, rest := cut(b.arena[e.offset:])
				if value, _ := cut(rest); !yield(key, value) {
					return
				}
			}
		}
	}
}

// batchSize is how many records are fetched into the cache together.
const batchSize = 128

// batches sorts the buffer, and yields each partition's entries a few at a
// time, with their records in the cache. Ties between prefixes are settled
// here, so that each record costs one cache miss and not two.
func (b *Buffer) batches() iter.Seq2[int, []entry] {
	return func(yield func(partition int, batch []entry) bool) {
		s := &b.sorter
		s.arena = b.arena
		sorted, spare := b.spare[:len(b.entries)], b.entries
		start := uint32(0)
		for partition, end := range s.distribute(sorted, b.entries, max(b.partitioner.reducers, 1)) {
			rest := sorted[start:end]
			start = end
			s.sortPrefixes(rest, spare)
			for len(rest) > 0 {
				n := min(batchSize, len(rest))
				s.fetch(rest[:n])
				for n < len(rest) && isLong(rest[n].prefix) && rest[n].prefix == rest[n-1].prefix {
					n++
				}
				s.sortTies(rest[:n], spare, 0)
				for batch := range slices.Chunk(rest[:n], 2*batchSize) {
					if n > 2*batchSize {
						s.fetch(batch)
					}
					if !yield(partition, batch) {
						return
					}
				}
				rest = rest[n:]
			}
		}
	}
}
