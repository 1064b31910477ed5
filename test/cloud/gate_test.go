package cloud

import (
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/mrctl/mrctl/test/cluster"
	"github.com/mrctl/mrctl/test/harness"
)

// passGate makes a command in a pod wait until its task may go on. With no GATE it does nothing.
const passGate = `until [ -z "$GATE" ] || wget -qO- "$GATE/$MRCTL_TASK/$MRCTL_ATTEMPT" 2>/dev/null; do sleep 0.3; done`

// gate is the server that passGate asks.
type gate struct {
	url   string
	mutex sync.Mutex
	// asked holds names such as map-0/1, and opened the starts of those that may pass.
	asked  map[string]bool
	opened []string
}

func newGate(t *testing.T) *gate {
	t.Helper()
	hub, _, err := net.SplitHostPort(cluster.Registry())
	check(t, err)
	listener, err := net.Listen("tcp", net.JoinHostPort(hub, "0"))
	check(t, err)
	g := &gate{url: "http://" + listener.Addr().String(), asked: map[string]bool{}}
	server := &http.Server{Handler: g}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return g
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	attempt := r.URL.Path[1:]
	g.asked[attempt] = true
	for _, start := range g.opened {
		if strings.HasPrefix(attempt, start) {
			return
		}
	}
	w.WriteHeader(http.StatusServiceUnavailable)
}

func (g *gate) open(starts ...string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.opened = append(g.opened, starts...)
}

func (g *gate) await(p *harness.Project, attempts ...string) {
	p.T.Helper()
	for _, attempt := range attempts {
		p.WaitUntil(attempt+" is at the gate", func() bool {
			g.mutex.Lock()
			defer g.mutex.Unlock()
			return g.asked[attempt]
		})
	}
}
