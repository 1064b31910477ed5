package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mrctl/mrctl/bench/data"
	"github.com/mrctl/mrctl/bench/digest"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/testenv"
)

// A job is a run of mrctl. In its YAML, @source/PATH and @input/PATH are paths
// in the module and the input, @mawk is an image with mawk, and @sleep is taskTime.
type job struct {
	set data.Set
	// code is the YAML that decides the image, and settings is the rest.
	code, settings string
	// input is the value of that key, if it is not the whole set.
	input string

	question data.Question
	layout   digest.Layout
	// maps and reducers, if not 0, are how many tasks the run must have.
	maps, reducers int

	once bool
	// run stands in for runJob.
	run func(context.Context, *place) (sample, error)
}

func function(path string) string { return "function: @source/" + path }

func (j job) on(set data.Set) job              { j.set = set; return j }
func (j job) by(code string) job               { j.code = code; return j }
func (j job) from(input string) job            { j.input = input; return j }
func (j job) with(settings string) job         { j.settings += settings + "\n"; return j }
func (j job) gives(question data.Question) job { j.question = question; return j }
func (j job) laidOut(layout digest.Layout) job { j.layout = layout; return j }
func (j job) slow() job                        { j.once = true; return j }

func (j job) trial(name, label string) *trial {
	prepare := func(ctx context.Context, p *place) (sampler, error) {
		return func(ctx context.Context) (sample, error) { return j.sample(ctx, p) }, j.build(ctx, p)
	}
	return &trial{name: name, label: label, set: j.set, once: j.once, prepare: prepare}
}

var placeholder = regexp.MustCompile(`@(source|input|mawk|sleep)([\w./]*)`)

// write makes the job file in p's folder.
func (j job) write(p *place) error {
	text := fmt.Sprintf("input: %s\noutput: out\n%s\n%s", cmp.Or(j.input, "@input"), j.code, j.settings)
	values := map[string]string{"source": p.source, "input": p.input.Dir, "sleep": p.taskTime().String()}
	if strings.Contains(text, "@mawk") {
		err := require("mawk")
		if err == nil {
			values["mawk"], err = testenv.MakeToolsImage("mawk")
		}
		if err != nil {
			return err
		}
	}
	text = placeholder.ReplaceAllStringFunc(text, func(match string) string {
		parts := placeholder.FindStringSubmatch(match)
		return strconv.Quote(filepath.Join(values[parts[1]], parts[2]))
	})
	return os.WriteFile(filepath.Join(p.folder, "job.yaml"), []byte(text), 0o666)
}

// build has mrctl prepare the job's code, which it does even for a dry run.
func (j job) build(ctx context.Context, p *place) error {
	if p.built[j.code] {
		return nil
	}
	if err := (job{code: j.code, input: "@source/go.mod"}).write(p); err != nil {
		return err
	}
	_, err := output(command(ctx, p.folder, p.mrctl, "run", "--config", "job.yaml", "--dry-run"))
	p.built[j.code] = err == nil
	return err
}

func (j job) sample(ctx context.Context, p *place) (sample, error) {
	if err := j.write(p); err != nil {
		return sample{}, err
	}
	run := j.run
	if run == nil {
		run = func(ctx context.Context, p *place) (sample, error) { return runJob(ctx, p) }
	}
	s, err := run(ctx, p)
	if err != nil {
		return s, err
	}
	maps, reducers := countTasks(s.run, "map"), countTasks(s.run, "reduce")
	if cmp.Or(j.maps, maps) != maps || cmp.Or(j.reducers, reducers) != reducers {
		return s, fmt.Errorf("the run had %d maps and %d reducers, want %d and %d", maps, reducers, j.maps, j.reducers)
	}
	return s, p.input.Check(j.question, j.layout, filepath.Join(p.folder, "out"))
}

// runJob times mrctl on the job file in p's folder.
func runJob(ctx context.Context, p *place, flags ...string) (sample, error) {
	args := append([]string{p.mrctl, "run", "--config", "job.yaml", "--json"}, flags...)
	s, stdout, err := timeCommand(command(ctx, p.folder, args...))
	if err != nil {
		return s, err
	}
	s.run = new(history.Run)
	if err := json.Unmarshal([]byte(stdout), s.run); err != nil {
		return s, fmt.Errorf("mrctl's --json: %w", err)
	}
	if s.run.Status != history.Succeeded {
		return s, errors.New("mrctl exited 0 with the status " + string(s.run.Status))
	}
	return s, nil
}

func countTasks(run *history.Run, kind string) (n int) {
	for _, t := range run.Tasks {
		if string(t.Kind) == kind {
			n++
		}
	}
	return n
}

func attempts(samples ...sample) (all []history.Attempt) {
	for _, s := range samples {
		for _, t := range s.run.Tasks {
			all = append(all, t.Attempts...)
		}
	}
	return all
}

// timeline lists a run's attempts as they started, in seconds from the run's start.
func timeline(run *history.Run) string {
	type entry struct {
		history.Attempt
		task string
	}
	var entries []entry
	for _, t := range run.Tasks {
		for _, a := range t.Attempts {
			entries = append(entries, entry{a, t.Name()})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.Started.Compare(b.Started) })
	at := func(moment time.Time) string {
		if moment.IsZero() {
			return "-"
		}
		return fmt.Sprintf("%.3f", moment.Sub(run.Started).Seconds())
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "task\tattempt\tstarted\tworking\tended\tpeak MiB\toutcome\t")
	for _, e := range entries {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%d\t%s\t\n", e.task, e.Number, at(e.Started), at(e.Working), at(e.Ended), e.PeakMemory/mib, e.Outcome)
	}
	fmt.Fprintf(table, "the run\t\t\t\t%s\t\t%s\t\n", at(run.Ended), run.Status)
	_ = table.Flush()
	return text.String()
}
