package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/mrctl/mrctl/bench/data"
	"github.com/mrctl/mrctl/bench/results"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/storage"
)

// A group is a table. Its rows may share trials.
type group struct {
	name string
	rows []row
	// apart measures each row by itself, since their inputs would push each other out of the page cache.
	apart bool
	// brief is for runs so short that three of them cannot tell a tenth from noise. They get five times the rounds.
	brief bool
}

func (g group) id(r row) string { return g.name + "/" + r.name }

// A row compares mrctl's trial with the sum of others.
type row struct {
	name, title     string
	mrctl           *trial
	against, beside []*trial
	target          results.Target
	perByte         bool
	// condition judges mrctl's samples by something other than their time.
	condition func([]sample) results.Condition
}

// A trial is one program on one input.
type trial struct {
	// name is unique in its group. label is what a table calls it.
	name, label string
	// set is its input, if it has one.
	set data.Set
	// once is for a trial that is too slow to repeat.
	once    bool
	prepare preparer
}

// A preparer installs and builds what a trial needs.
type preparer func(context.Context, *place) (sampler, error)

// A sampler runs a trial in its place's empty folder, and checks the result.
type sampler func(context.Context) (sample, error)

type sample struct {
	seconds float64
	// bytes is set by a trial that has no input.
	bytes int64
	// run is mrctl's own record, and metrics is a Go benchmark's.
	run     *history.Run
	metrics map[string]float64
}

// A place is a trial that is being measured.
type place struct {
	*bench
	// label starts as the trial's; prepare may add a version.
	label  string
	folder string
	input  data.Input
	// peers has the places of the trials that take turns with this one.
	peers map[*trial]*place

	sample  sampler
	samples []sample
	err     error
}

// errUnavailable marks a trial that is left out without failing the benchmark.
var errUnavailable = errors.New("left out")

func (b *bench) trials(r row) []*trial {
	if !b.side {
		r.beside = nil
	}
	return slices.Concat(r.against, []*trial{r.mrctl}, r.beside)
}

// measure returns the group's figures, and the IDs of the rows in which something failed.
func (b *bench) measure(ctx context.Context, g group) (measured []results.Row, failed []string) {
	batch := len(g.rows)
	if g.apart {
		batch = 1
	}
	for rows := range slices.Chunk(g.rows, batch) {
		places := b.alternate(ctx, g, rows)
		for _, r := range rows {
			if slices.ContainsFunc(b.trials(r), func(t *trial) bool {
				return places[t].err != nil && !errors.Is(places[t].err, errUnavailable)
			}) {
				failed = append(failed, g.id(r))
			}
			if result, ok := r.result(places); ok {
				result.Group, result.Machine = g.name, b.machine
				measured = append(measured, result)
			}
		}
	}
	return measured, failed
}

// alternate runs the rows' trials in turn, round after round, so that a change in the machine's speed falls on all.
func (b *bench) alternate(ctx context.Context, g group, rows []row) map[*trial]*place {
	places := map[*trial]*place{}
	var order []*trial
	for _, r := range rows {
		for _, t := range b.trials(r) {
			if places[t] == nil {
				places[t] = &place{bench: b, label: t.label, folder: filepath.Join(b.dir, "jobs", g.name, t.name), peers: places}
				order = append(order, t)
			}
		}
	}
	step := func(t *trial, do func(*place, context.Context, *trial) error) {
		p := places[t]
		if p.err != nil || ctx.Err() != nil {
			return
		}
		if p.err = p.inEmptyFolder(ctx, func() error { return do(p, ctx, t) }); p.err != nil {
			log.Printf("%s/%s: %v", g.name, t.name, p.err)
		}
	}
	for _, t := range order {
		step(t, (*place).setUp)
	}
	if b.prepare {
		return places
	}
	rounds := b.rounds
	if g.brief {
		rounds *= 5
	}
	for round := range rounds {
		for _, t := range order {
			if round == 0 || !t.once {
				step(t, (*place).take)
			}
		}
	}
	for _, t := range order {
		b.dropIfHuge(t.set)
	}
	return places
}

// inEmptyFolder clears the last run's output and stored results first, and afterwards too, unless they are wanted.
func (p *place) inEmptyFolder(ctx context.Context, do func() error) error {
	remove := func() error { return storage.Local{}.RemoveAll(context.WithoutCancel(ctx), p.folder) }
	if err := errors.Join(remove(), os.MkdirAll(p.folder, 0o777)); err != nil {
		return err
	}
	if err := do(); err != nil || p.keep {
		return err
	}
	return remove()
}

func (p *place) setUp(ctx context.Context, t *trial) (err error) {
	if p.input, err = p.makeInput(t.set); err != nil {
		return err
	}
	p.sample, err = t.prepare(ctx, p)
	return err
}

func (p *place) take(ctx context.Context, t *trial) error {
	if err := warm(p.input.Dir); err != nil {
		return err
	}
	s, err := p.sample(ctx)
	if err != nil {
		return err
	}
	p.samples = append(p.samples, s)
	log.Printf("%8.2f s  %s/%s", s.seconds, filepath.Base(filepath.Dir(p.folder)), t.name)
	if p.timeline && s.run != nil {
		log.Print(timeline(s.run))
	}
	return nil
}

// result is not ok unless mrctl and all that it is held against were measured.
func (r row) result(places map[*trial]*place) (result results.Row, ok bool) {
	figures := func(trials ...*trial) (list []results.Figure) {
		for _, t := range trials {
			if p := places[t]; p != nil && p.err == nil && len(p.samples) > 0 {
				list = append(list, p.figure())
			}
		}
		return list
	}
	own := figures(r.mrctl)
	result = results.Row{
		Name: r.name, Title: r.title, Target: r.target, PerByte: r.perByte,
		Against: figures(r.against...), Beside: figures(r.beside...),
	}
	if len(own) == 0 || len(result.Against) < len(r.against) {
		return result, false
	}
	result.Mrctl = own[0]
	result.Mrctl.Label = "mrctl"
	if r.condition != nil {
		result.Condition = r.condition(places[r.mrctl].samples)
	}
	return result, true
}

func (p *place) figure() results.Figure {
	f := results.Figure{Label: p.label, Bytes: cmp.Or(p.input.Bytes, p.samples[0].bytes)}
	for _, s := range p.samples {
		f.Seconds = append(f.Seconds, s.seconds)
	}
	return f
}
