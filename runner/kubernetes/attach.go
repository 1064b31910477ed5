package kubernetes

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
)

// keepAttached attaches again and again until the pod has ended. It does not
// wait for the status to say Running, which takes up to a second longer than the truth.
func (w *worker) keepAttached() {
	const shortest, longest = 100 * time.Millisecond, time.Second
	for pause := shortest; ; {
		var due <-chan time.Time
		if !w.status().bound.IsZero() {
			if w.attach() {
				pause = shortest
			}
			due, pause = time.After(pause), min(pause*9/8, longest)
		}
		select {
		case <-due:
		case <-w.news:
		case <-w.exited:
			return
		case <-w.life.Done():
			return
		}
	}
}

// attach holds one connection until it ends, and reports whether any output came.
func (w *worker) attach() bool {
	ctx, cancel := context.WithCancel(w.life)
	defer cancel()
	// A connection can die on any hop with no word. A worker speaks often, so silence is the sign.
	c := &connection{worker: w, ctx: ctx, pending: []byte("\n"), idle: time.AfterFunc(w.runner.patience.idleStream, cancel)}
	defer c.idle.Stop()
	executor, err := w.runner.api.attacher(w.name)
	if err == nil {
		err = c.stream(executor)
	}
	// A refusal shows that the node answers, and an API server that is down says nothing against it.
	if ctx.Err() == nil && !blamesNode(err) {
		w.update(func(s *status) { s.heard = time.Now() })
	}
	cancel()
	c.endLine()
	return c.spoke.Load()
}

// blamesNode knows how an API server says, over SPDY and over a WebSocket, that it cannot reach a kubelet.
func blamesNode(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "error dialing backend") || strings.Contains(err.Error(), "error sending request"))
}

// attacher prefers a WebSocket, which passes more proxies. Servers before 1.30 need SPDY.
func (a *api) attacher(pod string) (remotecommand.Executor, error) {
	address := a.request("GET", "pods").Name(pod).SubResource("attach").Param("container", workerContainer).
		Param("stdin", "true").Param("stdout", "true").Param("stderr", "true").URL()
	websocket, err := remotecommand.NewWebSocketExecutor(a.config, http.MethodGet, address.String())
	if err != nil {
		return nil, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(a.config, http.MethodPost, address)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}

// connection is the worker's streams as one attach sees them. The client may
// call it a little after the attach has ended.
type connection struct {
	worker *worker
	ctx    context.Context
	idle   *time.Timer
	// pending is the rest of the write that is being sent. It starts as a
	// newline, which ends whatever line the last connection broke off.
	pending []byte
	spoke   atomic.Bool

	writing sync.Mutex
	midLine bool
}

// stream returns when the context ends, which the client does not heed while it waits for the upgrade's answer.
func (c *connection) stream(executor remotecommand.Executor) error {
	ended := make(chan error, 1)
	go func() {
		ended <- executor.StreamWithContext(c.ctx, remotecommand.StreamOptions{Stdin: c, Stdout: writerFunc(c.stdout), Stderr: writerFunc(c.stderr)})
	}()
	select {
	case err := <-ended:
		return err
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
}

func (c *connection) Read(buffer []byte) (int, error) {
	for len(c.pending) == 0 {
		if c.pending = c.worker.stdin.take(c.ctx); c.ctx.Err() != nil {
			return 0, io.EOF
		}
	}
	n := copy(buffer, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}

func (c *connection) hear() {
	c.spoke.Store(true)
	c.idle.Reset(c.worker.runner.patience.idleStream)
	c.worker.update(func(s *status) { s.heard, s.started = time.Now(), true })
}

func (c *connection) stdout(data []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	c.hear()
	c.midLine = !bytes.HasSuffix(data, []byte("\n"))
	c.worker.keep(&c.worker.stdoutTail, data)
	return c.worker.stdout.Write(data)
}

func (c *connection) stderr(data []byte) (int, error) {
	c.hear()
	c.worker.keep(&c.worker.stderrTail, data)
	return len(data), nil
}

// endLine keeps a line that broke off from spoiling the next connection's first.
func (c *connection) endLine() {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.midLine {
		_, _ = c.worker.stdout.Write([]byte("\n"))
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// outbox holds the writes that wait for a connection.
type outbox struct {
	writes chan []byte
	size   *atomic.Int64
}

// outboxSize is the number of waiting bytes above which further writes are dropped.
const outboxSize = 4 << 20

func newOutbox() outbox { return outbox{make(chan []byte, 256), new(atomic.Int64)} }

func (o outbox) add(data []byte) {
	if o.size.Load() > outboxSize {
		return
	}
	select {
	case o.writes <- bytes.Clone(data):
		o.size.Add(int64(len(data)))
	default:
	}
}

// take returns the next write, or nil when ctx ends.
func (o outbox) take(ctx context.Context) []byte {
	select {
	case data := <-o.writes:
		o.size.Add(-int64(len(data)))
		return data
	case <-ctx.Done():
		return nil
	}
}
