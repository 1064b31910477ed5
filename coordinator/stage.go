package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/coordinator/plan"
	"github.com/mrctl/mrctl/coordinator/schedule"
	"github.com/mrctl/mrctl/coordinator/store"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/inputs"
	"github.com/mrctl/mrctl/internal/sdk/redact"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/runner"
)

// stage is one map and reduce of a run.
type stage struct {
	*configs.Stage
	run      *run
	store    *store.Stage
	redactor *redact.Redactor
	// files are the inputs that are not an earlier stage's output.
	files []inputs.File
	edges edges

	// These are the job's settings, with the defaults that depend on the runner and the function.
	program           runner.Program
	writing           task.Writing
	memory, maxMemory int64
	cached, speculate bool
	side              sideFiles
	recipe            recipe

	layout store.Layout
	maps   []plan.Map
	// numbers holds the index that each map's function sees.
	numbers  []int
	handover handover
	// mapResults and reduceResults hold nil for a task that is not done.
	mapResults, reduceResults []*store.Record
	// storedReduces holds the results that a reducer may reuse, by key.
	storedReduces map[string]*store.Record
	// whyReduce says why a reducer with no stored result runs.
	whyReduce string
	// outputs lists the maps' results as reducers were last told of them.
	outputs []task.MapOutput

	// tasks is what the history has of each task.
	tasks map[schedule.TaskID]history.Task
	// cleaning counts the attempts whose folders are still being removed.
	cleaning sync.WaitGroup
}

func newStage(r *run, settings *configs.Stage) *stage {
	return &stage{
		Stage: settings, run: r, store: r.state.Stage(settings.Name),
		redactor: redact.New(settings.Env, settings.Secrets), tasks: map[schedule.TaskID]history.Task{},
	}
}

// wrap names the stage in an error that does not name one of its tasks.
func (s *stage) wrap(err error) error {
	if _, named := errors.AsType[*TaskError](err); named || s.Name == "" {
		return err
	}
	return fmt.Errorf("stage %s: %w", s.Name, err)
}

// prepare readies the stage's code, and settles its defaults.
func (s *stage) prepare(ctx context.Context) (err error) {
	if err := s.settleMemory(); err != nil {
		return err
	}
	if s.program, err = s.run.runner.Prepare(ctx, runner.Code{Function: s.Function, Image: s.Image, Commands: s.Commands()}); err != nil {
		return err
	}
	if s.side, err = findSideFiles(s.Files, s.run.job.LocalDir()); err != nil {
		return err
	}
	sealed := s.run.info.Isolated && s.Network == ""
	s.cached, s.speculate = *cmp.Or(s.Cache, &sealed), *cmp.Or(s.Speculate, &sealed)
	if s.writing = s.Writing; s.program.Lab && s.writing.Format == task.OutputText {
		s.writing.Separator, s.writing.Raw = cmp.Or(s.writing.Separator, " "), true
	}
	s.recipe = s.newRecipe()
	return nil
}

// reading fills in the function's default format.
func (s *stage) reading(reading task.Reading) task.Reading {
	if reading.Format == "" && s.program.Lab {
		reading.Format, reading.Raw = task.Files, true
	}
	reading.Format = cmp.Or(reading.Format, task.Lines)
	return reading
}

func (s *stage) settleMemory() error {
	const smallestShare, largestShare, growth = 128 << 20, 4 << 30, 4
	total := s.run.info.Memory
	share := min(max(total*3/4/int64(s.run.slots), smallestShare), largestShare) &^ (1<<20 - 1)
	s.memory = cmp.Or(s.Memory, min(cmp.Or(s.run.info.DefaultMemory, share), cmp.Or(s.MaxMemory, total)))
	s.maxMemory = min(cmp.Or(s.MaxMemory, growth*s.memory), total)
	if s.memory > total {
		return fmt.Errorf("memory is %s, but the %s runtime has only %s", humanize.IBytes(uint64(s.memory)), s.run.info.Name, humanize.IBytes(uint64(total)))
	}
	return nil
}

func (s *stage) execute(ctx context.Context) (err error) {
	if err := s.plan(ctx); err != nil {
		if s == s.run.stages[0] {
			return SetupError{err}
		}
		return err
	}
	if s.run.DryRun {
		return s.foresee(ctx)
	}
	if s.handover, err = checkHandover(ctx, s.maps); err != nil {
		return err
	}
	// Maps that are reused fix the boundaries, even if their sample gave none.
	if s.layout.Range && s.layout.Reducers > 1 && s.layout.Boundaries == nil && len(s.results()) == 0 {
		if err := s.sample(ctx); err != nil {
			return err
		}
	}
	if err := s.saveState(ctx, false); err != nil {
		return err
	}
	s.numbers = numberMaps(s.mapResults)
	// With many files this takes a while, and the containers' start hides it.
	saved, planned := make(chan error, 1), s.planToSave()
	go func() { saved <- s.store.SavePlan(context.WithoutCancel(ctx), planned) }()
	err = s.newDriver(task.Map, s.maps).drive(ctx)
	if err != nil && ctx.Err() == nil {
		// A task that reads a changing file may fail in any way.
		err = cmp.Or(s.checkInputs(ctx), err)
	} else if err == nil && s.layout.Reducers == 0 {
		err = s.checkInputs(ctx)
	}
	return cmp.Or(err, <-saved, s.store.SaveOutputs(context.WithoutCancel(ctx), s.outputs))
}

// sample chooses the range boundaries.
func (s *stage) sample(ctx context.Context) error {
	samples, every := s.sizing().Sample(s.maps, s.layout.Reducers)
	d := s.newDriver(task.Sample, samples)
	d.sampleEvery = every
	err := d.drive(ctx)
	if _, failed := errors.AsType[*TaskError](err); failed {
		// The maps meet the same fault, and can say on which record. If they get past it, only the balance suffers.
		s.run.Observer.Note("sampling the keys failed, so the parts may be uneven")
		err = nil
	}
	s.layout.Boundaries = plan.Boundaries(d.keys, s.layout.Reducers)
	return err
}

func (s *stage) saveState(ctx context.Context, finished bool) error {
	return s.store.Save(ctx, store.State{Recipe: s.recipe.all(), Layout: s.layout, Finished: finished})
}

func (s *stage) planToSave() store.Plan {
	saved := store.Plan{Layout: s.layout, Numbers: s.numbers}
	for _, m := range s.maps {
		saved.Maps = append(saved.Maps, m.Pieces)
	}
	return saved
}

// results lists the committed results, maps first.
func (s *stage) results() []*store.Record {
	return slices.DeleteFunc(slices.Concat(s.mapResults, s.reduceResults), func(r *store.Record) bool { return r == nil })
}

// parts lists the results that hold the stage's output, in order.
func (s *stage) parts() []*store.Record {
	if s.layout.Reducers == 0 {
		return s.mapResults
	}
	return s.reduceResults
}

// skipBudget is how many records the earlier stages have left for this one to set aside.
func (s *stage) skipBudget() int {
	budget := s.run.job.SkipBadRecords
	for _, earlier := range s.run.stages[:slices.Index(s.run.stages, s)] {
		budget -= countSkipped(earlier.results())
	}
	return budget
}

func countSkipped(records []*store.Record) (n int) {
	for _, record := range records {
		n += len(record.Skipped)
	}
	return n
}
