package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/mrctl/mrctl/coordinator/plan"
	"github.com/mrctl/mrctl/coordinator/schedule"
	"github.com/mrctl/mrctl/coordinator/store"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// driver is the shell around a scheduler: it feeds it events and the time, and
// does what it returns. Only the goroutine in drive touches it.
type driver struct {
	*stage
	// kind is Map, or Sample when the scheduler's maps are the samples.
	kind        task.Kind
	inputs      []plan.Map
	mapKey      string
	sampleEvery int64
	keys        []task.KeyCount

	scheduler *schedule.Scheduler
	events    chan func(now time.Time) []schedule.Action
	attempts  map[schedule.AttemptID]*attempt
	// prepared is true once the stage is ready for its first attempt.
	prepared bool
	// lastFailed is the latest failed attempt of each task.
	lastFailed map[schedule.TaskID]*attempt
	reduceKeys []string
	partitions []store.Partition
	manifest   manifest
	growth     growth
	pinging    atomic.Bool
	// err is why the driver stopped the scheduler.
	err error
}

func (s *stage) newDriver(kind task.Kind, inputs []plan.Map) *driver {
	return &driver{
		stage: s, kind: kind, inputs: inputs, mapKey: s.recipe.mapKey(s.layout),
		events:   make(chan func(time.Time) []schedule.Action, s.run.slots),
		attempts: map[schedule.AttemptID]*attempt{}, lastFailed: map[schedule.TaskID]*attempt{},
	}
}

const (
	tickEvery      = 25 * time.Millisecond
	ticksPerReport = 8
)

// drive returns when the scheduler has finished. Containers may still be on their way out.
func (d *driver) drive(ctx context.Context) error {
	var actions []schedule.Action
	d.scheduler, actions = schedule.New(time.Now(), d.config(), d.work())
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	defer d.report()
	defer func() { d.manifest.remove(ctx) }()
	for interrupted, ticks := ctx.Done(), 0; ; {
		for ; len(actions) > 0; actions = actions[1:] {
			if finish, ok := actions[0].(schedule.Finish); ok {
				return d.explain(ctx, finish)
			}
			actions = append(actions, d.do(ctx, actions[0])...)
		}
		select {
		case event := <-d.events:
			actions = event(time.Now())
		case <-interrupted:
			interrupted, actions = nil, d.stop(context.Cause(ctx))
		case <-ticker.C:
			if ticks++; ticks%ticksPerReport == 1 {
				d.report()
				d.checkReach(ctx)
			}
			actions = d.scheduler.Tick(time.Now())
		}
	}
}

func (d *driver) config() schedule.Config {
	config := schedule.Config{
		Slots: d.run.slots, Capacity: d.run.info.Memory, Memory: d.memory, MaxMemory: d.maxMemory,
		Timeout: d.Timeout, StallTimeout: d.StallTimeout, MaxAttempts: d.MaxAttempts,
		SkipBudget: d.skipBudget(), Speculate: d.speculate,
	}
	if d.kind == task.Map {
		config.Reducers = d.layout.Reducers
	}
	return config
}

func (d *driver) work() []schedule.Work {
	work := make([]schedule.Work, len(d.inputs))
	for index := range d.inputs {
		var result *store.Record
		if d.kind == task.Map {
			result = d.mapResults[index]
		} else {
			d.noteTask(history.Task{Stage: d.Name, Kind: task.Sample, Index: index, Input: d.inputs[index].Describe()})
		}
		work[index] = workOf(d.inputs[index].Bytes(), result)
	}
	return work
}

func workOf(bytes int64, result *store.Record) schedule.Work {
	if result == nil {
		return schedule.Work{Bytes: bytes}
	}
	return schedule.Work{Bytes: bytes, Done: true, Skipped: len(result.Skipped)}
}

// kindOf tells the samples from the maps, which the scheduler does not.
func (d *driver) kindOf(scheduled task.Kind) task.Kind {
	if scheduled == task.Map {
		return d.kind
	}
	return scheduled
}

func (d *driver) stop(err error) []schedule.Action {
	if d.err == nil {
		d.err = err
	}
	return d.scheduler.Stop(time.Now(), &task.Failure{Outcome: task.Lost, Message: err.Error()})
}

func (d *driver) do(ctx context.Context, action schedule.Action) (next []schedule.Action) {
	var err error
	switch action := action.(type) {
	case schedule.Start:
		err = d.start(ctx, action)
	case schedule.Kill:
		d.attempts[action.ID].kill()
	case schedule.Settle:
		err = d.settle(ctx, action)
	case schedule.Reset:
		err = d.reset(ctx, action.Map)
	case schedule.Partition:
		// Settling the last map may have stopped the stage.
		if d.report(); d.err == nil {
			next, err = d.beginReducing(ctx)
		}
	}
	if err != nil {
		return d.stop(err)
	}
	return next
}

