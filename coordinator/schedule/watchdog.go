package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

const (
	// maxSilence is how long a worker may send no heartbeat before it is lost.
	maxSilence = 20 * time.Second
	// maxTickGap is longer than the caller ever takes between ticks, unless its machine slept.
	maxTickGap = 3 * time.Second
)

// Tick runs the watchdog. The caller ticks several times a second.
func (s *Scheduler) Tick(now time.Time) []Action {
	if gap := now.Sub(s.lastTick); gap > maxTickGap {
		s.forgive(now, gap)
	}
	s.lastTick = now
	for _, a := range s.running {
		if a.verdict != nil || !a.watched() {
			continue
		}
		if verdict := s.judge(now, a); verdict != nil {
			s.kill(a, verdict)
		}
	}
	return s.step(now)
}

func (a *attempt) watched() bool { return !a.applied.IsZero() && !a.submitted }

// forgive stops the attempts' clocks for a time that nobody watched.
func (s *Scheduler) forgive(now time.Time, gap time.Duration) {
	for _, a := range s.running {
		for _, clock := range []*time.Time{&a.applied, &a.heard, &a.progressed} {
			if !clock.IsZero() {
				*clock = clock.Add(min(gap, now.Sub(*clock)))
			}
		}
	}
}

// Silent reports whether a worker has been quiet for long enough to ask whether it can be reached at all.
func (s *Scheduler) Silent(now time.Time) bool {
	return slices.ContainsFunc(s.running, func(a *attempt) bool { return a.watched() && now.Sub(a.heard) > maxSilence/4 })
}

// Excuse notes that the engine cannot be reached, so that no worker's silence is its own fault.
func (s *Scheduler) Excuse(now time.Time) {
	for _, a := range s.running {
		a.heard, a.progressed = now, now
	}
}

func (s *Scheduler) judge(now time.Time, a *attempt) *task.Failure {
	switch timeout, stall := s.config.Timeout, s.config.StallTimeout; {
	case now.Sub(a.heard) > maxSilence:
		return &task.Failure{Outcome: task.Lost, Message: fmt.Sprintf("the worker was silent for %v", maxSilence)}
	case stall > 0 && a.heard.Sub(a.progressed) > stall:
		message := fmt.Sprintf("the function made no progress for %v (stall_timeout)", stall)
		return &task.Failure{Outcome: task.TimedOut, Message: message, Suspects: a.progress.Suspects(message)}
	case timeout > 0 && now.Sub(a.applied) > timeout:
		verdict := &task.Failure{Outcome: task.TimedOut, Message: fmt.Sprintf("the attempt took longer than %v (timeout)", timeout)}
		if now.Sub(a.progressed) > timeout/2 {
			verdict.Suspects = a.progress.Suspects(verdict.Message)
		}
		return verdict
	}
	return nil
}
