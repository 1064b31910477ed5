package display

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/mrctl/mrctl/internal/history"
)

// Runs writes a table of runs.
func Runs(w io.Writer, runs []history.Run) {
	if len(runs) == 0 {
		fmt.Fprintln(w, "No run is recorded yet.")
		return
	}
	t := newTable(w)
	defer t.Flush()
	t.row("RUN", "STATUS", "STARTED", "TIME", "RUNTIME", "OUTPUT OR ERROR")
	for _, run := range runs {
		result := "-"
		if run.Error != "" {
			result = FirstLine(run.Error, 80)
		} else if run.Status == history.Succeeded {
			result = Line(run.Output, 80)
		}
		t.row(run.ID, Line(string(run.Status), maxName), run.Started.Local().Format(time.DateTime),
			Duration(run.Until().Sub(run.Started)), Line(run.Runtime, maxName), result)
	}
}

// Attempts writes a run's summary and a table of its attempts.
func Attempts(w io.Writer, run *history.Run) {
	fmt.Fprintf(w, "Run %s, started %s\n", run.ID, run.Started.Local().Format(time.DateTime))
	Summary(w, run)
	if run.Error != "" {
		fmt.Fprintf(w, "\n%s\n", Clean(run.Error))
	}
	if len(run.Tasks) == 0 {
		return
	}
	fmt.Fprintln(w)
	t := newTable(w)
	defer t.Flush()
	t.row("TASK", "ATTEMPT", "OUTCOME", "START-UP", "WORK", "MEMORY", "WORKER", "INPUT OR ERROR")
	for _, phase := range run.Phases() {
		for _, task := range phase.Tasks {
			taskRows(t, run, task)
		}
	}
}

func taskRows(t table, run *history.Run, task *history.Task) {
	name, input := Line(task.Name(), maxName), "-"
	if task.Input != "" {
		input = Line(task.Input, 60)
	}
	if len(task.Attempts) == 0 {
		state := "not started"
		if task.Reused {
			state = "reused"
		}
		t.row(name, "-", state, "-", "-", "-", "-", input)
	}
	for _, a := range task.Attempts {
		number, memory, detail := strconv.Itoa(a.Number), "-", input
		if a.Backup {
			number += " (backup)"
		}
		if a.PeakMemory > 0 {
			memory = Memory(a)
		}
		if a.Error != "" {
			detail = FirstLine(a.Error, 100)
		}
		startUp, work := a.Times(run.Until())
		t.row(name, number, Outcome(run, a), Duration(startUp), Duration(work), memory, Worker(a), detail)
	}
}
