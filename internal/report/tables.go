package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/mrctl/mrctl/internal/display"
	"github.com/mrctl/mrctl/internal/history"
)

const (
	maxRanked = 10
	maxListed = 200
)

// excerpt is the start of a list.
type excerpt[T any] struct {
	Shown []T
	More  int
}

func excerptOf[T any](all []T, limit int) excerpt[T] {
	shown := min(len(all), limit)
	return excerpt[T]{all[:shown], len(all) - shown}
}

// percent is a bar's length, from 0 to 100.
func percent[N int64 | time.Duration](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return min(100, math.Round(1000*float64(part)/float64(whole))/10)
}

// attempt is an attempt with what the page says of it.
type attempt struct {
	*history.Attempt
	Task *history.Task
	// State is the outcome, or why there is none.
	State         string
	StartUp, Work time.Duration
}

// attemptsOf lists a run's attempts as they started.
func attemptsOf(run *history.Run, until time.Time) []attempt {
	var all []attempt
	for i := range run.Tasks {
		t := &run.Tasks[i]
		for j, a := range t.Attempts {
			startUp, work := a.Times(until)
			all = append(all, attempt{&t.Attempts[j], t, display.Outcome(run, a), startUp, work})
		}
	}
	slices.SortStableFunc(all, func(a, b attempt) int { return a.Started.Compare(b.Started) })
	return all
}

// attemptRow is an attempt in a ranking.
type attemptRow struct {
	attempt
	Percent float64
}

func slowest(attempts []attempt) []attemptRow {
	var rows []attemptRow
	top := highest(attempts, func(a attempt) float64 { return a.Work.Seconds() })
	for _, a := range top {
		rows = append(rows, attemptRow{a, percent(a.Work, top[0].Work)})
	}
	return rows
}

// hungriest lists the attempts that came nearest to their memory limit, then the largest with none.
func hungriest(attempts []attempt) []attemptRow {
	var rows []attemptRow
	share := func(a attempt) float64 { return float64(a.PeakMemory) / float64(cmp.Or(a.MemoryLimit, math.MaxInt64)) }
	for _, a := range highest(attempts, share) {
		rows = append(rows, attemptRow{a, percent(a.PeakMemory, a.MemoryLimit)})
	}
	return rows
}

// highest returns the few attempts with the highest scores above zero.
func highest(attempts []attempt, score func(attempt) float64) []attempt {
	ranked := slices.DeleteFunc(slices.Clone(attempts), func(a attempt) bool { return score(a) <= 0 })
	slices.SortFunc(ranked, func(a, b attempt) int { return cmp.Or(cmp.Compare(score(b), score(a)), a.Started.Compare(b.Started)) })
	return excerptOf(ranked, maxRanked).Shown
}

type phaseRow struct {
	history.Totals
	Name string
	// StartUp and Work are sums over the attempts.
	StartUp, Work time.Duration
}

func phaseRows(phases []history.Phase, until time.Time) []phaseRow {
	var rows []phaseRow
	for _, phase := range phases {
		row := phaseRow{Totals: phase.Totals(), Name: phase.Name()}
		for _, t := range phase.Tasks {
			for _, a := range t.Attempts {
				startUp, work := a.Times(until)
				row.StartUp += startUp
				row.Work += work
			}
		}
		rows = append(rows, row)
	}
	return rows
}

type counter struct {
	Name  string
	Value int64
}

func countersOf(run *history.Run) excerpt[counter] {
	var all []counter
	for _, name := range slices.Sorted(maps.Keys(run.Counters)) {
		all = append(all, counter{name, run.Counters[name]})
	}
	return excerptOf(all, maxListed)
}

func skippedOf(run *history.Run) excerpt[history.Skipped] {
	var all []history.Skipped
	for _, t := range run.Tasks {
		all = append(all, t.Skipped...)
	}
	return excerptOf(all, maxListed)
}
