package display

import (
	"fmt"
	"slices"
	"time"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// A reducer held the job up if it worked alone for this long, and for this share of the run.
const (
	minHoldUp   = 2 * time.Second
	holdUpShare = 0.2
)

// finisher is a task and its committed attempt.
type finisher struct {
	*history.Task
	attempt history.Attempt
}

// Hints says, for each stage in which one key or one reducer held the job up, which and what would help.
func Hints(run *history.Run) []string {
	threshold := max(minHoldUp, time.Duration(holdUpShare*float64(run.Until().Sub(run.Started))))
	var hints []string
	for _, phase := range run.Phases() {
		if hint := holdUp(phase, threshold); hint != "" {
			hints = append(hints, hint)
		}
	}
	return hints
}

func holdUp(phase history.Phase, threshold time.Duration) string {
	totals, ran := phase.Totals(), finishers(phase)
	if phase.Kind != task.Reduce || totals.Done < totals.Tasks || len(ran) == 0 {
		return ""
	}
	last, others := ran[len(ran)-1], ran[:len(ran)-1]
	_, work := last.attempt.Times(last.attempt.Ended)
	alone, longestOther := work, time.Duration(0)
	for _, other := range others {
		_, theirs := other.attempt.Times(other.attempt.Ended)
		alone, longestOther = min(alone, last.attempt.Ended.Sub(other.attempt.Ended)), max(longestOther, theirs)
	}
	// Of reducers that take equally long, one is simply the last in the queue.
	if alone < threshold || work < 2*longestOther {
		return ""
	}
	lead := fmt.Sprintf("%s worked alone for %s", Line(last.Name(), maxName), Duration(alone))
	size, rest := last.Stats.BytesIn, totals.BytesIn-last.Stats.BytesIn
	outsized := totals.Tasks > 1 && size > 2*rest/int64(totals.Tasks-1)
	switch hot := last.Stats.HotKeys; {
	case len(hot) > 0 && 2*hot[0].Count > size && (outsized || totals.Tasks == 1):
		return fmt.Sprintf(`%s: the key "%s" has %s of values. Shrink them with a combiner, or split the key.`,
			lead, Line(string(hot[0].Key), 60), Bytes(hot[0].Count))
	case totals.Tasks == 1:
		return lead + ": it is the only reducer. With CPUs to spare, more reducers would share the work."
	case outsized:
		return fmt.Sprintf("%s: it read %s of the reducers' %s. More reducers would spread its keys.", lead, Bytes(size), Bytes(totals.BytesIn))
	case len(others) > 0:
		return lead + " on an input of ordinary size: some of its keys may be slow to reduce."
	}
	return ""
}

// finishers lists the tasks that ran and were committed, the last to end last.
func finishers(phase history.Phase) []finisher {
	var ran []finisher
	for _, t := range phase.Tasks {
		for _, a := range slices.Backward(t.Attempts) {
			if a.Outcome == task.Succeeded && t.Stats != nil {
				ran = append(ran, finisher{t, a})
				break
			}
		}
	}
	slices.SortFunc(ran, func(a, b finisher) int { return a.attempt.Ended.Compare(b.attempt.Ended) })
	return ran
}