func (d *driver) start(ctx context.Context, start schedule.Start) (err error) {
	if !d.prepared {
		d.prepared = true
		err = cmp.Or(d.run.state.Unfinish(ctx), d.side.copyTo(ctx, &d.run.stores, d.store.Side()))
	}
	if last := d.lastFailed[start.ID.TaskID]; err == nil && last != nil && last.spec.Kind == task.Reduce && last.entry.Outcome == task.Lost && last.manifest == d.manifest.Object {
		// The fault may have been in the manifest, or its URLs may have expired. Reducers that were lost together share the new one.
		err = d.writeManifest(ctx)
	}
	a := d.newAttempt(ctx, start)
	d.attempts[start.ID] = a
	a.watcher = d
	if err != nil {
		a.kill()
	}
	d.cleaning.Go(func() {
		defer a.cleanUp()
		failure := a.run()
		d.events <- func(now time.Time) []schedule.Action {
			return d.scheduler.Ended(now, start.ID, failure, len(a.record.Skipped))
		}
	})
	return err
}

func (d *driver) applied(a *attempt) {
	d.events <- func(now time.Time) []schedule.Action {
		d.scheduler.Applied(now, a.ID)
		return nil
	}
}

func (d *driver) submitted(a *attempt) {
	d.events <- func(time.Time) []schedule.Action {
		d.scheduler.Submitted(a.ID)
		return nil
	}
}

func (d *driver) heard(a *attempt, progress task.Progress, log []byte) {
	if len(log) > 0 {
		d.run.history.Log(d.Name, a.spec.Kind, a.ID.Index, a.ID.Number, log)
	}
	d.events <- func(now time.Time) []schedule.Action {
		d.scheduler.Heard(now, a.ID, progress)
		return nil
	}
}

// settle makes an attempt's result its task's, or drops it.
func (d *driver) settle(ctx context.Context, settle schedule.Settle) error {
	a := d.attempts[settle.ID]
	delete(d.attempts, settle.ID)
	a.recordEnd(settle.Failure)
	if failure := settle.Failure; failure != nil {
		if failure.Outcome != task.Superseded {
			d.lastFailed[a.ID.TaskID] = a
		}
		if a.storing {
			return d.store.Drop(context.WithoutCancel(ctx), a.record)
		}
		return nil
	}
	delete(d.lastFailed, a.ID.TaskID)
	d.recordCommit(a.ID.Index, a.record)
	switch a.spec.Kind {
	case task.Sample:
		d.keys = append(d.keys, a.keys...)
	case task.Reduce:
		d.reduceResults[a.ID.Index], d.storedReduces[a.record.Key] = a.record, a.record
	default:
		d.mapResults[a.ID.Index] = a.record
		return d.checkRoom(a.record)
	}
	return nil
}

func (d *driver) reset(ctx context.Context, index int) error {
	record := d.mapResults[index]
	if record == nil {
		return nil
	}
	d.mapResults[index], d.maps[index].Stored = nil, plan.Fresh
	d.recordTask(task.Map, index, nil, "its stored result is damaged")
	d.run.Observer.Note(fmt.Sprintf("the stored result of %s is damaged, so it runs again", task.Name(d.Name, task.Map, index)))
	return d.store.Drop(ctx, record)
}

func (d *driver) beginReducing(ctx context.Context) (actions []schedule.Action, err error) {
	if err := d.checkInputs(ctx); err != nil {
		return nil, err
	}
	var damaged []int
	if d.partitions, d.reduceKeys, damaged, err = d.partition(ctx); err != nil {
		return nil, err
	}
	if damaged != nil {
		return d.scheduler.Damaged(time.Now(), damaged), nil
	}
	work, busy := make([]schedule.Work, len(d.partitions)), false
	for index, partition := range d.partitions {
		work[index] = workOf(partition.Bytes, d.reduceResults[index])
		busy = busy || !work[index].Done
	}
	d.outputs = make([]task.MapOutput, len(d.mapResults))
	for i, record := range d.mapResults {
		d.outputs[i] = task.MapOutput{ID: record.ID, Index: record.Index}
	}
	if busy {
		if err := d.writeManifest(ctx); err != nil {
			return nil, err
		}
	}
	return d.scheduler.Partitioned(time.Now(), work), nil
}

func (d *driver) report() {
	t := d.scheduler.Tally()
	d.run.Observer.Progress(history.Progress{
		Stage: d.Name, Kind: d.kindOf(t.Kind), Tasks: t.Tasks, Done: t.Done, Running: t.Running, Retried: t.Retried, Reused: t.Reused,
		Bytes: t.Bytes, BytesDone: t.BytesDone, BytesReused: t.BytesReused,
	})
}

// checkReach keeps workers from being given up while it is the way to them that is down.
func (d *driver) checkReach(ctx context.Context) {
	if !d.scheduler.Silent(time.Now()) || d.pinging.Swap(true) {
		return
	}
	go func() {
		defer d.pinging.Store(false)
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		if err := d.run.runner.Ping(ctx); err == nil || errors.Is(err, context.Canceled) {
			time.Sleep(time.Second)
			return
		}
		select {
		case d.events <- func(now time.Time) []schedule.Action { d.scheduler.Excuse(now); return nil }:
		default:
		}
	}()
}
