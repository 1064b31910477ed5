package display

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mrctl/mrctl/internal/history"
)

const (
	maxCounters = 20
	// maxPath is long enough that no real path is cut.
	maxPath = 4096
)

// Summary writes the closing words of a run. The run's error is left to the caller.
func Summary(w io.Writer, run *history.Run) {
	fmt.Fprintln(w, headline(run))
	totals := run.Totals()
	fact := func(label, text string) { fmt.Fprintf(w, "  %-10s%s\n", label, text) }
	if run.Status == history.Succeeded {
		fact("output", Line(run.Output, maxPath))
		fact("records", fmt.Sprintf("%s in, %s out", Count(totals.RecordsIn), Count(totals.RecordsOut)))
	}
	if totals.Tasks > 0 {
		fact("tasks", taskWords(totals))
	}
	if words := retryWords(totals); words != "" {
		fact("retries", words)
	}
	if totals.Skipped > 0 && run.Status == history.Succeeded {
		fact("skipped", Plural(totals.Skipped, "record")+" set aside; see _SKIPPED in the output")
	}
	label := "counters"
	for _, line := range counterLines(run.Counters) {
		fact(label, line)
		label = ""
	}
	for _, hint := range Hints(run) {
		fact("hint", hint)
	}
}

func headline(run *history.Run) string {
	took := Duration(run.Until().Sub(run.Started))
	line := Line(string(run.Status), maxName) + " after " + took
	switch run.Status {
	case history.Succeeded:
		line = "succeeded in " + took
	case history.Running:
		line = "running for " + took
	}
	if run.Runtime != "" {
		line += " (runtime: " + Line(run.Runtime, maxName) + ")"
	}
	return "Job " + line
}

func taskWords(totals history.Totals) string {
	words := Count(totals.Done-totals.Reused) + " run"
	if left := totals.Tasks - totals.Done; left > 0 {
		words += ", " + Count(left) + " not finished"
	}
	if totals.Reused > 0 {
		words += ", " + Count(totals.Reused) + " reused (--no-cache runs all again)"
	}
	return words
}

func retryWords(totals history.Totals) string {
	if totals.Retries+totals.Backups == 0 {
		return ""
	}
	words := Count(totals.Retries)
	if totals.Backups > 0 {
		words += ", and " + Plural(totals.Backups, "backup")
	}
	var causes []string
	for _, outcome := range slices.Sorted(maps.Keys(totals.Failures)) {
		causes = append(causes, Count(totals.Failures[outcome])+" "+Line(string(outcome), maxName))
	}
	if len(causes) > 0 {
		words += " (attempts: " + strings.Join(causes, ", ") + ")"
	}
	return words
}

func counterLines(counters map[string]int64) []string {
	names := slices.Sorted(maps.Keys(counters))
	var lines []string
	for _, name := range names[:min(len(names), maxCounters)] {
		lines = append(lines, Line(name, maxName)+" = "+Count(counters[name]))
	}
	if more := len(names) - len(lines); more > 0 {
		lines = append(lines, "and "+Count(more)+" more; --json lists them all")
	}
	return lines
}
