package shuffle

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sort"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/zeebo/xxh3"
)

// Partitioner chooses a key's reducer. The choice must be the same in every
// process and on every machine.
type Partitioner struct {
	reducers int
	// byInlineHash is true if a short key goes by hashInline, and not by of.
	byInlineHash bool
	group        func(key []byte) []byte
	byRange      bool
	boundaries   [][]byte
	prefixes     []uint64
}

// NewPartitioner returns the partitioner of spec. group, if not nil, returns
// the start of a key that decides, for a secondary sort.
func NewPartitioner(spec *task.Spec, group func(key []byte) []byte) Partitioner {
	p := Partitioner{reducers: spec.Reducers, group: group, byRange: spec.Range, byInlineHash: !spec.Range && group == nil}
	for _, boundary := range spec.Boundaries {
		key := append(make([]byte, 0, len(boundary)+slack), boundary...)
		p.boundaries, p.prefixes = append(p.boundaries, key), append(p.prefixes, prefixOf(key))
	}
	return p
}

// of needs slack in key.
func (p *Partitioner) of(key []byte) uint32 {
	if p.group != nil {
		key = p.group(key)
	}
	if !p.byRange {
		return p.ofHash(xxh3.Hash(key))
	}
	prefix := prefixOf(key)
	below := countBelow(p.prefixes, prefix)
	if below < len(p.prefixes) && p.prefixes[below] == prefix {
		return uint32(p.search(key))
	}
	return uint32(below)
}

// ofHash takes the lower half. A Table goes by the upper one, and a later job may give it one reducer's keys.
func (p *Partitioner) ofHash(hash uint64) uint32 {
	return uint32(uint64(uint32(hash)) * uint64(p.reducers) >> 32)
}

// prefixOf orders keys by their first 8 bytes. It needs as much capacity in key.
func prefixOf(key []byte) uint64 {
	head, _ := trim(binary.LittleEndian.Uint64(key[:8]), 0, len(key))
	return bits.ReverseBytes64(head)
}

func (p *Partitioner) search(key []byte) int {
	return sort.Search(len(p.boundaries), func(i int) bool { return bytes.Compare(p.boundaries[i], key) > 0 })
}

// countBelow is a binary search with no branch on the data, which would be mispredicted half the time.
func countBelow(sorted []uint64, x uint64) int {
	base := 0
	for n := len(sorted); n > 0; n /= 2 {
		_, less := bits.Sub64(sorted[base+n/2], x, 0)
		base += (n - n/2) & -int(less)
	}
	return base
}
