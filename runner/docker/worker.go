package docker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/internal/stream"
)

const (
	// killTimeout is how long after Kill a container counts as out of reach.
	killTimeout = 15 * time.Second
	// drainTimeout is how long an ended container's output may take to arrive.
	drainTimeout = 5 * time.Second
	// killedStatus is the exit status after SIGKILL.
	killedStatus = 137
)

var errOutOfReach = errors.New("the engine did not end it when told to")

// worker is one container.
type worker struct {
	runner  *Runner
	id      string
	streams types.HijackedResponse
	stdout  *stream.Pipe
	stderr  stream.Tail
	// drained is closed when all output has arrived.
	drained chan struct{}
	events  *containerEvents

	exited   <-chan container.WaitResponse
	lost     <-chan error
	stopWait context.CancelCauseFunc
	// doomed ends at Kill, and when the runner closes.
	doomed context.Context
	kill   context.CancelFunc

	// ended is closed when exit is set.
	ended chan struct{}
	exit  runner.Exit
}

func (r *Runner) newWorker(id string, streams types.HijackedResponse) *worker {
	w := &worker{
		runner: r, id: id, streams: streams, stdout: stream.NewPipe(), events: r.events.follow(id),
		drained: make(chan struct{}), ended: make(chan struct{}),
	}
	w.doomed, w.kill = context.WithCancel(r.open)
	waiting, stopWait := context.WithCancelCause(r.life)
	w.stopWait = stopWait
	w.exited, w.lost = r.client.ContainerWait(waiting, id, container.WaitConditionNextExit)
	go func() {
		defer close(w.drained)
		defer w.stdout.Close()
		// A broken stream ends the worker, and Wait says why.
		_, _ = stdcopy.StdCopy(w.stdout, &w.stderr, streams.Reader)
	}()
	return w
}

func (w *worker) Read(p []byte) (int, error)  { return w.stdout.Read(p) }
func (w *worker) Write(p []byte) (int, error) { return w.streams.Conn.Write(p) }
func (w *worker) ID() string                  { return w.id }
func (w *worker) Kill()                       { w.kill() }

func (w *worker) Wait() runner.Exit {
	<-w.ended
	return w.exit
}

// supervise follows a started container to its end.
func (w *worker) supervise() {
	defer close(w.ended)
	spare := context.AfterFunc(w.doomed, w.terminate)
	status, err := w.awaitExit()
	killed := !spare()
	w.stdout.Release()
	if err != nil {
		w.detach()
		w.runner.discard(w.id)
		w.exit = runner.Exit{Code: -1, Detail: "lost touch with the container: " + err.Error()}
		return
	}
	select {
	case <-w.drained:
	case <-time.After(drainTimeout):
	}
	if status != 0 && !killed {
		w.events.settle(status)
	}
	w.detach()

	w.exit = runner.Exit{Code: status, Detail: w.stderr.String()}
	switch {
	case status == 0:
	case w.events.outOfMemory.happened():
		w.exit.OutOfMemory = true
	case w.events.signalled.happened() && !killed:
		// An engine that shuts down stops its containers first.
		w.exit.Code = -1
		w.exit.Detail = strings.TrimSpace(fmt.Sprintf(
			"%s\nthe container was stopped from outside, or with its engine (exit status %d)", w.exit.Detail, status))
	}
}

func (w *worker) awaitExit() (status int, err error) {
	select {
	case response := <-w.exited:
		if response.Error != nil {
			return 0, errors.New(response.Error.Message)
		}
		return int(response.StatusCode), nil
	case err := <-w.lost:
		return 0, err
	}
}

func (w *worker) terminate() {
	giveUp := time.AfterFunc(killTimeout, func() { w.stopWait(errOutOfReach) })
	defer giveUp.Stop()
	w.stdout.Release()
	// This fails when the container has just ended, or the engine is away. Both end the wait.
	_ = w.runner.client.ContainerKill(w.runner.life, w.id, "KILL")
	<-w.ended
}

// detach frees all that follows the container.
func (w *worker) detach() {
	w.kill()
	w.stopWait(nil)
	w.runner.events.forget(w.id)
	w.streams.Close()
	w.stdout.Release()
	<-w.drained
}
