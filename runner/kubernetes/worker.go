package kubernetes

import (
	"context"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"

	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/internal/stream"
)

// worker is one pod. Its mutex may be taken while the runner's is held, and not the other way round.
type worker struct {
	runner *Runner
	name   string
	stdin  outbox
	stdout *stream.Pipe

	// life ends with Kill or Close, or when the pod's last output is in.
	life context.Context
	end  context.CancelFunc
	// changed wakes Start, and news the wait between two attaches.
	changed, news chan struct{}
	// exited is closed when the exit is known, and done when the output has ended too.
	exited, done chan struct{}

	mutex sync.Mutex
	state status
	exit  *runner.Exit

	stdoutTail, stderrTail stream.Tail
}

// status is what is known of a pod.
type status struct {
	// pod is never nil, and never changed in place.
	pod              *core.Pod
	created, started bool
	// bound is when the pod got its node, and heard the last sign of life from there.
	bound, heard time.Time
}

func (s status) holdsQuota() bool { return s.created }
func (s status) holdsNode() bool  { return s.pod.Spec.NodeName != "" }

// newWorker registers a worker, which the caller must then run.
func (r *Runner) newWorker(name string) (*worker, error) {
	w := &worker{
		runner: r, name: name, stdout: stream.NewPipe(), stdin: newOutbox(), state: status{pod: &core.Pod{}},
		changed: make(chan struct{}, 1), news: make(chan struct{}, 1), exited: make(chan struct{}), done: make(chan struct{}),
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.life.Err() != nil {
		return nil, errClosed
	}
	w.life, w.end = context.WithCancel(r.life)
	r.workers[name] = w
	r.background.Add(1)
	return w, nil
}

// run carries the streams until the worker ends, and then deletes its pod.
func (w *worker) run() {
	defer w.runner.background.Done()
	context.AfterFunc(w.life, w.stdout.Release)
	w.keepAttached()
	w.end()
	w.finish(runner.Exit{Code: -1, Detail: "mrctl ended the pod"})
	w.addLastWords()
	w.stdout.Close()
	close(w.done)
	w.runner.remove(w)
}

// addLastWords completes the exit's Detail. A stream may miss the start and the
// end of stderr. The Detail from Kubernetes is the end of the log, with stdout mixed in.
func (w *worker) addLastWords() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.exit.Code < 0 {
		return
	}
	words, stdout := []string{w.stderrTail.String()}, w.stdoutTail.String()
	for line := range strings.SplitSeq(w.exit.Detail, "\n") {
		if !strings.Contains(words[0], line) && !strings.Contains(stdout, line) {
			words = append(words, line)
		}
	}
	w.exit.Detail = strings.TrimSpace(strings.Join(words, "\n"))
}

func (w *worker) keep(tail *stream.Tail, output []byte) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	_, _ = tail.Write(output)
}

func (w *worker) status() status {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.state
}

func (w *worker) update(change func(*status)) {
	w.mutex.Lock()
	change(&w.state)
	w.mutex.Unlock()
	signal(w.changed)
}

func signal(waiter chan struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

// observe takes in a new version of the pod.
func (w *worker) observe(pod *core.Pod, deleted bool) {
	w.update(func(s *status) {
		if s.bound.IsZero() && pod.Spec.NodeName != "" {
			s.bound, s.heard = time.Now(), time.Now()
		}
		s.pod, s.started = pod, s.started || hasStarted(pod)
	})
	if exit, ended := exitOf(pod, deleted); ended {
		w.finish(exit)
	}
	signal(w.news)
}

// drainLimit is how long the last output may take after Kubernetes has reported the exit.
const drainLimit = time.Second

// finish records the first exit that is reported.
func (w *worker) finish(exit runner.Exit) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.exit != nil {
		return
	}
	w.exit = &exit
	close(w.exited)
	if exit.Code < 0 {
		w.end()
	} else {
		time.AfterFunc(drainLimit, w.end)
	}
}

func (w *worker) ID() string { return w.name }

func (w *worker) Read(buffer []byte) (int, error) { return w.stdout.Read(buffer) }

// Write never waits. What cannot be delivered is lost, as it may be on the way.
func (w *worker) Write(data []byte) (int, error) {
	w.stdin.add(data)
	return len(data), nil
}

// Kill also steers new pods away from the node, if that has gone silent.
func (w *worker) Kill() {
	if s := w.status(); w.life.Err() == nil && w.isSilent(s) {
		w.runner.avoid(s.pod.Spec.NodeName)
	}
	w.end()
}

func (w *worker) isSilent(s status) bool {
	return !s.bound.IsZero() && time.Since(s.heard) > w.runner.patience.silentNode
}

// Wait returns at once after Kill, with the code -1 unless Kubernetes had already reported one.
func (w *worker) Wait() runner.Exit {
	<-w.done
	return *w.exit
}
