package schedule

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// retries is a task's history of failure.
type retries struct {
	// failures counts against MaxAttempts. faults and deferrals were not the function's.
	failures, faults, deferrals int
	damages, backups            int
	// suspects are the records that the last streak attempts failed on. Those
	// failures count only if the records turn out to be innocent.
	suspects []task.Suspect
	streak   int
	// skip is sorted. skipped also counts the records that an attempt set aside by itself.
	skip    []task.Suspect
	skipped int
}

// The bounds on what does not use up MaxAttempts. With the pauses below, an
// engine has about five minutes to come back, and a service at least an hour.
const (
	maxFaults    = 20
	maxDeferrals = 80
	maxDamages   = 10
)

// backOff doubles from first with each time, up to longest.
func backOff(times int, first, longest time.Duration) time.Duration {
	return min(first<<min(times-1, 20), longest)
}

func (s *Scheduler) countSkipped(t *taskState, n int) {
	s.skipped += n - t.skipped
	t.skipped = n
}

// retry decides what follows a failed attempt.
func (s *Scheduler) retry(now time.Time, a *attempt, failure *task.Failure) {
	t, pause, limit := a.task, time.Duration(0), NoLimit
	switch {
	case failure.Permanent:
		s.end(Finish{Failure: failure, Cause: a.id})
		return
	case len(failure.Damaged) > 0:
		s.redo(failure.Damaged, Finish{Failure: failure, Cause: a.id, Limit: FaultLimit})
		return
	case failure.RetryAfter > 0:
		if t.deferrals++; t.deferrals > maxDeferrals {
			limit = FaultLimit
		}
		pause = max(failure.RetryAfter, backOff(t.deferrals, 10*time.Millisecond, time.Minute))
	case failure.Outcome == task.Lost:
		if t.faults++; t.faults > maxFaults {
			limit = FaultLimit
		}
		pause = backOff(t.faults, 25*time.Millisecond, 30*time.Second)
	default:
		limit = s.blame(a, failure)
		pause = backOff(max(t.failures, 1), 50*time.Millisecond, 2*time.Second)
	}
	if limit != NoLimit {
		s.end(Finish{Failure: failure, Cause: a.id, Limit: limit})
		return
	}
	s.tally.Retried++
	if t.live == 0 {
		t.status, t.notBefore = scheduling, now.Add(pause)
		heap.Push(&s.paused, t)
	}
}

// blame charges a failure of the function to its records, if they may be set aside, or else to the task.
func (s *Scheduler) blame(a *attempt, failure *task.Failure) Limit {
	t := a.task
	mayGrow := failure.Outcome == task.OutOfMemory && a.memory < s.config.MaxMemory
	if mayGrow {
		t.memory = max(t.memory, min(2*a.memory, s.config.MaxMemory))
	}
	var repeated, fresh []task.Suspect
	for _, suspect := range failure.Suspects {
		if holds(t.suspects, suspect) {
			repeated = append(repeated, suspect)
		} else if !holds(t.skip, suspect) {
			fresh = append(fresh, suspect)
		}
	}
	if len(repeated) == 0 {
		t.failures, t.streak = t.failures+t.streak, 0
	}
	left := s.config.SkipBudget - s.skipped
	switch {
	case len(failure.Suspects) == 0 || left == 0:
		t.failures, t.streak, t.suspects = t.failures+t.streak+1, 0, nil
	case len(repeated) > left && !mayGrow:
		return SkipLimit
	case len(repeated) == 0 || mayGrow:
		t.suspects, t.streak = sorted(repeated, fresh), t.streak+1
	default:
		t.skip, t.suspects, t.streak = sorted(t.skip, repeated), sorted(fresh), 0
		s.countSkipped(t, len(t.skip))
		s.supersede(func(other *attempt) bool { return other.task == t })
	}
	if t.failures >= s.config.MaxAttempts {
		return AttemptLimit
	}
	return NoLimit
}

func byPosition(a, b task.Suspect) int { return cmp.Compare(a.Position, b.Position) }

func sorted(lists ...[]task.Suspect) []task.Suspect {
	all := slices.Concat(lists...)
	slices.SortFunc(all, byPosition)
	return slices.CompactFunc(all, func(a, b task.Suspect) bool { return a.Position == b.Position })
}

func holds(sorted []task.Suspect, suspect task.Suspect) bool {
	_, found := slices.BinarySearchFunc(sorted, suspect, byPosition)
	return found
}

// Damaged runs maps again whose results were found damaged while partitioning.
func (s *Scheduler) Damaged(now time.Time, maps []int) []Action {
	if s.phase == partitioning {
		s.redo(maps, Finish{Failure: &task.Failure{Outcome: task.Lost, Message: "stored results keep being damaged: check the disk"}})
	}
	return s.step(now)
}

// redo goes back to the map phase. No reducer may go on, since a map need not be deterministic.
func (s *Scheduler) redo(maps []int, hopeless Finish) {
	for _, index := range maps {
		if index < 0 || index >= len(s.maps) || s.maps[index].damages == maxDamages {
			s.end(hopeless)
			return
		}
	}
	for _, index := range maps {
		s.maps[index].status = scheduling
		s.maps[index].damages++
		s.emit(Reset{index})
	}
	for _, a := range s.running {
		s.kill(a, &task.Failure{Outcome: task.Superseded})
	}
	s.begin(mapping, task.Map, s.maps, nil)
}
