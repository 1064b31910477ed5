// Package stream holds a local worker's output on its way to the coordinator.
// It imports only the standard library.
package stream

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

const (
	pipeSize = 1 << 20
	tailSize = 8 << 10
)

// Pipe carries stdout. Unlike io.Pipe it has a buffer, so a worker can end
// before its last words have been read.
type Pipe struct {
	mu       sync.Mutex
	changed  sync.Cond
	buffer   bytes.Buffer
	released bool
	closed   bool
}

// NewPipe returns an empty pipe.
func NewPipe() *Pipe {
	p := &Pipe{}
	p.changed.L = &p.mu
	return p
}

// Write waits while the buffer is full, unless the pipe has been released.
func (p *Pipe) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.buffer.Len() >= pipeSize && !p.released {
		p.changed.Wait()
	}
	p.changed.Broadcast()
	return p.buffer.Write(data)
}

func (p *Pipe) Read(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.buffer.Len() == 0 {
		if p.closed {
			return 0, io.EOF
		}
		p.changed.Wait()
	}
	p.changed.Broadcast()
	return p.buffer.Read(data)
}

// Release lets the rest of a dying worker's output in, with or without a reader.
func (p *Pipe) Release() { p.set(&p.released) }

// Close ends reading once the buffer is empty.
func (p *Pipe) Close() { p.set(&p.closed) }

func (p *Pipe) set(flag *bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*flag = true
	p.changed.Broadcast()
}

// Tail keeps the end of stderr. It is not for concurrent use.
type Tail struct{ kept []byte }

func (t *Tail) Write(data []byte) (int, error) {
	t.kept = append(t.kept, data...)
	if excess := len(t.kept) - tailSize; excess > 0 {
		t.kept = t.kept[:copy(t.kept, t.kept[excess:])]
	}
	return len(data), nil
}

func (t *Tail) String() string { return strings.TrimSpace(string(t.kept)) }
