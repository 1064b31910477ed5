package task

import "sync/atomic"

// Gauge is how far a function has come. It lies in memory that the worker
// shares, so it costs one store per record and outlives a crash.
type Gauge struct {
	// Position is the record that the function is on, or 0 between records.
	Position Position
	// Group is the process group of a command that has its own, which the worker must end too.
	Group  atomic.Int32
	bytes  atomic.Int64
	ticks  atomic.Uint64
	keyLen int
	key    [64]byte
}

// Advance notes a sign of life, and that some more bytes of input are done.
func (g *Gauge) Advance(bytes int64) {
	g.bytes.Add(bytes)
	g.ticks.Add(1)
}

// SetKey notes the start of the key that a reducer is on.
func (g *Gauge) SetKey(key []byte) { g.keyLen = copy(g.key[:], key) }

// Read returns the gauge's reading. It trusts nothing in it.
func (g *Gauge) Read() Progress {
	return Progress{
		Position: g.Position,
		Key:      Text(g.key[:min(uint(g.keyLen), uint(len(g.key)))]),
		Bytes:    g.bytes.Load(),
		Ticks:    g.ticks.Load(),
	}
}

// Progress is one reading of a Gauge. An attempt stalls while it stays the same.
type Progress struct {
	Position Position `json:"position,omitempty"`
	Key      Text     `json:"key,omitempty"`
	Bytes    int64    `json:"bytes,omitempty"`
	Ticks    uint64   `json:"ticks,omitempty"`
}

// Suspects blames the record that the function was on, if any.
func (p Progress) Suspects(reason string) []Suspect {
	if p.Position == 0 {
		return nil
	}
	return []Suspect{{Position: p.Position, Key: p.Key, Reason: reason}}
}
