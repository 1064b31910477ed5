package display

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

const (
	maxReasons  = 10
	maxExamples = 5
)

// reason is the tasks of a phase that would run for the same cause.
type reason struct {
	why   string
	tasks []*history.Task
}

// Plan writes what a dry run found: which tasks would run, and why.
func Plan(w io.Writer, run *history.Run) {
	for _, phase := range run.Phases() {
		fmt.Fprintf(w, "%s: %s\n", Line(phase.Name(), maxName), planWords(phase.Totals()))
		reasons := reasonsOf(phase)
		shown := min(len(reasons), maxReasons)
		for _, r := range reasons[:shown] {
			r.write(w)
		}
		others := 0
		for _, r := range reasons[shown:] {
			others += len(r.tasks)
		}
		if others > 0 {
			fmt.Fprintf(w, "  and %s for other reasons; --json lists them all\n", Plural(others, "task"))
		}
	}
	fmt.Fprintf(w, "Dry run: %s. Nothing was started.\n", planWords(run.Totals()))
}

func planWords(totals history.Totals) string {
	words := fmt.Sprintf("%s of %s would run", Count(totals.Tasks-totals.Reused), Plural(totals.Tasks, "task"))
	if totals.Reused > 0 {
		words += ", " + Count(totals.Reused) + " would be reused"
	}
	return words
}

// reasonsOf groups the tasks that would run, the commonest reason first.
func reasonsOf(phase history.Phase) []reason {
	var reasons []reason
	places := map[string]int{}
	for _, t := range phase.Tasks {
		if t.Reused {
			continue
		}
		at, found := places[t.Why]
		if !found {
			at, places[t.Why] = len(reasons), len(reasons)
			reasons = append(reasons, reason{why: cmp.Or(t.Why, "no stored result")})
		}
		reasons[at].tasks = append(reasons[at].tasks, t)
	}
	slices.SortStableFunc(reasons, func(a, b reason) int { return cmp.Compare(len(b.tasks), len(a.tasks)) })
	return reasons
}

func (r reason) write(w io.Writer) {
	fmt.Fprintf(w, "  %s (%s)\n", Line(r.why, 200), Plural(len(r.tasks), "task"))
	shown := min(len(r.tasks), maxExamples)
	for _, t := range r.tasks[:shown] {
		fmt.Fprintln(w, strings.TrimRight("    "+task.Name("", t.Kind, t.Index)+"  "+Line(t.Input, 100), " "))
	}
	if more := len(r.tasks) - shown; more > 0 {
		fmt.Fprintf(w, "    and %s more\n", Count(more))
	}
}
