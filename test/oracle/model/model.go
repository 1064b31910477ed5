// Package model holds what the oracle and the functions under test must agree
// on: the fold, and when an attempt crashes. It imports nothing from this module.
package model

import (
	"bytes"
	"hash/fnv"
	"os"
	"strconv"
)

// Affine is the function x → Ax + B. Composing them is associative and does not
// commute, so a value that is lost, doubled or out of order changes the result.
type Affine struct{ A, B uint32 }

// Lift turns a value into an Affine.
func Lift(value []byte) Affine {
	hash := hashOf(value)
	return Affine{uint32(hash>>32) | 1, uint32(hash)}
}

// Then composes f and g.
func (f Affine) Then(g Affine) Affine { return Affine{g.A * f.A, g.A*f.B + g.B} }

// Text is f in a form whose length varies.
func (f Affine) Text() []byte {
	return strconv.AppendUint(append(strconv.AppendUint(nil, uint64(f.A), 10), ','), uint64(f.B), 10)
}

// Parse undoes Text.
func Parse(text []byte) Affine {
	first, second, _ := bytes.Cut(text, []byte(","))
	a, _ := strconv.ParseUint(string(first), 10, 32)
	b, _ := strconv.ParseUint(string(second), 10, 32)
	return Affine{uint32(a), uint32(b)}
}

func hashOf(data []byte) uint64 {
	hash := fnv.New64a()
	hash.Write(data)
	return hash.Sum64()
}

// Settings are a stage's variables, and this attempt's fate.
type Settings struct {
	Kind string
	// keyLength cuts keys short, which regroups them. It is 0 for whole keys.
	keyLength int
	// fuse counts the records down to a crash, and is negative if none is due.
	fuse int
	how  uint64
}

// Load reads the environment. With CRASHES set, a third of all first and second attempts crash.
func Load() *Settings {
	s := &Settings{Kind: os.Getenv("KIND"), fuse: -1}
	s.keyLength, _ = strconv.Atoi(os.Getenv("KEY_LENGTH"))
	seed, attempt := os.Getenv("CRASHES"), os.Getenv("MRCTL_ATTEMPT")
	if fate := hashOf([]byte(attempt+os.Getenv("MRCTL_TASK")+seed)) >> 8; seed != "" && fate%3 == 0 && (attempt == "1" || attempt == "2") {
		s.fuse, s.how = 1<<(fate>>8%18)-1, fate>>16%3
	}
	return s
}

// Key is the key that a map emits for key.
func (s *Settings) Key(key []byte) []byte { return Shorten(key, s.keyLength) }

// Shorten returns the first length bytes of key, or all if length is 0.
func Shorten(key []byte, length int) []byte {
	if length > 0 && length < len(key) {
		return key[:length]
	}
	return key
}

// Tick is called for each record.
func (s *Settings) Tick() {
	if s.fuse == 0 {
		s.End()
	}
	s.fuse--
}

// End crashes if this attempt is to, and has not yet.
func (s *Settings) End() {
	switch {
	case s.fuse < 0:
	case s.how == 0:
		os.Exit(3)
	case s.how == 1:
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		fallthrough
	default:
		panic("a planned crash")
	}
}
