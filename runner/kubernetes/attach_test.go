package kubernetes

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	core "k8s.io/api/core/v1"

	"github.com/mrctl/mrctl/configs"
)

func TestUnansweredAttachIsGivenUpAndTriedAgain(t *testing.T) {
	attaches := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		// A POST would be the same attach, falling back to SPDY.
		if r.Method == http.MethodGet {
			select {
			case attaches <- struct{}{}:
			case <-t.Context().Done():
			}
		}
		<-t.Context().Done()
	}))
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(kubeconfig, []byte(`
clusters: [{name: mute, cluster: {server: "`+server.URL+`"}}]
contexts: [{name: mute, context: {cluster: mute, namespace: test}}]
current-context: mute`), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", kubeconfig)

	r := &Runner{
		api: must(connect(configs.Kubernetes{})), life: t.Context(), workers: map[string]*worker{},
		patience: patience{idleStream: 50 * time.Millisecond},
	}
	w := must(r.newWorker("pod"))
	w.observe(&core.Pod{Spec: core.PodSpec{NodeName: "node"}}, false)
	var attaching sync.WaitGroup
	attaching.Go(w.keepAttached)
	t.Cleanup(attaching.Wait)
	for seen := range 2 {
		select {
		case <-attaches:
		case <-time.After(30 * time.Second):
			t.Fatalf("the server saw %d attaches, want 2", seen)
		}
	}
}
