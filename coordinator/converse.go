package coordinator

import (
	"cmp"
	"fmt"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/wire"
	"github.com/mrctl/mrctl/runner"
)

// conversation is the coordinator's end of the protocol with one worker.
type conversation struct {
	*attempt
	// answers keeps a worker that does not read from holding the conversation up.
	answers              chan wire.Answer
	assigned, lastAnswer time.Time
	progress             task.Progress
	workerRoot           string
}

const (
	// applyPatience is how long a worker that has started may take to ask for its task.
	applyPatience = time.Minute
	// exitPatience is how long it may take to exit when it is done.
	exitPatience = 5 * time.Second
	renewEvery   = wire.Lease / 12
)

// converse serves the worker until its result is known.
func (a *attempt) converse() (failure *task.Failure) {
	worker, c := a.worker, &conversation{attempt: a, answers: make(chan wire.Answer, 4)}
	go func() {
		for answer := range c.answers {
			// A worker that cannot be written to has ended, or will ask again.
			_ = wire.Send(worker, answer)
		}
	}()
	defer close(c.answers)
	calls := wire.Receive[wire.Call](worker)
	submission, failure := c.serve(calls)
	go func() {
		for range calls {
		}
	}()
	if submission != nil && submission.Result.Failure == nil && a.shell {
		failure = c.openShell()
	}
	c.answer(wire.Answer{Done: true})
	if failure != nil || a.stage.run.info.Remote && submission != nil {
		worker.Kill()
	}
	if submission != nil {
		a.watcher.submitted(a)
		a.entry.PeakMemory = submission.PeakMemory
		if failure = cmp.Or(failure, submission.Result.Failure); failure == nil && !a.shell {
			failure = a.commit(submission)
		}
	}
	// A worker that has submitted has ended all its processes, so the next need not wait for its container to go.
	if submission == nil {
		failure = cmp.Or(failure, c.explainExit(a.awaitExit()))
	}
	a.entry.Ended = time.Now()
	return failure
}

func (a *attempt) awaitExit() runner.Exit {
	defer time.AfterFunc(exitPatience, a.worker.Kill).Stop()
	return a.worker.Wait()
}

// serve answers calls until the worker has submitted for good, or has ended.
func (c *conversation) serve(calls <-chan wire.Call) (*wire.Submission, *task.Failure) {
	mute := time.AfterFunc(applyPatience, c.worker.Kill)
	defer mute.Stop()
	for call := range calls {
		switch {
		case call.ApplyTask != nil:
			mute.Stop()
			if failure := c.applyTask(call.ApplyTask); failure != nil {
				return nil, failure
			}
		case call.Heartbeat != nil:
			c.progress = call.Heartbeat.Progress
			c.watcher.heard(c.attempt, c.progress, c.log.add([]byte(call.Heartbeat.Log)))
			if time.Since(c.lastAnswer) > renewEvery {
				c.answer(wire.Answer{})
			}
		case call.SubmitTask != nil:
			if final, failure := c.submitTask(call.SubmitTask); final {
				return call.SubmitTask, failure
			}
		}
	}
	return nil, nil
}

func (c *conversation) answer(answer wire.Answer) {
	c.lastAnswer = time.Now()
	select {
	case c.answers <- answer:
	default:
	}
}

func (c *conversation) applyTask(application *wire.Application) *task.Failure {
	s := c.stage
	if application.Version != wire.Version {
		return &task.Failure{Outcome: task.Lost, Permanent: true, Message: "the image or the worker is from another version of mrctl: build or install it again"}
	}
	if c.spec.Contained && !application.SeesOOMKills && !s.run.warnedOfOOM.Swap(true) {
		s.run.Observer.Note("containers here cannot read their cgroup, so a killed child process is noticed only if the function then fails")
	}
	if c.assigned.IsZero() {
		c.entry.Working = time.Now()
		c.watcher.applied(c.attempt)
	} else if !s.run.info.Remote || time.Since(c.assigned) < wire.RemoteHeartbeatEvery {
		// The answer is still on its way.
		return nil
	}
	c.assigned, c.workerRoot = time.Now(), application.Root
	c.answer(wire.Answer{Task: c.assignment()})
	return nil
}

func (c *conversation) assignment() *wire.Assignment {
	s := c.stage
	assignment := &wire.Assignment{Spec: c.spec, Function: s.program.Function, Env: s.Env, Secrets: s.Secrets, Hold: c.shell}
	if s.run.info.Remote {
		assignment.Remote, assignment.Discard = &c.inbound, c.inspect != nil
	}
	return assignment
}

// submitTask reports whether a submission is the last. If not, it gives the worker its tickets.
func (c *conversation) submitTask(submission *wire.Submission) (final bool, failure *task.Failure) {
	if !submission.WantsTickets() {
		return true, nil
	}
	if c.uploads == nil {
		c.storing = true
		uploads, err := c.stage.store.BeginUploads(c.ctx, c.record, submission.Listing)
		if err != nil {
			return true, lost(err)
		}
		c.uploads = uploads
	}
	c.answer(wire.Answer{Tickets: c.uploads.Tickets()})
	return false, nil
}

// explainExit judges a worker that ended without submitting. A function cannot
// end its worker except through memory, so anything else is not its fault.
func (c *conversation) explainExit(exit runner.Exit) *task.Failure {
	if exit.OutOfMemory {
		const message = "the container was killed for using more than its memory"
		return &task.Failure{Outcome: task.OutOfMemory, Message: message, Suspects: c.progress.Suspects(message)}
	}
	failure := &task.Failure{Outcome: task.Lost, Message: fmt.Sprintf("the worker ended with status %d before it reported", exit.Code)}
	if exit.Code < 0 {
		failure.Message = "the worker was lost"
	}
	if exit.Detail != "" {
		failure.Message += ": " + c.stage.redactor.Text(exit.Detail)
	}
	return failure
}
