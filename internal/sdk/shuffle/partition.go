package shuffle

import (
	"bytes"
	"math/bits"
	"sort"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/zeebo/xxh3"
)

// Partitioner chooses a key's reducer. The choice is part of the stored
// format: it must be the same in every process and on every machine.
type Partitioner struct {
	reducers   int
	group      func(key []byte) []byte
	byRange    bool
	boundaries [][]byte
	prefixes   []uint64
}

// NewPartitioner returns the partitioner of spec. group, if not nil, returns
// the start of a key that decides, for a secondary sort.
func NewPartitioner(spec *task.Spec, group func(key []byte) []byte) Partitioner {
	p := Partitioner{reducers: spec.Reducers, group: group, byRange: spec.Range}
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
		partition, _ := bits.Mul64(xxh3.Hash(key), uint64(p.reducers))
		return uint32(partition)
	}
	prefix := prefixOf(key)
	below := countBelow(p.prefixes, prefix)
	if below < len(p.prefixes) && p.prefixes[below] == prefix {
		return uint32(p.search(key))
	}
	return uint32(below)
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
