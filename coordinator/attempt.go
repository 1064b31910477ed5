package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/mrctl/mrctl/coordinator/plan"
	"github.com/mrctl/mrctl/coordinator/schedule"
	"github.com/mrctl/mrctl/coordinator/store"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/handoff"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/wire"
	"github.com/mrctl/mrctl/internal/storage"
	"github.com/mrctl/mrctl/runner"
)

// attempt is one worker's try at a task. Its own goroutine runs it, and hands it back to the driver when it has ended.
type attempt struct {
	schedule.Start
	stage   *stage
	watcher watcher
	ctx     context.Context
	kill    context.CancelFunc

	spec     task.Spec
	pieces   []plan.Piece
	manifest storage.Object
	bytes    int64
	// root is its folder on this machine.
	root    string
	mounts  []runner.Mount
	inbound handoff.Inbound

	worker runner.Worker
	entry  history.Attempt
	log    attemptLog
	// record describes the result. storing is true once any of it may be in the store.
	record  *store.Record
	storing bool
	uploads store.Uploads
	keys    []task.KeyCount
	// inspect, if set, takes the place of the commit. shell is for a worker that holds.
	inspect func(*task.Result)
	shell   bool
}

// watcher hears from a running attempt, on its goroutine.
type watcher interface {
	applied(*attempt)
	submitted(*attempt)
	heard(a *attempt, progress task.Progress, log []byte)
}

func (d *driver) newAttempt(ctx context.Context, start schedule.Start) *attempt {
	s, kind, index := d.stage, d.kindOf(start.ID.Kind), start.ID.Index
	id := fmt.Sprintf("%s-%d-%s", kind, index, strings.ToLower(rand.Text()[:10]))
	a := &attempt{
		Start: start, stage: s, root: s.run.state.Attempt(id),
		entry:  history.Attempt{Number: start.ID.Number, Backup: start.Backup, Started: time.Now(), MemoryLimit: start.Memory},
		record: &store.Record{ID: id, Kind: kind, Index: index},
		spec: task.Spec{
			Run: s.run.history.ID(), Stage: s.Name, Kind: kind, Index: index, Attempt: start.ID.Number, ID: id, SampleEvery: d.sampleEvery,
			Reducers: s.layout.Reducers, Range: s.layout.Range, CompressShuffle: s.CompressShuffle, Writing: s.writing, Params: s.Params,
			Commands: task.Commands{
				Mapper: s.Mapper, Combiner: s.Combiner, Reducer: s.Reducer,
				OKExitCodes: s.OKExitCodes, KeyFields: s.KeyFields, PartitionFields: s.PartitionFields,
			},
			Contained: s.run.info.Isolated || s.run.info.Remote, Memory: start.Memory, AtMaxMemory: start.AtMaxMemory,
			Timeout: s.Timeout, StallTimeout: s.StallTimeout, SkipBudget: start.SkipBudget,
		},
	}
	a.ctx, a.kill = context.WithCancel(context.WithoutCancel(ctx))
	for _, suspect := range start.Skip {
		a.spec.Skip = append(a.spec.Skip, suspect.Position)
	}
	if kind == task.Reduce {
		a.record.Key, a.bytes, a.manifest = d.reduceKeys[index], d.partitions[index].Bytes, d.manifest.Object
	} else {
		a.record.Key, a.bytes, a.pieces = d.mapKey, d.inputs[index].Bytes(), d.inputs[index].Pieces
		a.record.Pieces, a.spec.Boundaries = a.pieces, s.layout.Boundaries
	}
	if kind == task.Map {
		a.spec.Index, a.record.Index = s.numbers[index], s.numbers[index]
	}
	return a
}

// name is what users call the task. Its function may see another index.
func (a *attempt) name() string { return task.Name(a.spec.Stage, a.spec.Kind, a.ID.Index) }

// run returns nil if the attempt's result is in the store.
func (a *attempt) run() *task.Failure {
	if failure := a.setUp(); failure != nil {
		return failure
	}
	s := a.stage
	// Scratch is for the input, the output and a merge pass.
	worker, err := s.run.runner.Start(a.ctx, runner.Spec{
		Program: s.program, Run: a.spec.Run, Name: "mrctl-" + a.spec.Run + "-" + a.spec.ID,
		Dir: filepath.Join(a.root, runner.TaskDir), Mounts: a.mounts,
		Memory: a.Memory, CPUs: s.CPUs, Scratch: 3 * a.bytes, Network: s.Network,
	})
	if err != nil {
		return notStarted(err)
	}
	a.worker, a.entry.Worker = worker, worker.ID()
	a.recordEntry()
	defer context.AfterFunc(a.ctx, worker.Kill)()
	return a.converse()
}

