// Package report writes a run as one self-contained HTML page. Every list on
// it is bounded, so the page stays usable however large the run. It imports
// only history, display and the task vocabulary from this module.
package report

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"time"

	"github.com/mrctl/mrctl/internal/display"
	"github.com/mrctl/mrctl/internal/history"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// page is what the template shows.
type page struct {
	Policy string
	Style  template.CSS
	Script template.JS

	Run      *history.Run
	Took     time.Duration
	Totals   history.Totals
	Hints    []string
	Failures excerpt[failure]
	Timeline timeline
	Phases   []phaseRow
	Reducers []reducers
	Slowest  []attemptRow
	Memory   []attemptRow
	Counters excerpt[counter]
	Skipped  excerpt[history.Skipped]
}

// Write writes the report of a run, whose logs are under localDir.
func Write(w io.Writer, localDir string, run *history.Run) error {
	until, phases := run.Until(), run.Phases()
	attempts := attemptsOf(run, until)
	failures, err := failuresOf(localDir, run, attempts)
	if err != nil {
		return err
	}
	p := page{
		// The page may load nothing, and run nothing but its own script.
		Policy: fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; style-src %s; script-src %s",
			hashSource(pageStyle), hashSource(pageScript)),
		Style:  template.CSS(pageStyle),
		Script: template.JS(pageScript),

		Run:      run,
		Took:     until.Sub(run.Started),
		Totals:   run.Totals(),
		Hints:    display.Hints(run),
		Failures: failures,
		Timeline: timelineOf(run, attempts, until),
		Phases:   phaseRows(phases, until),
		Reducers: reducersOf(phases),
		Slowest:  slowest(attempts),
		Memory:   hungriest(attempts),
		Counters: countersOf(run),
		Skipped:  skippedOf(run),
	}
	t, err := template.New("report").Funcs(templateFuncs()).Parse(pageTemplate)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if err := t.Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"bytes":    display.Bytes,
		"count":    display.Count[int],
		"count64":  display.Count[int64],
		"gist":     func(text string) string { return display.FirstLine(text, 200) },
		"duration": display.Duration,
		"memory":   display.Memory,
		"worker":   display.Worker,
		"line":     func(text string) string { return display.Line(text, 300) },
		"lines":    func(text string) string { return display.Clean(shorten(text)) },
		"logsCut":  func() string { return display.LogsCutNotice },
	}
}
