package shuffle

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/mrctl/mrctl/internal/sdk/raw"
)

// sorter is a stable most-significant-digit radix sort of entries.
type sorter struct {
	// memory holds the stored records. spare and digits are as long as the longest list to sort.
	memory []byte
	spare  []entry
	digits []uint32
	// counts is a stack of bucket counters, one array for each level of the recursion.
	counts []uint32
	// offsets is for touch.
	offsets [3 * batchSize]uint32
}

const (
	// insertionLimit is the size up to which an insertion sort beats another radix pass.
	insertionLimit = 20
	maxDigitBits   = 12
	cacheLine      = 64
)

// sort orders entries, which hold their keys from depth on.
func (s *sorter) sort(entries []entry, depth int) {
	if len(entries) > insertionLimit {
		s.radix(entries)
	}
	if finish(entries) {
		s.sortTies(entries, depth)
	}
}

// finish is an insertion sort, in which no entry moves out of the small bucket
// in which radix left it. It reports whether any key is long.
func finish(entries []entry) (anyLong bool) {
	var longest uint64
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		longest = max(longest, e.tail)
		if !e.before(&entries[j-1]) {
			continue
		}
		for ; j > 0 && e.before(&entries[j-1]); j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
	return isLong(longest)
}

func (e entry) before(other *entry) bool {
	_, less := bits.Sub64(bits.ReverseBytes64(e.tail), bits.ReverseBytes64(other.tail), 0)
	_, less = bits.Sub64(bits.ReverseBytes64(e.head), bits.ReverseBytes64(other.head), less)
	return less != 0
}

// radix splits entries until each bucket is small or all alike.
func (s *sorter) radix(entries []entry) {
	d := chooseDigit(entries, maxDigitBits)
	if d.width == 0 {
		return
	}
	level := len(s.counts)
	s.counts = append(s.counts, make([]uint32, 1<<d.width)...)
	counts, digits, spare := s.counts[level:], s.digits[:len(entries)], s.spare[:len(entries)]
	for i := range entries {
		digits[i] = d.of(&entries[i])
		counts[digits[i]]++
	}
	copy(spare, entries)
	scatter(entries, spare, digits, counts)
	start := uint32(0)
	for _, end := range counts {
		if end-start > insertionLimit {
			s.radix(entries[start:end])
		}
		start = end
	}
	s.counts = s.counts[:level]
}

// scatter copies src to dst in the order of their digits. It takes each bucket's size in counts, and leaves its end there.
func scatter(dst, src []entry, digits, counts []uint32) {
	total := uint32(0)
	for bucket, count := range counts {
		counts[bucket] = total
		total += count
	}
	for i, digit := range digits[:len(src)] {
		at := counts[digit]
		dst[at], counts[digit] = src[i], at+1
	}
}

// digit gathers the varying bits of up to three bytes of a key. Text uses few
// of each byte's bits, so a pass covers three decimal digits and not one.
type digit struct {
	// start is where, in an entry, the word that holds those bytes starts.
	start, width int
	rotate       [3]int
	mask         [3]uint32
}

// chooseDigit returns a digit of width 0 if the entries are all alike.
func chooseDigit(entries []entry, maxWidth int) (d digit) {
	var head, tail uint64
	first := entries[0]
	for i := range entries {
		head, tail = head|(entries[i].head^first.head), tail|(entries[i].tail^first.tail)
	}
	d.start, maxWidth = bits.TrailingZeros64(head)/8, min(maxWidth, bits.Len(uint(len(entries)))+1)
	varying := d.word(&entry{head: head, tail: tail})
	var shifts, widths [3]int
	for i := 0; i < len(widths) && varying != 0 && d.width < maxWidth; i++ {
		top := bits.Len64(varying)
		byteStart := (top - 1) &^ 7
		widths[i] = min(top-byteStart, maxWidth-d.width)
		shifts[i] = top - widths[i]
		d.width += widths[i]
		varying &= 1<<byteStart - 1
	}
	below := d.width
	for i := range widths {
		below -= widths[i]
		d.rotate[i], d.mask[i] = below-shifts[i], (1<<widths[i]-1)<<below
	}
	return d
}

func (d *digit) word(e *entry) uint64 {
	return binary.BigEndian.Uint64((*[entrySize]byte)(raw.Bytes(e))[d.start&15:])
}

func (d *digit) of(e *entry) uint32 {
	word := d.word(e)
	return uint32(bits.RotateLeft64(word, d.rotate[0]))&d.mask[0] |
		uint32(bits.RotateLeft64(word, d.rotate[1]))&d.mask[1] |
		uint32(bits.RotateLeft64(word, d.rotate[2]))&d.mask[2]
}

// sortTies sorts each stretch of entries that hold the same start of longer keys.
func (s *sorter) sortTies(entries []entry, depth int) {
	for start, end := 0, 1; end < len(entries); start, end = end, end+1 {
		head, tail := entries[start].head, entries[start].tail
		for isLong(tail) && end < len(entries) && entries[end].head == head && entries[end].tail == tail {
			end++
		}
		if end-start == 1 {
			continue
		}
		tied, next := entries[start:end], depth+inlineBytes
		if !s.load(tied, next) && isLong(tied[0].tail) {
			next += inlineBytes + s.sharedLength(tied, next+inlineBytes)
			s.load(tied, next)
		}
		s.sort(tied, next)
		for i := range tied {
			tied[i].head, tied[i].tail = head, tail
		}
	}
}

// load makes entries hold their stored keys from depth on, and reports whether those differ.
func (s *sorter) load(entries []entry, depth int) bool {
	var varying uint64
	for batch := range slices.Chunk(entries, batchSize) {
		offsets := s.offsets[:0]
		for i := range batch {
			offsets = append(offsets, batch[i].offset(), batch[i].offset()+uint32(depth)+slack)
		}
		touch(s.memory, offsets)
		for i := range batch {
			e, rest := &batch[i], batch[i].storedKey(s.memory)[depth:]
			e.head, e.tail = inlineWithSlack(rest, len(rest))
			varying |= e.head ^ entries[0].head | (e.tail ^ entries[0].tail)
		}
	}
	return varying != 0
}

// sharedLength is how many bytes from depth on all keys have in common. It
// lets the sort step over the start of a URL at once. It looks at ever longer
// stretches, so that one short key spares it most of the long ones.
func (s *sorter) sharedLength(entries []entry, depth int) (total int) {
	for most := cacheLine; ; most *= 2 {
		shared := entries[0].storedKey(s.memory)[depth+total:]
		shared = shared[:min(len(shared), most)]
		for i := 1; i < len(entries) && len(shared) > 0; i++ {
			shared = commonStart(shared, entries[i].storedKey(s.memory)[depth+total:])
		}
		if total += len(shared); len(shared) < most {
			return total
		}
	}
}

func commonStart(a, b []byte) []byte {
	if bytes.HasPrefix(b, a) {
		return a
	}
	n := 0
	for n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}
