package shuffle

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/mrctl/mrctl/internal/sdk/raw"
)

// Buffer holds records until it is full, and then hands them on sorted.
type Buffer struct {
	// arena holds each record as a key and a value, each preceded by its length.
	arena   []byte
	records int
	// entries and spare are the sort's two arrays. They have room for one element per record.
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

// Add copies a record into the buffer. It only writes: reading back what was
// just written to a cold cache line would wait for that line.
func (b *Buffer) Add(key, value []byte) {
	size := len(key) + len(value) + 2*maxLengthSize + slack
	if cap(b.arena)-len(b.arena) < size || b.records == cap(b.entries) {
		b.makeRoom(size)
	}
	b.arena = putField(putField(b.arena, key), value)
	b.records++
}

const maxLengthSize = 5

// putField is appendField for a dst that has room and slack. It copies a short field as two words.
func putField(dst, field []byte) []byte {
	first, second, ok := raw.Peek16(field)
	if !ok || len(field) > 16 {
		return appendField(dst, field)
	}
	at := len(dst)
	out := dst[at : at+17]
	out[0] = byte(len(field))
	binary.LittleEndian.PutUint64(out[1:], first)
	binary.LittleEndian.PutUint64(out[9:], second)
	return dst[:at+1+len(field)]
}

// makeRoom grows a small buffer, or drains a large one.
func (b *Buffer) makeRoom(size int) {
	switch used := len(b.arena) + b.records*entryCost; {
	case cap(b.arena) == 0:
		b.resize(min(firstArena, b.budget/2), min(firstArena, b.budget/2)/entryCost)
	case b.records > 0 && used < b.budget*3/4:
		// The records so far show how to share the budget between bytes and entries.
		scale := float64(b.budget) / float64(used)
		arena, entries := int(float64(len(b.arena))*scale), int(float64(b.records)*scale)
		if used > 4*firstArena {
			// Holding the old arrays and the new at once would break the budget.
			b.Flush()
		}
		b.resize(arena, entries)
	default:
		b.Flush()
	}
	if cap(b.arena)-len(b.arena) < size {
		b.Flush()
		b.arena = move(b.arena, max(size, cap(b.arena)))
	}
}

func (b *Buffer) resize(arena, entries int) {
	b.arena, b.entries, b.spare = move(b.arena, arena+slack), move(b.entries, entries+1), move(b.spare, entries+1)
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
	if b.records > 0 {
		b.drain(b)
	}
	b.arena, b.records = b.arena[:0], 0
}

// Len is the number of records that the buffer holds.
func (b *Buffer) Len() int { return b.records }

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

// distribute fills entries in the order of their partitions, and returns where each partition ends.
func (b *Buffer) distribute(entries, spare []entry) []uint32 {
	if b.partitioner.reducers <= 1 {
		spare = entries
	}
	ends, rest := make([]uint32, max(b.partitioner.reducers, 1)), b.arena
	for i := range spare {
		key, after := cut(rest)
		e := entry{prefix: prefixOf(key), offset: uint32(len(b.arena) - len(rest))}
		if len(ends) > 1 {
			e.bucket = b.partitioner.of(key)
		}
		spare[i] = e
		ends[e.bucket]++
		_, rest = cut(after)
	}
	if len(ends) > 1 {
		scatter(entries, spare, ends)
	}
	return ends
}

// batchSize is how many records are fetched into the cache together.
const batchSize = 512

// batches sorts the buffer, and yields each partition's entries a few at a
// time, with their records in the cache. Ties between prefixes are settled
// here, so that each record costs one cache miss and not two.
func (b *Buffer) batches() iter.Seq2[int, []entry] {
	return func(yield func(partition int, batch []entry) bool) {
		s := &b.sorter
		s.arena, s.reach = b.arena, min(len(b.arena)/b.records-1, 2*cacheLine)
		sorted, spare := b.entries[:b.records], b.spare[:b.records]
		start := uint32(0)
		for partition, end := range b.distribute(sorted, spare) {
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
