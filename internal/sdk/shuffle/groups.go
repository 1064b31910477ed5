package shuffle

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// Groups is a reducer's input: its keys in order, and each key's values as a stream.
type Groups struct {
	merger *merger
	group  func(key []byte) []byte
	// key lies in shortKey or longKey.
	key, longKey []byte
	shortKey     [slack]byte
	head         head
	// inKey is true until the key's values are used up. taken is true if the
	// merger's current group has been handed out.
	inKey, taken bool
}

// Merging says how a reducer merges its segments.
type Merging struct {
	Options
	Partition int
	// Budget bounds the bytes of buffers. Scratch is a folder for merge passes.
	Budget  int
	Scratch string
	// Group, if not nil, returns the start that the keys of one group share. No group's start may begin another's.
	Group func(key []byte) []byte
}

// maxFanIn bounds the number of open files.
const maxFanIn = 200

// Merge opens segments as one sorted stream, in which equal keys keep the order of the segments.
func Merge(segments []Segment, how Merging) (*Groups, error) {
	runs, err := listRuns(segments, how.Partition, how.Progress)
	for pass := 0; err == nil && how.fanIn(runs) < len(runs); pass++ {
		runs, err = how.mergePass(runs, pass)
	}
	if err != nil {
		return nil, err
	}
	return &Groups{merger: newMerger(runs, how.Options), group: how.Group}, nil
}

// fanIn is how many runs from the start of runs can be open at once.
func (how *Merging) fanIn(runs []run) int {
	memory := 0
	for n, r := range runs {
		memory += r.largestBlock
		if how.Compress {
			memory += r.largestBlock
		}
		if n == maxFanIn || n >= 2 && memory > how.Budget {
			return n
		}
	}
	return len(runs)
}

// mergePass merges neighbouring runs, and stops as soon as what is left can be open at once.
func (how *Merging) mergePass(runs []run, pass int) ([]run, error) {
	var merged []run
	for len(runs) > 1 {
		if total := len(merged) + len(runs); total <= maxFanIn && how.fanIn(append(merged, runs...)) == total {
			break
		}
		n := how.fanIn(runs)
		one, err := how.mergeRuns(runs[:n], filepath.Join(how.Scratch, fmt.Sprintf("merge-%d-%d", pass, len(merged))))
		if err != nil {
			return nil, err
		}
		merged, runs = append(merged, one), runs[n:]
	}
	return append(merged, runs...), nil
}

func (how *Merging) mergeRuns(runs []run, path string) (run, error) {
	m := newMerger(runs, how.Options)
	defer m.close()
	out := blockWriter{Options: how.Options}
	out.beginRun(&segment{path: path})
	for c := m.first; c != nil && out.err == nil; c = m.first {
		out.beginGroup(c.key)
		out.pending = append(out.pending, c.values...)
		out.endFullBlock()
		m.advance()
	}
	out.endRun()
	err := cmp.Or(m.err, out.err)
	for _, r := range runs {
		if r.origin == noOrigin {
			err = cmp.Or(err, os.Remove(r.path))
		}
	}
	return out.run, err
}

// NextKey moves to the next key, past any values that were not read. The key is valid until the next call.
func (g *Groups) NextKey() ([]byte, bool) {
	for g.inKey {
		g.NextValues()
	}
	c := g.merger.first
	if c == nil {
		return nil, false
	}
	key := c.key
	if g.group != nil {
		key = g.group(key)
	}
	if len(key) <= len(g.shortKey) {
		// This reaches into the key's slack, and is quicker than a call to copy.
		g.shortKey = [slack]byte(key[:slack])
		g.key = g.shortKey[:len(key)]
	} else {
		g.longKey = append(g.longKey[:0], key...)
		g.key = g.longKey
	}
	g.head, g.inKey = g.merger.tree[0], true
	return g.key, true
}

// NextValues returns some more of the key's values, for CutValue, or nil after
// the last. They are valid until the next call.
func (g *Groups) NextValues() []byte {
	if !g.inKey {
		return nil
	}
	m := g.merger
	if !g.taken {
		g.taken = true
		return m.first.values
	}
	m.advance()
	if c := m.first; c != nil && g.continues(m.tree[0], c) {
		return c.values
	}
	g.inKey, g.taken = false, false
	return nil
}

func (g *Groups) continues(h head, c *cursor) bool {
	if g.group != nil {
		return bytes.HasPrefix(c.key, g.key)
	}
	return h.high == g.head.high && h.low == g.head.low && (byte(h.low) != goesOn || bytes.Equal(c.key, g.key))
}

// Err says why the stream ended early. What was read before is then incomplete.
func (g *Groups) Err() error { return g.merger.err }

// Close closes the files.
func (g *Groups) Close() { g.merger.close() }
