package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/coordinator/plan"
	"github.com/mrctl/mrctl/coordinator/schedule"
	"github.com/mrctl/mrctl/coordinator/store"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/wire"
	"github.com/mrctl/mrctl/runner"
)

// Debugging says which task to run again, and how.
type Debugging struct {
	// Task is a name such as map-3 or count/reduce-0.
	Task string
	// Shell opens a shell in place of the function.
	Shell bool
	// Log gets what the function prints.
	Log io.Writer
}

// Debug runs one task of the job's last run again, with the job's present code and limits, and commits nothing.
func Debug(ctx context.Context, job *configs.Job, options Options, debugging Debugging) (*task.Result, error) {
	r := &run{Options: options, job: job}
	defer r.close()
	held, err := r.open(ctx)
	if err == nil {
		r.history, err = history.Begin("", history.Run{})
	}
	var d *driver
	var id schedule.TaskID
	if err == nil {
		d, id, err = r.recallTask(held, debugging.Task)
	}
	if err != nil {
		return nil, SetupError{err}
	}
	defer d.manifest.remove(held)
	return d.debug(held, id, debugging)
}

// recallTask rebuilds as much of the last run as one of its tasks needs.
func (r *run) recallTask(ctx context.Context, name string) (*driver, schedule.TaskID, error) {
	var known []string
	for _, s := range r.stages {
		saved, err := s.store.LoadPlan(ctx)
		if err != nil {
			return nil, schedule.TaskID{}, err
		}
		if saved == nil {
			continue
		}
		for kind, count := range map[task.Kind]int{task.Map: len(saved.Maps), task.Reduce: saved.Layout.Reducers} {
			for index := range count {
				if task.Name(s.Name, kind, index) == name {
					d, err := s.restore(ctx, saved, kind)
					return d, schedule.TaskID{Kind: kind, Index: index}, err
				}
			}
			if count > 0 {
				known = append(known, task.Name(s.Name, kind, 0)+" to "+task.Name(s.Name, kind, count-1))
			}
		}
	}
	if known == nil {
		return nil, schedule.TaskID{}, errors.New("no run of this job is stored: run it first, with the same output and work_dir")
	}
	slices.Sort(known)
	return nil, schedule.TaskID{}, fmt.Errorf("the last run has no task %s; it has %s", name, strings.Join(known, ", "))
}

func (s *stage) restore(ctx context.Context, saved *store.Plan, kind task.Kind) (_ *driver, err error) {
	s.layout, s.numbers = saved.Layout, saved.Numbers
	if s.outputs, err = s.store.LoadOutputs(ctx); err != nil {
		return nil, err
	}
	for _, pieces := range saved.Maps {
		s.maps = append(s.maps, plan.Map{Pieces: pieces})
	}
	d := s.newDriver(task.Map, s.maps)
	if kind == task.Reduce {
		records := make([]*store.Record, len(s.outputs))
		for i, output := range s.outputs {
			records[i] = &store.Record{ID: output.ID}
		}
		var damaged []int
		if d.partitions, damaged, err = s.store.Partitions(ctx, records, s.layout.Reducers); err != nil {
			return nil, err
		}
		if len(records) == 0 || damaged != nil {
			return nil, errors.New("the results of the maps are not stored: run the job with --keep-intermediate first")
		}
		d.reduceKeys = s.recipe.reduceKeys(d.partitions)
		if err := d.writeManifest(ctx); err != nil {
			return nil, err
		}
	}
	return d, s.side.copyTo(ctx, &s.run.stores, s.store.Side())
}

// debug runs the one attempt under a scheduler of its own, so that the same watchdog applies.
func (d *driver) debug(ctx context.Context, id schedule.TaskID, debugging Debugging) (result *task.Result, err error) {
	config := d.config()
	config.Reducers, config.SkipBudget = 0, 0
	scheduler, actions := schedule.New(time.Now(), config, make([]schedule.Work, 1))
	start := actions[0].(schedule.Start)
	watch := &foreground{scheduler: scheduler, id: start.ID, log: debugging.Log}
	start.ID.TaskID = id
	a := d.newAttempt(ctx, start)
	defer a.cleanUp()
	defer context.AfterFunc(ctx, a.kill)()
	a.watcher, a.shell = watch, debugging.Shell
	a.inspect = func(reported *task.Result) { result = reported }
	failure := a.run()
	_, _ = debugging.Log.Write(a.log.rest())
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if watch.killed {
		failure = scheduler.Ended(time.Now(), watch.id, failure, 0)[0].(schedule.Settle).Failure
	}
	if failure != nil && debugging.Shell {
		return nil, SetupError{failure}
	}
	if failure != nil {
		// The log has been shown already.
		a.log = attemptLog{}
		return nil, a.explain(ctx, failure, "")
	}
	return result, nil
}

// foreground shows an attempt's output as it comes.
type foreground struct {
	scheduler *schedule.Scheduler
	id        schedule.AttemptID
	log       io.Writer
	killed    bool
}

func (f *foreground) applied(*attempt) {
	f.scheduler.Tick(time.Now())
	f.scheduler.Applied(time.Now(), f.id)
}

func (f *foreground) submitted(*attempt) { f.scheduler.Submitted(f.id) }

func (f *foreground) heard(a *attempt, progress task.Progress, log []byte) {
	_, _ = f.log.Write(log)
	f.scheduler.Heard(time.Now(), f.id, progress)
	if len(f.scheduler.Tick(time.Now())) > 0 {
		f.killed = true
		a.kill()
	}
}

// openShell keeps a holding worker's lease alive while the user has a shell beside it.
func (c *conversation) openShell() *task.Failure {
	worker, ok := c.worker.(runner.Shell)
	if !ok {
		return lost(fmt.Errorf("the %s runtime opens no shell: add --runtime docker", c.stage.run.info.Name))
	}
	env := c.assignment().Environment(c.workerRoot)
	if len(c.spec.Splits) > 0 {
		env = append(env, "MRCTL_FILE="+path.Join(c.workerRoot, string(c.spec.Splits[0].Path)))
	}
	closed := make(chan error, 1)
	go func() { closed <- worker.Shell(context.WithoutCancel(c.ctx), task.WorkDir, env) }()
	for renewals := time.Tick(renewEvery); ; {
		select {
		case err := <-closed:
			return lost(err)
		case <-renewals:
			c.answer(wire.Answer{})
		}
	}
}
