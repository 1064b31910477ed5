package shuffle

import (
	"iter"
	"math/bits"

	"github.com/mrctl/mrctl/internal/sdk/raw"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Buffer holds records until it is full, and then hands them on sorted. Its
// memory fills from both ends, and pages that it never reaches cost nothing.
//
//	| entries -> | as many spare | digits | free | <- stored records | slack |
type Buffer struct {
	memory []byte
	// entries lies over the start of memory, and the stored records start at stored.
	entries []entry
	stored  int

	// longestShort is the length of the longest value that an entry can hold.
	width, longestShort int
	// storedFlag is storedBit, or 0 if values fill their word and only a long key is stored.
	storedFlag  uint64
	partitioner Partitioner
	drain       func(*Buffer)
	sorter      sorter
}

// entry is a whole record if its key and value are short, which spares it a
// cache miss after the sort. value then holds the bytes that a segment has for it.
// Any other record is stored, as two fields, and value is its offset, its reach and storedBit.
type entry struct{ head, tail, value uint64 }

const (
	entrySize = 3 * 8
	entryCost = 2*entrySize + 4
	// storedBit is never set in the length of a short value.
	storedBit = 0x80
	// farthestReach is how far into a stored record it pays to fetch.
	farthestReach = 2 * cacheLine
)

func (e *entry) offset() uint32 { return uint32(e.value >> 32) }
func (e *entry) reach() uint32  { return uint32(uint8(e.value >> 8)) }

func (e *entry) storedKey(memory []byte) []byte {
	key, _ := cut(memory[e.offset():])
	return key
}

// NewBuffer returns a buffer of budget bytes, for values of a width or, with 0,
// of any. It calls drain to read its records whenever it is full, and in Flush.
// The zero Partitioner has one partition.
func NewBuffer(budget, width int, partitioner Partitioner, drain func(*Buffer)) *Buffer {
	b := &Buffer{width: width, longestShort: 8, partitioner: partitioner, drain: drain}
	if width == 0 || width > b.longestShort {
		b.longestShort, b.storedFlag = 7, storedBit
	}
	b.allocate(budget)
	return b
}

func (b *Buffer) allocate(size int) {
	size = max(size, entryCost+slack)
	b.memory = allocate(size)
	b.entries, b.stored = raw.Slice[entry](b.memory, size/entrySize)[:0], size-slack
}

// Add copies a record into the buffer.
func (b *Buffer) Add(key, value []byte) {
	var head, tail, word uint64
	if raw.CanPeek16(key, task.MaxRecord) {
		head, tail = raw.Peek16(key)
		head, tail = trim(head, tail, len(key))
	} else {
		head, tail = inline(key)
	}
	if len(key) > inlineBytes || len(value) > b.longestShort {
		word = b.store(key, value)
	} else {
		if raw.CanPeek16(value, 8) {
			word, _ = raw.Peek16(value)
		} else {
			word, _ = inline(value)
		}
		if b.reserve(0); b.width == 0 {
			word = word<<8 | uint64(len(value))
		}
	}
	b.entries = append(b.entries, entry{head, tail, word})
}

// store returns the value of the record's entry.
func (b *Buffer) store(key, value []byte) uint64 {
	size := uvarintSize(len(key)) + len(key) + uvarintSize(len(value)) + len(value)
	b.reserve(size)
	b.stored -= size
	appendField(appendField(b.memory[b.stored:b.stored], key), value)
	return uint64(b.stored)<<32 | uint64(min(size-1, farthestReach))<<8 | storedBit
}

// reserve makes room for an entry and size bytes.
func (b *Buffer) reserve(size int) {
	if (len(b.entries)+1)*entryCost+size > b.stored {
		b.makeRoom(size)
	}
}

func (b *Buffer) makeRoom(size int) {
	if b.Flush(); entryCost+size > b.stored {
		b.Release()
		b.allocate(entryCost + size + slack)
	}
}

// Release frees the buffer's memory.
func (b *Buffer) Release() {
	release(b.memory)
	b.memory, b.entries = nil, nil
}

// Flush drains the records that the buffer holds.
func (b *Buffer) Flush() {
	if len(b.entries) > 0 {
		b.drain(b)
	}
	b.entries, b.stored = b.entries[:0], len(b.memory)-slack
}

// Len is the number of records that the buffer holds.
func (b *Buffer) Len() int { return len(b.entries) }

func (b *Buffer) isStored(e *entry) bool { return isLong(e.tail) || e.value&b.storedFlag != 0 }

// key has slack.
func (b *Buffer) key(e *entry) []byte {
	if isLong(e.tail) {
		return e.storedKey(b.memory)
	}
	return raw.Bytes(e)[:inlineLength(e.tail)]
}

// encoded returns a record's value as a segment has it.
func (b *Buffer) encoded(e *entry) []byte {
	if b.isStored(e) {
		_, rest := cut(b.memory[e.offset():])
		value, after := cut(rest)
		if b.width > 0 {
			return value
		}
		return rest[:len(rest)-len(after)]
	}
	return raw.Bytes(&e.value)[:b.shortSize(e)]
}

func (b *Buffer) shortSize(e *entry) int {
	if b.width > 0 {
		return b.width
	}
	return 1 + int(uint8(e.value))
}

// Sorted yields the keys and values of a buffer with one partition, in key
// order and then in the order they were added. It is for drain, once.
func (b *Buffer) Sorted() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for _, batch := range b.batches() {
			for i := range batch {
				if value, _ := CutValue(b.encoded(&batch[i]), b.width); !yield(b.key(&batch[i]), value) {
					return
				}
			}
		}
	}
}

