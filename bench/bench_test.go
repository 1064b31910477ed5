package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mrctl/mrctl/bench/data"
	"github.com/mrctl/mrctl/bench/results"
)

func TestRowsFitThePage(t *testing.T) {
	b := &bench{options: options{side: true}}
	for _, g := range allGroups() {
		named := map[string]*trial{}
		for _, r := range g.rows {
			if g.apart {
				clear(named)
			}
			for _, trial := range b.trials(r) {
				if other := named[trial.name]; other != nil && other != trial {
					t.Errorf("%s: two trials are named %s, and would share a folder", g.id(r), trial.name)
				}
				named[trial.name] = trial
			}
		}
	}
	ids := allIDs()
	if len(slices.Compact(slices.Sorted(slices.Values(ids)))) != len(ids) {
		t.Errorf("rows share a name: %v", ids)
	}
	dir := t.TempDir()
	page, err := os.ReadFile("../docs/benchmarks.md")
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "benchmarks.md"), page, 0o666), results.Write(dir, nil, ids)); err != nil {
		t.Error(err)
	}
}

func TestTrialsAlternateAndAWrongResultGivesNoFigure(t *testing.T) {
	var order []string
	shell := func(name, script string) *trial {
		return &trial{name: name, set: data.Set{Kind: data.Records, Bytes: 1000, Files: 2}, prepare: func(_ context.Context, p *place) (sampler, error) {
			run := p.script(data.Lines, totalSort.layout, script)
			return func(ctx context.Context) (sample, error) {
				order = append(order, name)
				return run(ctx)
			}, nil
		}}
	}
	const sorted = `command sort "$INPUT"/* >out/result`
	peer := shell("peer", sorted)
	b := &bench{options: options{dir: t.TempDir(), rounds: 2, scale: 1}, engine: &engine{NCPU: 1}}
	rows, failed := b.measure(t.Context(), group{name: "g", rows: []row{
		{name: "right", mrctl: shell("right", sorted), against: all(peer)},
		{name: "wrong", mrctl: shell("wrong", `cat "$INPUT"/* >out/result`), against: all(peer)},
	}})
	if len(rows) != 1 || rows[0].Name != "right" || len(rows[0].Mrctl.Seconds) != 2 || !slices.Equal(failed, []string{"g/wrong"}) {
		t.Errorf("got the rows %+v, and the failures %v", rows, failed)
	}
	if want := []string{"peer", "right", "wrong", "peer", "right"}; !slices.Equal(order, want) {
		t.Errorf("the order was %v, want %v", order, want)
	}
}
