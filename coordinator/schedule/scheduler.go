// Package schedule decides what runs when. It is a pure state machine: events
// and the time go in, and actions come out. It has no goroutine, clock or I/O,
// and its cost follows the number of tasks. It imports only task from this module.
package schedule

import (
	"container/heap"
	"slices"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Config is a stage's limits.
type Config struct {
	Reducers int
	// Slots bounds the attempts at once, and Capacity the sum of their memory.
	Slots             int
	Capacity          int64
	Memory, MaxMemory int64
	// Timeout and StallTimeout are 0 for none.
	Timeout, StallTimeout time.Duration
	MaxAttempts           int
	// SkipBudget is how many records the stage may set aside.
	SkipBudget int
	Speculate  bool
}

// Work describes a task before its phase starts.
type Work struct {
	Bytes int64
	// Done is true if it has a stored result, which set Skipped records aside.
	Done    bool
	Skipped int
}

type phase int

const (
	mapping phase = iota
	partitioning
	reducing
	// ending waits for the last attempts, and done follows it.
	ending
	done
)

type status int

const (
	scheduling status = iota
	inProgress
	committed
)

// taskState is what is known of one task.
type taskState struct {
	id     TaskID
	status status
	bytes  int64
	memory int64
	// attempts counts all that were started, and live those that run and are still wanted.
	attempts, live int
	notBefore      time.Time
	retries
}

// attempt is a worker that has been asked for and has not ended.
type attempt struct {
	id     AttemptID
	task   *taskState
	memory int64
	// applied is zero until the worker asks for its task.
	applied, heard, progressed time.Time
	progress                   task.Progress
	submitted                  bool
	// verdict is set when the scheduler kills it, and overrules what it reports.
	verdict *task.Failure
}

// Scheduler runs one stage through its phases. Each method returns the actions
// that its event calls for.
type Scheduler struct {
	config        Config
	phase         phase
	maps, reduces []taskState
	// queue holds the tasks that may start now, and paused those that wait for notBefore.
	queue   []*taskState
	paused  pauses
	running []*attempt
	// memory is the sum of the running attempts' limits.
	memory   int64
	skipped  int
	tally    Tally
	peers    peers
	lastTick time.Time
	finish   Finish
	actions  []Action
}

// Tally counts the tasks of the current phase.
type Tally struct {
	Kind                                  task.Kind
	Tasks, Done, Running, Retried, Reused int
	Bytes, BytesDone, BytesReused         int64
}

// New returns the scheduler of a stage with these maps, and its first actions.
func New(now time.Time, config Config, maps []Work) (*Scheduler, []Action) {
	s := &Scheduler{config: config, lastTick: now, maps: make([]taskState, len(maps)), reduces: make([]taskState, config.Reducers)}
	s.begin(mapping, task.Map, s.maps, maps)
	return s, s.step(now)
}

// begin starts a phase. With work nil, the tasks keep their state.
func (s *Scheduler) begin(p phase, kind task.Kind, tasks []taskState, work []Work) {
	s.phase, s.tally, s.peers, s.queue, s.paused = p, Tally{Kind: kind, Tasks: len(tasks)}, peers{}, nil, nil
	for i := range tasks {
		t := &tasks[i]
		if work != nil {
			t.id, t.bytes, t.status, t.memory = TaskID{kind, i}, work[i].Bytes, scheduling, max(t.memory, s.config.Memory)
			if work[i].Done {
				t.status = committed
			}
			// A reducer's input may have changed, and with it the places of its bad keys.
			t.skip, t.suspects = nil, nil
			s.countSkipped(t, work[i].Skipped)
		}
		s.tally.Bytes += t.bytes
		if t.status != committed {
			s.queue = append(s.queue, t)
			continue
		}
		s.tally.Done++
		s.tally.BytesDone += t.bytes
		if t.attempts == 0 {
			s.tally.Reused++
			s.tally.BytesReused += t.bytes
		}
	}
}

// Partitioned starts the reducers that are not done.
func (s *Scheduler) Partitioned(now time.Time, reducers []Work) []Action {
	if s.phase == partitioning {
		s.begin(reducing, task.Reduce, s.reduces, reducers)
	}
	return s.step(now)
}

// Applied notes that a worker has asked for its task. Its timeouts run from then.
func (s *Scheduler) Applied(now time.Time, id AttemptID) {
	if a := s.find(id); a != nil && a.applied.IsZero() {
		a.applied, a.heard, a.progressed = now, now, now
	}
}

// Heard notes a heartbeat.
func (s *Scheduler) Heard(now time.Time, id AttemptID, progress task.Progress) {
	if a := s.find(id); a != nil {
		if a.heard = now; progress != a.progress {
			a.progress, a.progressed = progress, now
		}
	}
}

// Submitted notes that a worker has done its part. The watchdog leaves the attempt alone from then, as storing its result may take long.
func (s *Scheduler) Submitted(id AttemptID) {
	if a := s.find(id); a != nil {
		a.submitted = true
	}
}

// Ended takes an attempt's report: failure is nil if it succeeded, having set skipped records aside in all.
func (s *Scheduler) Ended(now time.Time, id AttemptID, failure *task.Failure, skipped int) []Action {
	a := s.find(id)
	if a == nil {
		return nil
	}
	s.running = slices.DeleteFunc(s.running, func(other *attempt) bool { return other == a })
	s.memory -= a.memory
	if a.verdict == nil {
		a.task.live--
	} else if failure == nil || failure.Outcome != task.OutOfMemory || a.verdict.Outcome == task.Superseded {
		failure = a.verdict
	}
	s.emit(Settle{id, failure})
	switch {
	case failure == nil:
		s.commit(now, a, skipped)
	case failure.Outcome != task.Superseded && a.task.status == inProgress && s.phase < ending:
		s.retry(now, a, failure)
	}
	return s.step(now)
}

// Stop gives the stage up for a reason of the caller's.
func (s *Scheduler) Stop(now time.Time, failure *task.Failure) []Action {
	s.end(Finish{Failure: failure})
	return s.step(now)
}

// Tally says how far the current phase has come.
func (s *Scheduler) Tally() Tally {
	tally := s.tally
	for _, a := range s.running {
		if a.verdict == nil {
			tally.Running++
			tally.BytesDone += min(max(a.progress.Bytes, 0), a.task.bytes) / int64(a.task.live)
		}
	}
	return tally
}

func (s *Scheduler) find(id AttemptID) *attempt {
	for _, a := range s.running {
		if a.id.Index == id.Index && a.id == id {
			return a
		}
	}
	return nil
}

func (s *Scheduler) emit(action Action) { s.actions = append(s.actions, action) }

func (s *Scheduler) commit(now time.Time, a *attempt, skipped int) {
	t := a.task
	t.status = committed
	s.tally.Done++
	s.tally.BytesDone += t.bytes
	s.peers.add(now.Sub(a.applied), t.bytes)
	s.supersede(func(other *attempt) bool { return other.task == t })
	if s.countSkipped(t, skipped); s.skipped > s.config.SkipBudget {
		failure := &task.Failure{Outcome: task.Failed, Message: "it set aside more records than were left of the job's limit"}
		s.end(Finish{Failure: failure, Cause: a.id, Limit: SkipLimit})
	}
}

func (s *Scheduler) kill(a *attempt, verdict *task.Failure) {
	if a.verdict == nil {
		a.task.live--
		s.emit(Kill{a.id})
	}
	a.verdict = verdict
}

func (s *Scheduler) supersede(unwanted func(*attempt) bool) {
	for _, a := range s.running {
		if a.verdict == nil && unwanted(a) {
			s.kill(a, &task.Failure{Outcome: task.Superseded})
		}
	}
}

func (s *Scheduler) end(finish Finish) {
	if s.phase < ending {
		s.phase, s.finish = ending, finish
		s.supersede(func(*attempt) bool { return true })
	}
}

// step starts what can start, moves to the next phase, and hands over the actions so far.
func (s *Scheduler) step(now time.Time) []Action {
	switch {
	case s.phase != mapping && s.phase != reducing:
	case s.tally.Done < s.tally.Tasks:
		s.fill(now)
	case s.phase == mapping && s.config.Reducers > 0:
		s.phase = partitioning
		s.emit(Partition{})
	default:
		s.end(Finish{})
	}
	if s.phase == ending && len(s.running) == 0 {
		s.phase = done
		s.emit(s.finish)
	}
	actions := s.actions
	s.actions = nil
	return actions
}

func (s *Scheduler) fill(now time.Time) {
	for len(s.running) < s.config.Slots {
		straggler := s.straggler(now)
		switch {
		case straggler != nil:
			if !s.start(straggler, true) {
				return
			}
		case len(s.paused) > 0 && !s.paused[0].notBefore.After(now):
			// A retry goes before new tasks, so that a job which must fail does so early.
			if !s.start(s.paused[0], false) {
				return
			}
			heap.Pop(&s.paused)
		case len(s.queue) > 0 && s.start(s.queue[0], false):
			s.queue = s.queue[1:]
		default:
			return
		}
	}
}

// start reports false if the task's memory does not fit beside the running attempts'.
func (s *Scheduler) start(t *taskState, backup bool) bool {
	if len(s.running) > 0 && s.memory+t.memory > s.config.Capacity {
		return false
	}
	t.status = inProgress
	t.attempts++
	t.live++
	if backup {
		t.backups++
	}
	a := &attempt{id: AttemptID{t.id, t.attempts}, task: t, memory: t.memory}
	s.running, s.memory = append(s.running, a), s.memory+t.memory
	s.emit(Start{
		ID: a.id, Memory: t.memory, AtMaxMemory: t.memory >= s.config.MaxMemory, Backup: backup,
		Skip: slices.Clone(t.skip), SkipBudget: s.config.SkipBudget - s.skipped,
	})
	return true
}

// pauses is a heap of tasks by notBefore.
type pauses []*taskState

func (p pauses) Len() int           { return len(p) }
func (p pauses) Less(i, j int) bool { return p[i].notBefore.Before(p[j].notBefore) }
func (p pauses) Swap(i, j int)      { p[i], p[j] = p[j], p[i] }
func (p *pauses) Push(t any)        { *p = append(*p, t.(*taskState)) }

func (p *pauses) Pop() any {
	last := (*p)[len(*p)-1]
	*p = (*p)[:len(*p)-1]
	return last
}
