package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mrctl/mrctl/internal/display"
	"github.com/mrctl/mrctl/internal/history"
)

const (
	// Past maxMarks attempts, neighbours in a lane share a mark.
	maxMarks = 15000
	// The run's time is drawn as this many units.
	timeUnits = 1_000_000
)

// timeline draws attempts in lanes, one for each that ran at the same time.
type timeline struct {
	Units, Lanes int
	// Height is in pixels.
	Height  int
	Marks   []mark
	PerMark int
	Bands   []band
	// States counts the attempts in each state, for the legend.
	States map[string]int
}

// mark is an attempt, or several: start-up from X to Working, then work.
type mark struct {
	Lane                      int
	X, StartUp, Working, Work int64
	State, Title              string
	Failed                    bool
}

// band is the time from a phase's first attempt to its last.
type band struct {
	Name, Title string
	X, Width    float64
}

// axis places times on the chart.
type axis struct {
	origin time.Time
	span   time.Duration
}

func (x axis) units(d time.Duration) int64 { return int64(float64(d) / float64(x.span) * timeUnits) }

func (a attempt) end() time.Time { return a.Started.Add(a.StartUp + a.Work) }

func timelineOf(run *history.Run, attempts []attempt, until time.Time) timeline {
	if len(attempts) == 0 {
		return timeline{}
	}
	x, lanes := axis{run.Started, max(1, until.Sub(run.Started))}, pack(attempts)
	t := timeline{
		Units:   timeUnits,
		Lanes:   len(lanes),
		Height:  len(lanes) * min(max(400/len(lanes), 1), 30),
		PerMark: (len(attempts) + maxMarks - 1) / maxMarks,
		Bands:   bands(attempts, x),
		States:  map[string]int{},
	}
	for _, a := range attempts {
		t.States[a.State]++
	}
	// Failures are drawn last, so that a short one is not hidden by its neighbours.
	var failed []mark
	for lane, attempts := range lanes {
		for group := range slices.Chunk(attempts, t.PerMark) {
			if m := markOf(lane, group, x); m.Failed {
				failed = append(failed, m)
			} else {
				t.Marks = append(t.Marks, m)
			}
		}
	}
	t.Marks = append(t.Marks, failed...)
	return t
}

// pack puts each attempt in the first lane that is free when it starts.
func pack(attempts []attempt) [][]attempt {
	var lanes [][]attempt
	var busyUntil []time.Duration
	for _, a := range attempts {
		start := a.Started.Sub(attempts[0].Started)
		lane := slices.IndexFunc(busyUntil, func(end time.Duration) bool { return end <= start })
		if lane < 0 {
			lane, lanes, busyUntil = len(lanes), append(lanes, nil), append(busyUntil, 0)
		}
		lanes[lane], busyUntil[lane] = append(lanes[lane], a), start+a.StartUp+a.Work
	}
	return lanes
}

func markOf(lane int, group []attempt, x axis) mark {
	first, last := group[0], group[len(group)-1]
	shown := group[max(0, slices.IndexFunc(group, func(a attempt) bool { return a.Failed() }))]
	var startUp time.Duration
	for _, a := range group {
		startUp += a.StartUp
	}
	m := mark{Lane: lane, State: shown.State, Failed: shown.Failed(), Title: shown.title()}
	m.X, m.StartUp = x.units(first.Started.Sub(x.origin)), x.units(startUp)
	m.Working = m.X + m.StartUp
	m.Work = max(1, x.units(last.end().Sub(x.origin))-m.Working)
	if len(group) > 1 {
		m.Title += "\ndrawn with " + display.Plural(len(group)-1, "other attempt")
	}
	return m
}

func (a attempt) title() string {
	name := fmt.Sprintf("%s, attempt %d", display.Line(a.Task.Name(), 80), a.Number)
	if a.Backup {
		name += " (backup)"
	}
	lines := []string{name + ": " + a.State, "start-up " + display.Duration(a.StartUp) + ", work " + display.Duration(a.Work)}
	if a.PeakMemory > 0 {
		lines = append(lines, "memory "+display.Memory(*a.Attempt))
	}
	lines = append(lines, display.Line(a.Task.Input, 80), display.FirstLine(a.Error, 120))
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

func bands(attempts []attempt, x axis) []band {
	type span struct {
		name     string
		from, to time.Duration
	}
	spans := map[string]span{}
	for _, a := range attempts {
		name := history.Phase{Stage: a.Task.Stage, Kind: a.Task.Kind}.Name()
		s, found := spans[name]
		if !found {
			s = span{name: display.Line(name, 80), from: a.Started.Sub(x.origin)}
		}
		s.to = max(s.to, a.end().Sub(x.origin))
		spans[name] = s
	}
	var all []band
	for _, s := range slices.SortedFunc(maps.Values(spans), func(a, b span) int { return cmp.Compare(a.from, b.from) }) {
		inPercent := func(d time.Duration) float64 { return float64(x.units(d)) / (timeUnits / 100) }
		all = append(all, band{s.name, s.name + "\n" + display.Duration(s.to-s.from), inPercent(s.from), inPercent(s.to - s.from)})
	}
	return all
}