// distribute moves the entries to sorted, in buckets by partition and then by
// the first bits in which their keys differ. It returns where each bucket ends.
func (b *Buffer) distribute(sorted []entry) (ends []uint32, bucketBits int) {
	p, digits := &b.partitioner, b.sorter.digits
	partitions := max(p.reducers, 1)
	d := chooseDigit(b.entries, maxDigitBits-bits.Len(uint(partitions-1)))
	ends = make([]uint32, partitions<<d.width)
	for i := range b.entries {
		e, partition := &b.entries[i], uint32(0)
		switch {
		case partitions == 1:
		case p.byInlineHash && !isLong(e.tail):
			partition = p.ofHash(hashInline(e.head, e.tail))
		default:
			partition = p.of(b.key(e))
		}
		digits[i] = partition<<(d.width&31) | d.of(e)
		ends[digits[i]]++
	}
	scatter(sorted, b.entries, digits, ends)
	return ends, d.width
}

// batchSize is how many records are fetched into the cache together.
const batchSize = 256

// batches sorts the buffer a bucket at a time, and yields each bucket's
// entries while they are in the cache, a few at a time and with their records fetched.
func (b *Buffer) batches() iter.Seq2[int, []entry] {
	return func(yield func(partition int, batch []entry) bool) {
		n, s := len(b.entries), &b.sorter
		sorted := b.entries[n : 2*n]
		s.memory, s.spare, s.digits = b.memory, b.entries, raw.Slice[uint32](b.memory[2*n*entrySize:], n)
		ends, bucketBits := b.distribute(sorted)
		start := uint32(0)
		for bucket, end := range ends {
			rest := sorted[start:end]
			start = end
			s.sort(rest, 0)
			for len(rest) > 0 {
				batch := rest[:min(batchSize, len(rest))]
				rest = rest[len(batch):]
				if b.fetch(batch); !yield(bucket>>bucketBits, batch) {
					return
				}
			}
		}
	}
}

func (b *Buffer) fetch(batch []entry) {
	if b.stored == len(b.memory)-slack {
		return
	}
	offsets := b.sorter.offsets[:0]
	for i := range batch {
		if e := &batch[i]; b.isStored(e) {
			offsets = append(offsets, e.offset(), e.offset()+e.reach()/2, e.offset()+e.reach())
		}
	}
	touch(b.memory, offsets)
}
