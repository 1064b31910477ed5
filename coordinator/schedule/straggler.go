package schedule

import (
	"slices"
	"time"
)

// An attempt is a straggler when it has taken slowFactor times as long as its
// peers, and a fresh one would still finish first. Tasks that differ by a factor
// of two or three are normal, and under youngest a backup is not worth its cost.
const (
	slowFactor = 3
	youngest   = 6 * time.Second
	maxBackups = 2
	peerCount  = 31
)

// peers holds the times and sizes of the phase's latest committed attempts.
type peers struct {
	times      []time.Duration
	sizes      []int64
	medianTime time.Duration
	medianSize int64
}

func (p *peers) add(took time.Duration, bytes int64) {
	p.times = append(p.times[max(len(p.times)-peerCount+1, 0):], took)
	p.sizes = append(p.sizes[max(len(p.sizes)-peerCount+1, 0):], bytes)
	p.medianTime, p.medianSize = median(p.times), median(p.sizes)
}

func median[T time.Duration | int64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// expect is how long a task of this size should take. A small one is not expected to be quicker.
func (p *peers) expect(bytes int64) time.Duration {
	return time.Duration(float64(p.medianTime) * max(float64(bytes)/float64(max(p.medianSize, 1)), 1))
}

// straggler returns a task that deserves a backup attempt, or nil.
func (s *Scheduler) straggler(now time.Time) *taskState {
	if !s.config.Speculate || len(s.peers.times) == 0 {
		return nil
	}
	for _, a := range s.running {
		t := a.task
		if a.verdict != nil || a.applied.IsZero() || t.live > 1 || t.backups == maxBackups {
			continue
		}
		age, expected := now.Sub(a.applied), s.peers.expect(t.bytes)
		if age < max(slowFactor*expected, youngest) {
			continue
		}
		stuck := now.Sub(a.progressed) > max(expected, youngest/2)
		done := float64(a.progress.Bytes) / float64(max(t.bytes, 1))
		if stuck || float64(age)*(1-done) > 2*float64(expected)*done {
			return t
		}
	}
	return nil
}
