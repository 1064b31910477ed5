package cluster

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"
)

// Fault is what a Proxy does to one request.
type Fault int

const (
	// Pass forwards the request and its answer.
	Pass Fault = iota
	// SlowDown answers 503, and InternalError 500, in place of the server.
	SlowDown
	InternalError
	// Reset closes the connection before the server sees the request.
	Reset
	// LoseAnswer closes the connection after the server has acted.
	LoseAnswer
	// BreakBody closes the connection halfway through the answer's body.
	BreakBody
)

// Proxy stands in front of the S3 server, where pods can reach it too.
type Proxy struct {
	// URL is a value for AWS_ENDPOINT_URL.
	URL string
	// Requests counts all requests, and Faults those that did not Pass.
	Requests, Faults atomic.Int64

	forward *httputil.ReverseProxy
	mutex   sync.Mutex
	choose  func(*http.Request) Fault
}

// Flaky chooses a fault for one request in every so many, each kind in turn.
func Flaky(every int) func(*http.Request) Fault {
	seen := 0
	return func(*http.Request) Fault {
		if seen++; seen%every != 0 {
			return Pass
		}
		return SlowDown + Fault(seen/every)%BreakBody
	}
}

// NewProxy starts a Proxy until the test ends. It calls choose for one request at a time.
func NewProxy(t testing.TB, choose func(*http.Request) Fault) *Proxy {
	t.Helper()
	RequireS3(t)
	target, err := url.Parse(os.Getenv("MRCTL_TEST_S3"))
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(target.Hostname(), "0"))
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{URL: "http://" + listener.Addr().String(), choose: choose}
	p.forward = &httputil.ReverseProxy{
		// The Host header stays, since it is signed.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host },
		Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 64},
		ErrorLog:  log.New(io.Discard, "", 0),
	}
	server := &http.Server{Handler: p}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return p
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mutex.Lock()
	fault := p.choose(r)
	p.mutex.Unlock()
	p.Requests.Add(1)
	if fault != Pass {
		p.Faults.Add(1)
	}
	forward := *p.forward
	switch fault {
	case SlowDown:
		refuse(w, http.StatusServiceUnavailable, "SlowDown")
		return
	case InternalError:
		refuse(w, http.StatusInternalServerError, "InternalError")
		return
	case Reset:
		panic(http.ErrAbortHandler)
	case LoseAnswer:
		forward.ModifyResponse = func(answer *http.Response) error {
			answer.Body.Close()
			panic(http.ErrAbortHandler)
		}
	case BreakBody:
		forward.FlushInterval = -1
		forward.ModifyResponse = func(answer *http.Response) error {
			answer.Body = &brokenBody{answer.Body, max(answer.ContentLength/2, 1)}
			return nil
		}
	}
	forward.ServeHTTP(w, r)
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>a fault for a test</Message></Error>", code)
}

type brokenBody struct {
	io.ReadCloser
	left int64
}

func (b *brokenBody) Read(buffer []byte) (int, error) {
	if b.left == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := b.ReadCloser.Read(buffer[:min(int64(len(buffer)), b.left)])
	b.left -= int64(n)
	return n, err
}
