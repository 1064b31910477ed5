// Package worker is the first process of a container. It pulls one task from
// the coordinator, hosts the function through go-plugin, and reports how that
// ended. It imports only internal/sdk from this module.
package worker

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/mrctl/mrctl/internal/sdk/cgroup"
	"github.com/mrctl/mrctl/internal/sdk/handoff"
	"github.com/mrctl/mrctl/internal/sdk/redact"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/wire"
)

// worker is the state of one attempt.
type worker struct {
	*wire.Assignment
	root    string
	channel *channel
	log     *log
	// transfers counts what the worker moves itself, and gauge is the function's.
	transfers, gauge *task.Gauge
	gaugeFile        *os.File
}

// Run works on one task under the folder root.
func Run(root string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	ctx, channel, err := openChannel(ctx)
	if err != nil {
		return err
	}
	answer, err := channel.call(ctx, wire.Call{ApplyTask: &wire.Application{Version: wire.Version, Root: root, SeesOOMKills: cgroup.Readable()}}, func(a wire.Answer) bool { return a.Task != nil })
	if err != nil {
		return err
	}
	redactor := redact.New(answer.Task.Env, answer.Task.Secrets)
	w := &worker{Assignment: answer.Task, root: root, channel: channel, log: &log{redactor: redactor}, transfers: new(task.Gauge)}
	w.log.send = w.heartbeat
	if err := w.shareGauge(); err != nil {
		return err
	}
	go w.beat(ctx)

	var submission wire.Submission
	if submission.Result.Failure = w.setUp(ctx); submission.Result.Failure == nil && !w.Hold {
		submission.Result, submission.PeakMemory = w.runFunction(ctx)
		redactor.Result(&submission.Result)
	}
	w.log.finish()
	w.heartbeat()
	if submission.Result.Failure == nil && w.Remote != nil && !w.Discard {
		submission.Result.Failure = w.upload(ctx, &submission)
	}
	_, err = channel.call(ctx, wire.Call{SubmitTask: &submission}, func(a wire.Answer) bool { return a.Done })
	return err
}

func (w *worker) setUp(ctx context.Context) *task.Failure {
	if w.Remote != nil {
		if failure := w.Remote.Fetch(ctx, w.root, &w.Spec, w.transfers.Advance); failure != nil {
			return failure
		}
	} else if _, err := os.Stat(filepath.Join(w.root, task.MarkerFile)); err != nil {
		return &task.Failure{Outcome: task.Lost, Permanent: true, Message: "the engine cannot see this machine's files (" + err.Error() +
			"): use an engine on this machine, or share the job's folders with it"}
	}
	return handoff.TransferFailure(handoff.MakeFolders(w.root, &w.Spec))
}

func (w *worker) upload(ctx context.Context, submission *wire.Submission) (failure *task.Failure) {
	if submission.Listing, failure = handoff.Collect(w.root, &w.Spec, &submission.Result); failure != nil {
		return failure
	}
	if !submission.WantsTickets() {
		return nil
	}
	answer, err := w.channel.call(ctx, wire.Call{SubmitTask: submission}, func(a wire.Answer) bool { return a.Tickets != nil || a.Done })
	if err == nil && answer.Done {
		err = errors.New("the result is not wanted")
	}
	if err == nil {
		submission.ETags, err = submission.Listing.Send(ctx, w.root, &w.Spec, answer.Tickets, w.transfers.Advance)
	}
	return handoff.TransferFailure(err)
}
