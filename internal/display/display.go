// Package display writes all that mrctl shows in a terminal: progress, the
// closing summary, plans, past runs and logs. Whatever can come from a function
// or a file name passes through Clean. It imports only history and the task
// vocabulary from this module.
package display

import (
	"os"
	"strings"
	"sync"
	"time"

	"github.com/vbauerster/cupwriter"

	"github.com/mrctl/mrctl/internal/history"
)

const redrawInterval = 200 * time.Millisecond

// Display shows a run's progress. Its methods are safe for concurrent use, and
// only Close waits for the terminal, so a paused one does not hold up the job.
type Display struct {
	mu    sync.Mutex
	board board
	// wake asks for a frame before the next tick.
	wake             chan struct{}
	closing, stopped chan struct{}
	closeOnce        sync.Once
	quiet            bool
}

// screen is where frames go.
type screen interface {
	// show writes lines that stay, and below them rows that are still changing.
	show(f frame, now time.Time)
}

// New starts a display: bars on a terminal, occasional lines elsewhere, and
// only warnings if quiet. Write nothing else to stderr until Close.
func New(stderr *os.File, quiet bool) *Display {
	if out := cupwriter.New(stderr, false); out.IsTerminal() && os.Getenv("TERM") != "dumb" {
		return start(&terminal{out: out, size: out.GetTermSize, color: os.Getenv("NO_COLOR") == ""}, quiet)
	}
	return start(&plainLog{out: stderr}, quiet)
}

func start(to screen, quiet bool) *Display {
	d := &Display{quiet: quiet, wake: make(chan struct{}, 1), closing: make(chan struct{}), stopped: make(chan struct{})}
	go d.draw(to)
	return d
}

// Note shows a line above the bars.
func (d *Display) Note(text string) {
	if !d.quiet {
		d.Warn(text)
	}
}

// Warn is Note for what even a quiet display must show.
func (d *Display) Warn(text string) {
	d.update(func(b *board) { b.note(strings.TrimRight(Clean(text), "\n")) })
}

// Progress updates a phase's bar. The phase has ended when all its tasks are done.
func (d *Display) Progress(p history.Progress) {
	if p.Tasks == 0 || d.quiet {
		return
	}
	name := history.Phase{Stage: p.Stage, Kind: p.Kind}.Name()
	d.update(func(b *board) { b.set(Line(name, maxName), p, time.Now()) })
}

// Pulling updates the bar of an image's download. The total may grow, and is 0 while unknown.
func (d *Display) Pulling(image string, done, total int64) {
	if d.quiet {
		return
	}
	d.update(func(b *board) {
		b.set("pull "+Line(image, maxName), history.Progress{Bytes: total, BytesDone: done}, time.Now())
	})
}

// Close shows what is left to show and gives the terminal back. It may be called again.
func (d *Display) Close() {
	d.closeOnce.Do(func() { close(d.closing) })
	<-d.stopped
}

func (d *Display) update(change func(*board)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.board)
	if len(d.board.settled) > 0 {
		select {
		case d.wake <- struct{}{}:
		default:
		}
	}
}

// draw is the one goroutine that writes to the screen.
func (d *Display) draw(to screen) {
	defer close(d.stopped)
	ticker := time.NewTicker(redrawInterval)
	defer ticker.Stop()
	for last := false; !last; {
		select {
		case <-ticker.C:
		case <-d.wake:
		case <-d.closing:
			last = true
		}
		d.mu.Lock()
		now := time.Now()
		if last {
			d.board.stop(now)
		}
		f := d.board.take()
		d.mu.Unlock()
		to.show(f, now)
	}
}
