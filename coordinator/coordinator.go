// Package coordinator runs a job. It plans each stage, acts on what the
// scheduler decides, talks to the workers, commits their results and publishes
// the output. It knows runners only by their interface, and never imports cmd.
package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/coordinator/publish"
	"github.com/mrctl/mrctl/coordinator/store"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/inputs"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
	"github.com/mrctl/mrctl/runner"
	"golang.org/x/sync/errgroup"
)

// Options are what a run takes besides its job.
type Options struct {
	// OpenRunner returns the runner, which the run closes.
	OpenRunner func(context.Context) (runner.Runner, error)
	Observer   Observer
	// DryRun only plans. NoCache reuses nothing. KeepIntermediate leaves every mr-X-Y.
	DryRun, NoCache, KeepIntermediate bool
}

// Observer hears how a run goes.
type Observer interface {
	Note(text string)
	Progress(history.Progress)
}

// SetupError is an error that came before any task started.
type SetupError struct{ Err error }

func (e SetupError) Error() string { return e.Err.Error() }
func (e SetupError) Unwrap() error { return e.Err }

// run is the state of one run of a job.
type run struct {
	Options
	job         *configs.Job
	runner      runner.Runner
	info        runner.Info
	slots       int
	stores      storage.Stores
	state       *store.Job
	output      *publish.Output
	history     *history.Recorder
	stages      []*stage
	warnedOfOOM atomic.Bool
}

// Run runs a job. It returns the run's record, also with an error.
func Run(ctx context.Context, job *configs.Job, options Options) (*history.Run, error) {
	r := &run{Options: options, job: job}
	defer r.close()
	held, err := r.open(ctx)
	if err == nil {
		err = r.output.Check(held)
	}
	localDir := job.LocalDir()
	if options.DryRun || err != nil {
		localDir = ""
	}
	var historyErr error
	r.history, historyErr = history.Begin(localDir, history.Run{JobFile: job.File, Runtime: r.info.Name, Output: job.Output})
	if historyErr != nil {
		return history.Unstarted(historyErr), SetupError{historyErr}
	}
	if err != nil {
		err = SetupError{err}
	} else if err = r.execute(held); err != nil && held.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("the lock on the work folder was lost: %w", context.Cause(held))
	}
	err = cmp.Or(task.FullDisk(err), err)
	r.history.Counters(r.counters())
	defer func() {
		if err := r.history.Err(); err != nil {
			r.Observer.Note("the run's history has gaps: " + err.Error())
		}
	}()
	switch {
	case err != nil && ctx.Err() != nil:
		return r.history.End(history.Interrupted, "interrupted"), context.Canceled
	case err != nil:
		return r.history.End(history.Failed, err.Error()), err
	case options.DryRun:
		return r.history.End(history.Planned, ""), nil
	}
	return r.history.End(history.Succeeded, ""), nil
}

// open does all that can fail before a task starts. The context that it returns ends if the job's lock is lost.
func (r *run) open(ctx context.Context) (held context.Context, err error) {
	if r.output, err = publish.Open(&r.stores, r.job.Output); err != nil {
		return nil, err
	}
	if r.state, err = store.Open(&r.stores, r.job.WorkDir, r.job.LocalDir(), r.output.Address()); err != nil {
		return nil, err
	}
	for i := range r.job.Stages {
		r.stages = append(r.stages, newStage(r, &r.job.Stages[i]))
	}
	// A missing input cuts a long compile short, and is the error that counts.
	finding, preparing := errgroup.WithContext(ctx)
	finding.Go(func() error { return r.findInputs(ctx) })
	prepareErr := r.prepare(preparing)
	if err := finding.Wait(); err != nil {
		return nil, err
	}
	if prepareErr != nil || r.DryRun {
		return ctx, prepareErr
	}
	if err := r.signForPods(); err != nil {
		return nil, err
	}
	return r.state.Lock(ctx)
}

// signForPods goes by the runner, as a job that lists kubernetes may run elsewhere.
func (r *run) signForPods() error {
	if !r.info.Remote || r.job.Kubernetes.S3Endpoint == "" {
		return nil
	}
	s3, err := r.stores.S3()
	if err != nil {
		return err
	}
	return s3.SetPodEndpoint(r.job.Kubernetes.S3Endpoint)
}

func (r *run) findInputs(ctx context.Context) error {
	exclude := []string{r.job.Output, r.job.WorkDir, r.job.LocalDir()}
	for _, s := range r.stages {
		named := slices.DeleteFunc(slices.Clone(s.Inputs), func(in configs.Input) bool { return in.Stage != "" })
		if len(named) == 0 {
			continue
		}
		files, notes, err := inputs.Find(ctx, r.stores.For, named, exclude)
		if err != nil {
			return err
		}
		for _, note := range notes {
			r.Observer.Note(note)
		}
		s.files, s.edges = files, readEdges(ctx, files)
	}
	return nil
}

func (r *run) prepare(ctx context.Context) (err error) {
	if r.runner, err = r.OpenRunner(ctx); err != nil {
		r.runner = nil
		return err
	}
	r.info = r.runner.Info()
	for _, warning := range r.info.Warnings {
		r.Observer.Note(warning)
	}
	if r.slots = r.job.Parallelism; r.slots == 0 {
		r.slots = r.info.Slots
	}
	if r.info.Remote && !r.state.InS3() {
		return errors.New("pods cannot reach this machine's files: set work_dir to an s3:// prefix")
	}
	for _, s := range r.stages {
		if err := s.prepare(ctx); err != nil {
			return s.wrap(err)
		}
	}
	return nil
}

func (r *run) execute(ctx context.Context) error {
	for _, s := range r.stages {
		if err := s.execute(ctx); err != nil {
			return s.wrap(err)
		}
	}
	if r.DryRun {
		return nil
	}
	if err := r.publish(ctx); err != nil {
		return err
	}
	if err := r.tidy(ctx); err != nil {
		return fmt.Errorf("the output is complete, but tidying the work folder failed: %w", err)
	}
	return nil
}

func (r *run) close() {
	for _, s := range r.stages {
		s.cleaning.Wait()
	}
	if r.runner != nil {
		if err := r.runner.Close(); err != nil {
			r.Observer.Note(err.Error())
		}
	}
	if r.state != nil {
		r.state.Unlock()
	}
}

func (r *run) counters() map[string]int64 {
	counters := map[string]int64{}
	for _, s := range r.stages {
		for _, record := range s.results() {
			for name, count := range record.Counters {
				counters[name] += count
			}
		}
	}
	return counters
}
