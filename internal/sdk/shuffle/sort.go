package shuffle

import "math/bits"

// sorter is a stable most-significant-digit radix sort of entries.
type sorter struct {
	arena []byte
	// reach is how far into a record fetch goes: to the end of an average one, or three cache lines.
	reach int
	// counts is a stack of bucket counters, one array for each level of the recursion.
	counts []uint32
	// sink keeps fetch's loads from being optimised away.
	sink byte
}

const (
	// insertionLimit is the size up to which an insertion sort beats another radix pass.
	insertionLimit = 20
	maxDigitBits   = 12
	cacheLine      = 64
)

// fetch touches the records of entries. The loads do not depend on each other, so their misses overlap.
func (s *sorter) fetch(entries []entry) {
	for depth := 0; depth < s.reach; depth += cacheLine {
		s.touch(entries, depth)
	}
	s.touch(entries, s.reach)
}

// touch is kept short, as the processor overlaps only the misses that fit in its window of instructions.
func (s *sorter) touch(entries []entry, depth int) {
	arena, sink := s.arena[depth:], s.sink
	for i := range entries {
		if at := int(entries[i].offset); at < len(arena) {
			sink += arena[at]
		}
	}
	s.sink = sink
}

// scatter copies src to dst in the order of their buckets. It takes each bucket's size in counts, and leaves its end there.
func scatter(dst, src []entry, counts []uint32) {
	total := uint32(0)
	for bucket, count := range counts {
		counts[bucket] = total
		total += count
	}
	for _, e := range src {
		dst[counts[e.bucket]] = e
		counts[e.bucket]++
	}
}

// sortPrefixes sorts entries by prefix. spare is at least as long.
func (s *sorter) sortPrefixes(entries, spare []entry) {
	if len(entries) > insertionLimit {
		s.radix(entries, spare[:len(entries)])
	}
	// No entry moves out of the small bucket in which radix left it.
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		if entries[j-1].prefix <= e.prefix {
			continue
		}
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}

// radix splits entries until each bucket is small or all alike.
func (s *sorter) radix(entries, spare []entry) {
	var varying uint64
	first := entries[0].prefix
	for i := range entries {
		varying |= entries[i].prefix ^ first
	}
	if varying == 0 {
		return
	}
	d, width := chooseDigit(varying, min(bits.Len(uint(len(entries)))+1, maxDigitBits))
	level := len(s.counts)
	s.counts = append(s.counts, make([]uint32, 1<<width)...)
	counts := s.counts[level:]
	for i, e := range entries {
		e.bucket = d.of(e.prefix)
		counts[e.bucket]++
		spare[i] = e
	}
	scatter(entries, spare, counts)
	start := uint32(0)
	for _, end := range counts {
		if end-start > insertionLimit {
			s.radix(entries[start:end], spare[:end-start])
		}
		start = end
	}
	s.counts = s.counts[:level]
}

// digit gathers the varying bits of up to three bytes of a prefix. Text uses
// few of each byte's bits, so a pass covers three decimal digits and not one.
type digit struct {
	rotate [3]int
	mask   [3]uint32
}

func chooseDigit(varying uint64, maxWidth int) (d digit, width int) {
	var shifts, widths [3]int
	for i := 0; i < len(widths) && varying != 0 && width < maxWidth; i++ {
		top := bits.Len64(varying)
		byteStart := (top - 1) &^ 7
		widths[i] = min(top-byteStart, maxWidth-width)
		shifts[i] = top - widths[i]
		width += widths[i]
		varying &= 1<<byteStart - 1
	}
	below := width
	for i := range widths {
		below -= widths[i]
		d.rotate[i], d.mask[i] = below-shifts[i], (1<<widths[i]-1)<<below
	}
	return d, width
}

func (d *digit) of(prefix uint64) uint32 {
	return uint32(bits.RotateLeft64(prefix, d.rotate[0]))&d.mask[0] |
		uint32(bits.RotateLeft64(prefix, d.rotate[1]))&d.mask[1] |
		uint32(bits.RotateLeft64(prefix, d.rotate[2]))&d.mask[2]
}

// sortTies finishes the sort of entries whose prefixes, taken depth bytes into their keys, are in order.
func (s *sorter) sortTies(entries, spare []entry, depth int) {
	for start, end := 0, 1; end < len(entries); start, end = end, end+1 {
		prefix := entries[start].prefix
		if entries[end].prefix != prefix || !isLong(prefix) {
			continue
		}
		for end < len(entries) && entries[end].prefix == prefix {
			end++
		}
		tied, next := entries[start:end], depth+prefixBytes
		if !s.loadPrefixes(tied, next) && isLong(tied[0].prefix) {
			next += prefixBytes + s.sharedLength(tied, next+prefixBytes)
			s.loadPrefixes(tied, next)
		}
		s.sortPrefixes(tied, spare)
		s.sortTies(tied, spare, next)
	}
}

func (s *sorter) key(e entry) []byte {
	key, _ := cut(s.arena[e.offset:])
	return key
}

// loadPrefixes takes new prefixes depth bytes into the keys, and reports whether they differ.
func (s *sorter) loadPrefixes(entries []entry, depth int) bool {
	first, varying := prefixOf(s.key(entries[0])[depth:]), uint64(0)
	for i := range entries {
		entries[i].prefix = prefixOf(s.key(entries[i])[depth:])
		varying |= entries[i].prefix ^ first
	}
	return varying != 0
}

// sharedLength is how many bytes from depth on all keys have in common. It
// lets the sort step over the start of a URL at once.
func (s *sorter) sharedLength(entries []entry, depth int) int {
	shared := s.key(entries[0])[depth:]
	for _, e := range entries[1:] {
		key := s.key(e)[depth:]
		if len(key) >= len(shared) && string(key[:len(shared)]) == string(shared) {
			continue
		}
		n := 0
		for n < len(key) && key[n] == shared[n] {
			n++
		}
		if shared = shared[:n]; n == 0 {
			break
		}
	}
	return len(shared)
}