// notStarted goes by the runner's word: a file that is missing may be the socket of an engine that restarts.
func notStarted(err error) *task.Failure {
	if _, permanent := errors.AsType[runner.Permanent](err); permanent || errors.Is(err, syscall.ENOSPC) {
		return lost(err)
	}
	return &task.Failure{Outcome: task.Lost, Message: err.Error()}
}

// lost turns an error of the coordinator's into a failure that is not the function's.
func lost(err error) *task.Failure {
	failure := handoff.TransferFailure(err)
	if _, permanent := errors.AsType[runner.Permanent](err); permanent || errors.Is(err, os.ErrPermission) {
		failure.Permanent = true
	}
	return failure
}

// setUp makes the attempt's folder, and brings to it what is not mounted.
func (a *attempt) setUp() *task.Failure {
	if !a.stage.run.info.Remote {
		err := os.MkdirAll(filepath.Join(a.root, task.TempDir), 0o777)
		if err := cmp.Or(err, os.WriteFile(filepath.Join(a.root, task.MarkerFile), nil, 0o666)); err != nil {
			return lost(err)
		}
	}
	a.spec.SyncSegments = onOneDevice(a.root, a.stage.run.info.Syncs)
	if err := a.supply(); err != nil || a.stage.run.info.Remote {
		return lost(err)
	}
	return a.inbound.Fetch(a.ctx, a.root, &a.spec, nil)
}

// commit puts the result of a function that succeeded into the store.
func (a *attempt) commit(submission *wire.Submission) (failure *task.Failure) {
	s, result, listing := a.stage, &submission.Result, submission.Listing
	if !s.run.info.Remote {
		if listing, failure = handoff.Collect(a.root, &a.spec, result); failure != nil {
			return failure
		}
	}
	if a.inspect != nil {
		a.inspect(result)
		return nil
	}
	if a.record.Stats = result.Stats; a.spec.Kind == task.Sample {
		a.keys = result.Keys
		return nil
	}
	if err := s.handover.confirm(a.ctx, a.pieces); err != nil {
		return lost(runner.Permanent{Err: err})
	}
	for _, name := range listing.Refused {
		s.run.Observer.Note(fmt.Sprintf("%s left %s, which is not a regular file and is not published", a.name(), name))
	}
	a.record.Files, a.record.Read, a.record.Counters = listing.Files, result.Read, result.Counters
	a.record.Skipped = a.describe(a.ctx, append(result.Skipped, a.Skip...))
	a.storing = true
	if err := a.deliver(submission, listing); err != nil {
		return lost(err)
	}
	return lost(s.store.Commit(a.ctx, a.record, result.Segments))
}

// deliver brings the result's files to the store, unless the worker has.
func (a *attempt) deliver(submission *wire.Submission, listing *handoff.Listing) (err error) {
	s, etags := a.stage, submission.ETags
	if !s.run.state.InS3() {
		return s.store.Adopt(a.ctx, a.record, a.root)
	}
	if !s.run.info.Remote {
		if a.uploads, err = s.store.BeginUploads(a.ctx, a.record, listing); err != nil {
			return err
		}
		if etags, err = listing.Send(a.ctx, a.root, &a.spec, a.uploads.Tickets(), nil); err != nil {
			return err
		}
	}
	return a.uploads.Complete(a.ctx, a.record, etags)
}

func (a *attempt) recordEntry() {
	a.stage.run.history.Attempt(a.spec.Stage, a.spec.Kind, a.ID.Index, a.entry)
}

func (a *attempt) recordEnd(failure *task.Failure) {
	a.entry.Outcome = task.Succeeded
	if failure != nil {
		a.entry.Outcome, a.entry.Error = failure.Outcome, failure.Message
	}
	if a.entry.Ended.IsZero() {
		a.entry.Ended = time.Now()
	}
	if rest := a.log.rest(); len(rest) > 0 {
		a.stage.run.history.Log(a.spec.Stage, a.spec.Kind, a.ID.Index, a.ID.Number, rest)
	}
	// An attempt that was called off before it had a worker never happened.
	if a.entry.Worker != "" || a.entry.Outcome != task.Superseded {
		a.recordEntry()
	}
}

// cleanUp ignores errors: the next run removes what is left.
func (a *attempt) cleanUp() {
	if a.worker != nil {
		a.awaitExit()
	}
	_ = storage.Local{}.RemoveAll(a.ctx, a.root)
}
