package shuffle

import (
	"bytes"
	"math/bits"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// merger yields the groups of several runs in key order, and for equal keys in
// the order of the runs. It is a tree of losers over the runs' current keys.
type merger struct {
	cursors []cursor
	// tree[0] is the winner; tree[i] lost the match between the subtrees 2i and 2i+1.
	tree []head
	// first holds the first group. It is nil at the end, and after an error.
	first   *cursor
	options Options
	decoder func() (*zstd.Decoder, error)
	err     error
}

// head stands for a cursor's key: its inline pair, as big-endian words.
type head struct{ high, low, cursor uint64 }

// exhausted is above the low word of every key.
const exhausted = ^uint64(0)

func newMerger(runs []run, options Options) *merger {
	n := len(runs)
	m := &merger{cursors: make([]cursor, n), tree: make([]head, max(n, 1)), options: options}
	m.decoder = sync.OnceValues(func() (*zstd.Decoder, error) { return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) })
	winners := make([]head, 2*n)
	for i, r := range runs {
		m.cursors[i].run, m.cursors[i].cached = r, r.start
		if err := m.cursors[i].open(); err != nil {
			m.err = r.blame(err)
			return m
		}
		winners[n+i] = m.step(uint64(i))
	}
	for i := n - 1; i > 0; i-- {
		winners[i], m.tree[i] = winners[2*i], winners[2*i+1]
		if m.before(m.tree[i], winners[i]) == 1 {
			winners[i], m.tree[i] = m.tree[i], winners[i]
		}
	}
	if n > 0 {
		m.crown(winners[1])
	}
	return m
}

// step moves a cursor to its next group.
func (m *merger) step(index uint64) head {
	c := &m.cursors[index]
	if len(c.rest) == 0 && !m.refill(c) {
		return head{exhausted, exhausted, index}
	}
	key, rest := cut(c.rest)
	c.key = key
	c.values, c.rest = cut(rest)
	first, second := inlineWithSlack(key, len(key))
	return head{bits.ReverseBytes64(first), bits.ReverseBytes64(second), index}
}

// uncacheStep leaves short runs in the cache, for a job that runs again.
const uncacheStep = 8 << 20

func (m *merger) refill(c *cursor) bool {
	if c.start == c.end || m.err != nil {
		return false
	}
	n, err := c.readBlock(m.decoder)
	if err != nil {
		m.err = c.blame(err)
		return false
	}
	if c.origin == noOrigin {
		n = 0
	} else if m.options.OnDisk && c.start-c.cached >= uncacheStep {
		uncache(c.file, c.cached, c.start)
		c.cached = c.start
	}
	m.options.Progress(n)
	return true
}

// before returns 1 if a goes before b, and else 0.
func (m *merger) before(a, b head) uint64 {
	if (a.high^b.high)|(a.low^b.low)|uint64(byte(a.low)^goesOn) == 0 {
		return m.beforeLong(a.cursor, b.cursor)
	}
	return borrow(a, b)
}

func borrow(a, b head) uint64 {
	_, less := bits.Sub64(a.cursor, b.cursor, 0)
	_, less = bits.Sub64(a.low, b.low, less)
	_, less = bits.Sub64(a.high, b.high, less)
	return less
}

func (m *merger) beforeLong(a, b uint64) uint64 {
	_, less := bits.Sub64(a, b, 0)
	return uint64(2*bytes.Compare(m.cursors[a].key, m.cursors[b].key)-int(less)) >> 63
}

func (m *merger) crown(winner head) {
	m.tree[0], m.first = winner, &m.cursors[winner.cursor]
	if winner.low == exhausted || m.err != nil {
		m.first = nil
	}
}

// advance drops the first group.
func (m *merger) advance() {
	tree := m.tree
	winner := m.step(tree[0].cursor)
	for i := (uint64(len(tree)) + winner.cursor) / 2; i > 0; i /= 2 {
		// The swap is arithmetic, as a branch on it would be mispredicted half the time.
		rival := tree[i]
		swap := -borrow(rival, winner)
		high, low, index := rival.high^winner.high, rival.low^winner.low, rival.cursor^winner.cursor
		if high|low|uint64(byte(rival.low)^goesOn) == 0 {
			swap = -m.beforeLong(rival.cursor, winner.cursor)
		}
		high, low, index = high&swap, low&swap, index&swap
		tree[i] = head{rival.high ^ high, rival.low ^ low, rival.cursor ^ index}
		winner = head{winner.high ^ high, winner.low ^ low, winner.cursor ^ index}
	}
	m.crown(winner)
}

func (m *merger) close() {
	for i := range m.cursors {
		if file := m.cursors[i].file; file != nil {
			file.Close()
		}
	}
}
