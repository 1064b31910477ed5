package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/coordinator/plan"
	"github.com/mrctl/mrctl/coordinator/store"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/inputs"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

func (s *stage) sizing() plan.Sizing {
	return plan.Sizing{Slots: s.run.slots, SplitSize: s.SplitSize, Commands: s.Commands(), Remote: s.run.info.Remote}
}

// plan decides the stage's tasks and which of them are done already, and drops the stored results that are of no more use.
func (s *stage) plan(ctx context.Context) error {
	files, err := s.inputPieces()
	if pending, ok := errors.AsType[pendingStage](err); ok {
		s.run.history.Task(history.Task{Stage: s.Name, Kind: task.Map, Input: "the output of " + string(pending), Why: pending.Error()})
		return nil
	} else if err != nil {
		return err
	}
	if err := inputs.Settle(ctx, s.files); err != nil {
		return err
	}
	before, err := s.recall(ctx)
	if err != nil {
		return err
	}
	matched, err := plan.Match(files, before.pieces(), s.cutter(ctx))
	if err != nil {
		return err
	}
	if s.layout = s.chooseLayout(matched, before.state.Layout); len(before.maps) > 0 && before.maps[0].Key != s.recipe.mapKey(s.layout) {
		before.forget(cmp.Or(describeChange(before.state.Layout, s.layout), "most of the input changed, so the key ranges are chosen anew"))
		matched = []plan.Map{{Pieces: files, Stored: plan.Fresh}}
	}
	if s.maps, err = s.sizing().Divide(matched, s.cutter(ctx)); err != nil {
		return err
	}
	s.mapResults, s.reduceResults = make([]*store.Record, len(s.maps)), make([]*store.Record, s.layout.Reducers)
	explainer := plan.NewExplainer(before.pieces(), before.state.Finished)
	for index, m := range s.maps {
		why := ""
		if plan.IsFresh(m) {
			why = cmp.Or(before.why, explainer.Why(m))
		} else {
			s.mapResults[index] = before.maps[m.Stored]
		}
		s.recordTask(task.Map, index, s.mapResults[index], why)
	}
	s.storedReduces = map[string]*store.Record{}
	for _, record := range before.reduces {
		s.storedReduces[record.Key] = record
	}
	s.whyReduce = cmp.Or(before.why, changes(s.recipe.output, before.state.Recipe), "its input changed, or its result is not stored")
	if s.run.DryRun {
		return nil
	}
	return s.store.Prune(ctx, append(s.results(), before.reduces...))
}

// past is what earlier runs left that this one may use.
type past struct {
	state         store.State
	maps, reduces []*store.Record
	// why says why there is nothing, if that is so for one reason.
	why string
}

func (p *past) forget(why string) { p.maps, p.reduces, p.why = nil, nil, why }

func (p *past) pieces() (pieces [][]plan.Piece) {
	for _, record := range p.maps {
		pieces = append(pieces, record.Pieces)
	}
	return pieces
}

func (s *stage) recall(ctx context.Context) (p past, err error) {
	state, records, err := s.store.Load(ctx)
	if err != nil || state == nil {
		return past{why: "no earlier run is stored"}, err
	}
	p.state = *state
	switch changed := changes(s.recipe.feeding(state.Layout.Reducers), state.Recipe); {
	case s.run.NoCache:
		p.why = "--no-cache"
	case changed != "":
		p.why = changed
	case state.Finished && !s.cached && s.Cache != nil:
		p.why = "cache is off"
	case state.Finished && !s.cached:
		p.why = "the job is not sealed, and does not say cache: true"
	case state.Finished && len(records) == 0:
		p.why = "the last run's results were not kept"
	}
	if p.why != "" {
		return p, nil
	}
	key, budget := s.recipe.mapKey(state.Layout), s.skipBudget()
	for _, record := range records {
		if record.Kind == task.Map && record.Key != key || len(record.Skipped) > budget {
			continue
		}
		intact, err := s.store.Intact(ctx, record)
		switch {
		case err != nil:
			return p, err
		case !intact:
			continue
		case record.Kind == task.Map:
			p.maps = append(p.maps, record)
		default:
			p.reduces = append(p.reduces, record)
		}
		budget -= len(record.Skipped)
	}
	return p, nil
}

// chooseLayout keeps the number of reducers and the key ranges while that keeps most of the stored work.
func (s *stage) chooseLayout(matched []plan.Map, before store.Layout) store.Layout {
	const outgrown = 4
	sizing := s.sizing()
	total := sizing.Weight(matched, func(plan.Map) bool { return true })
	reused := total - sizing.Weight(matched, plan.IsFresh)
	layout := store.Layout{Reducers: s.Reducers, Range: s.Range, Weight: total}
	automatic := s.Reducers == configs.AutoReducers
	if automatic {
		layout.Reducers = sizing.Reducers(total)
	}
	allowed := before.Range == s.Range && (before.Reducers == s.Reducers || automatic && before.Reducers > 0)
	resuming := reused > 0 && total == before.Weight
	if allowed && (resuming || 2*reused >= total && total <= outgrown*before.Weight) {
		return before
	}
	return layout
}

func describeChange(before, now store.Layout) string {
	switch {
	case before.Reducers != now.Reducers:
		return fmt.Sprintf("reducers changed from %d to %d", before.Reducers, now.Reducers)
	case before.Range != now.Range:
		return "partition changed"
	}
	return ""
}

// partition names each reducer by its input, and looks up their stored results.
// It lists the maps whose records turn out to be damaged.
func (s *stage) partition(ctx context.Context) (partitions []store.Partition, keys []string, damaged []int, err error) {
	partitions, damaged, err = s.store.Partitions(ctx, s.mapResults, s.layout.Reducers)
	if err != nil || damaged != nil {
		return nil, nil, damaged, err
	}
	keys = s.recipe.reduceKeys(partitions)
	for index, key := range keys {
		// A result of this very run is on record already.
		if stored := s.storedReduces[key]; stored == nil || stored != s.reduceResults[index] {
			s.reduceResults[index] = stored
			s.recordTask(task.Reduce, index, stored, s.whyReduce)
		}
	}
	return partitions, keys, nil, nil
}

// foresee records which reducers a dry run expects to run.
func (s *stage) foresee(ctx context.Context) error {
	if !slices.Contains(s.mapResults, nil) {
		if _, _, damaged, err := s.partition(ctx); damaged == nil {
			return err
		}
	}
	why := s.whyReduce
	if len(s.storedReduces) > 0 {
		why = "unless the maps that run give it the same input as before"
	}
	for index := range s.layout.Reducers {
		s.recordTask(task.Reduce, index, nil, why)
	}
	return nil
}
