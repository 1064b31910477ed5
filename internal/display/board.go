package display

import (
	"cmp"
	"slices"
	"time"

	"github.com/mrctl/mrctl/internal/history"
)

const (
	maxName = 80
	// minSample is the least time over which a rate means anything.
	minSample = 300 * time.Millisecond
)

// board holds what has happened since the last frame.
type board struct {
	frame
	// finished names the rows whose last state has been shown.
	finished map[string]bool
}

// frame is what a screen is to show next.
type frame struct {
	settled []entry
	live    []row
}

// entry is a row that has ended, or else a note.
type entry struct {
	row  *row
	note string
}

// row is a phase, or a download if it has no tasks.
type row struct {
	history.Progress
	name                  string
	began, updated, ended time.Time
	// base is the work that was done before began.
	base int64
}

func (b *board) note(text string) {
	b.settleDownloads("")
	b.settled = append(b.settled, entry{note: text})
}

func (b *board) set(name string, p history.Progress, now time.Time) {
	b.settleDownloads(name)
	at := slices.IndexFunc(b.live, func(r row) bool { return r.name == name })
	if at < 0 {
		fresh := row{Progress: p, name: name, began: now}
		// A finished phase starts again if one of its results turns out to be damaged.
		if b.finished[name] && fresh.complete() {
			return
		}
		fresh.base = fresh.worked()
		at, b.live = len(b.live), append(b.live, fresh)
	}
	b.live[at].Progress, b.live[at].updated = p, now
	if p.Tasks > 0 && b.live[at].complete() {
		b.settle(at, now)
	}
}

// settleDownloads ends the downloads that have caught up, but for the one
// named. A total grows as layers are found, so only other news marks the end.
func (b *board) settleDownloads(except string) {
	for at, r := range slices.Backward(b.live) {
		switch {
		case r.Tasks > 0 || r.name == except:
		case r.complete():
			b.settle(at, r.updated)
		case r.BytesDone == 0 && r.Bytes == 0:
			b.live = slices.Delete(b.live, at, at+1)
		}
	}
}

func (b *board) settle(at int, now time.Time) {
	r := b.live[at]
	r.ended = now
	b.live = slices.Delete(b.live, at, at+1)
	b.settled = append(b.settled, entry{row: &r})
	if b.finished == nil {
		b.finished = map[string]bool{}
	}
	b.finished[r.name] = true
}

// stop settles the rows that will never be complete.
func (b *board) stop(now time.Time) {
	b.settleDownloads("")
	for len(b.live) > 0 {
		b.settle(0, now)
	}
}

func (b *board) take() frame {
	f := frame{b.settled, slices.Clone(b.live)}
	b.settled = nil
	return f
}

func (r row) complete() bool {
	if r.Tasks > 0 {
		return r.Done >= r.Tasks
	}
	return r.Bytes > 0 && r.BytesDone >= r.Bytes
}

// extent measures the row in bytes, or in tasks if it has no bytes.
func (r row) extent() (done, reused, total int64) {
	if r.Bytes > 0 || r.Tasks == 0 {
		return r.BytesDone, r.BytesReused, r.Bytes
	}
	return int64(r.Done), int64(r.Reused), int64(r.Tasks)
}

// worked leaves out what was reused, which would inflate the rate.
func (r row) worked() int64 {
	done, reused, _ := r.extent()
	return done - reused - r.base
}

func (r row) percent() int64 {
	done, _, total := r.extent()
	switch {
	case r.complete():
		return 100
	case total <= 0:
		return 0
	}
	return min(99, max(0, int64(100*float64(done)/float64(total))))
}

// facts lists what there is to say beside the bar.
func (r row) facts(now time.Time) []string {
	var facts []string
	if r.Tasks > 0 {
		facts = append(facts, Count(r.Done)+"/"+Plural(r.Tasks, "task"))
	}
	if r.Bytes > 0 && !r.complete() {
		facts = append(facts, Bytes(min(r.BytesDone, r.Bytes))+"/"+Bytes(r.Bytes))
	} else if size := cmp.Or(r.Bytes, r.BytesDone); size > 0 {
		facts = append(facts, Bytes(size))
	}
	facts = append(facts, r.pace(cmp.Or(r.ended, now).Sub(r.began))...)
	if r.Running > 0 && r.ended.IsZero() {
		facts = append(facts, Count(r.Running)+" running")
	}
	if r.Retried > 0 {
		facts = append(facts, Count(r.Retried)+" retried")
	}
	if r.Reused > 0 {
		facts = append(facts, Count(r.Reused)+" reused")
	}
	return facts
}

// pace gives the rate, and the time left or taken.
func (r row) pace(elapsed time.Duration) []string {
	var facts []string
	var rate float64
	if elapsed >= minSample {
		rate = float64(r.worked()) / elapsed.Seconds()
	}
	if rate >= 1 && r.BytesDone > 0 {
		facts = append(facts, Bytes(int64(rate))+"/s")
	}
	done, _, total := r.extent()
	switch running := r.ended.IsZero(); {
	case running && rate > 0 && done < total:
		const year = 365 * 24 * 3600
		left := time.Duration(min(year, float64(total-done)/rate)+1) * time.Second
		facts = append(facts, Duration(left)+" left")
	case !running && !r.complete():
		facts = append(facts, "stopped")
	case !running && elapsed >= time.Millisecond:
		facts = append(facts, "in "+Duration(elapsed))
	}
	return facts
}
