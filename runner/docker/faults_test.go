package docker

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"testing"

	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/runnertest"
)

// proxy stands between a runner and the real engine, to make faults that other
// users of the engine do not feel.
type proxy struct {
	mu          sync.Mutex
	down        bool
	connections []net.Conn
}

// behindProxy returns a runner whose requests all pass through intercept.
func behindProxy(t *testing.T, options Options, intercept func(*http.Request)) (*Runner, *proxy) {
	p := &proxy{}
	dial := newRunner(t, Options{}).client.Dialer()
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.down {
			return nil, errors.New("the engine is down")
		}
		connection, err := dial(ctx)
		if err == nil {
			p.connections = append(p.connections, connection)
		}
		return connection, err
	}}
	forward := &httputil.ReverseProxy{Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0)}
	forward.Rewrite = func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine"
		intercept(r.Out)
	}
	t.Cleanup(func() { p.setDown(true) })

	// Only this runner is redirected, and not the test's own docker commands.
	host := serve(t, socketPath(t), forward)
	var r *Runner
	t.Run("connect", func(connect *testing.T) {
		connect.Setenv("DOCKER_HOST", host)
		r = newRunner(t, options)
	})
	return r, p
}

func (p *proxy) setDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = down
	for _, connection := range p.connections {
		connection.Close()
	}
}

func TestEngineGoesAwayAndReturns(t *testing.T) {
	spec := busyboxSpec(t)
	r, engine := behindProxy(t, Options{}, func(*http.Request) {})
	w := runnertest.Start(t, r, spec)
	// This worker ignores the end of its input, so only the runner can remove it.
	if _, err := io.WriteString(w, "sleep 1000\n"); err != nil {
		t.Fatal(err)
	}

	engine.setDown(true)
	if exit := w.Ended(); exit.Code != -1 {
		t.Errorf("exit = %+v, want code -1", exit)
	}
	if r.Ping(t.Context()) == nil {
		t.Error("Ping worked with no engine")
	}
	spec.Name += "-again"
	if _, err := r.Start(t.Context(), spec); err == nil || errors.As(err, new(runner.Permanent)) {
		t.Errorf("got %v, want an error that is worth a retry", err)
	}

	engine.setDown(false)
	expectNoContainer(t, spec)
	if exit := runnertest.Start(t, r, spec).End("exec dd if=/dev/zero of=/dev/null bs=256M count=1"); !exit.OutOfMemory {
		t.Errorf("exit = %+v: the engine's events no longer arrive", exit)
	}
}

func TestCancelAtEachStepOfStart(t *testing.T) {
	for _, step := range []string{"/create", "/attach", "/wait", "/start"} {
		t.Run(step[1:], func(t *testing.T) {
			spec := busyboxSpec(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			returned := make(chan struct{})
			r, _ := behindProxy(t, Options{}, func(request *http.Request) {
				if strings.HasSuffix(request.URL.Path, step) {
					cancel()
					<-returned
				}
			})
			_, err := r.Start(ctx, spec)
			close(returned)
			if !errors.Is(err, context.Canceled) {
				t.Errorf("got %v, want the context's error", err)
			}
			// The work ends without Close, which would hide a leak.
			r.background.Wait()
			expectNoContainer(t, spec)
		})
	}
}

func TestEngineThatCannotSeeOurFiles(t *testing.T) {
	spec := busyboxSpec(t)
	r, _ := behindProxy(t, Options{}, func(request *http.Request) {
		if strings.HasSuffix(request.URL.Path, "/create") {
			body, _ := io.ReadAll(request.Body)
			body = bytes.ReplaceAll(body, []byte(spec.Dir), []byte(spec.Dir+"/elsewhere"))
			request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
	})
	_, err := r.Start(t.Context(), spec)
	expectPermanent(t, err, "the engine cannot see this machine's files", spec.Dir)
}
