package history

import (
	"cmp"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Totals sums up some tasks.
type Totals struct {
	// Done includes Reused.
	Tasks, Done, Reused int
	Attempts, Backups   int
	// Retries counts the attempts that followed another and were not backups.
	Retries int
	// Failures counts the attempts that ended badly, by outcome.
	Failures map[task.Outcome]int
	Skipped  int
	// These are of committed attempts.
	RecordsIn, RecordsOut, BytesIn, BytesOut int64
}

func (s *Totals) add(t *Task) {
	s.Tasks++
	s.Attempts += len(t.Attempts)
	s.Skipped += len(t.Skipped)
	if t.Reused {
		s.Reused++
	}
	if t.Reused || t.Stats != nil {
		s.Done++
	}
	if t.Stats != nil {
		s.RecordsIn += t.Stats.RecordsIn
		s.RecordsOut += t.Stats.RecordsOut
		s.BytesIn += t.Stats.BytesIn
		s.BytesOut += t.Stats.BytesOut
	}
	for i, a := range t.Attempts {
		if a.Backup {
			s.Backups++
		} else if i > 0 {
			s.Retries++
		}
		if a.Failed() {
			s.Failures[a.Outcome]++
		}
	}
}

// Totals sums up the phase.
func (p Phase) Totals() Totals {
	sum := Totals{Failures: map[task.Outcome]int{}}
	for _, t := range p.Tasks {
		sum.add(t)
	}
	return sum
}

// Totals sums up the run. What went in is what the first stage's maps read,
// and what came out is what the last phase wrote.
func (r *Run) Totals() Totals {
	sum := Totals{Failures: map[task.Outcome]int{}}
	for i := range r.Tasks {
		sum.add(&r.Tasks[i])
	}
	var first, last Totals
	phases := r.Phases()
	for i, phase := range phases {
		if phase.Kind == task.Map && phase.Stage == phases[0].Stage {
			first = phase.Totals()
		}
		if i == len(phases)-1 {
			last = phase.Totals()
		}
	}
	sum.RecordsIn, sum.BytesIn = first.RecordsIn, first.BytesIn
	sum.RecordsOut, sum.BytesOut = last.RecordsOut, last.BytesOut
	return sum
}

// Until is when the run ended, or now if it has not.
func (r *Run) Until() time.Time { return cmp.Or(r.Ended, time.Now()) }

// Times returns how long an attempt spent starting and working. One that has not ended counts up to until.
func (a Attempt) Times(until time.Time) (startUp, work time.Duration) {
	ended := cmp.Or(a.Ended, until)
	working := cmp.Or(a.Working, ended)
	return max(0, working.Sub(a.Started)), max(0, ended.Sub(working))
}
