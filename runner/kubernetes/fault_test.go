package kubernetes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/runner/runnertest"
	"github.com/mrctl/mrctl/test/cluster"
)

func start(t *testing.T, r *Runner) *runnertest.Session {
	t.Helper()
	return runnertest.Start(t, r, runnertest.Spec(t, shell()))
}

func (r *Runner) nodeOf(t *testing.T, w *runnertest.Session) string {
	return r.kubectl(t, "get", "pod", w.ID(), "-o", "jsonpath={.spec.nodeName}")
}

func TestDeletionAndEvictionAreNotTheWorkersFault(t *testing.T) {
	r := open(t, configs.Kubernetes{})
	deleted, evicted := start(t, r), start(t, r)
	r.kubectl(t, "delete", "pod", deleted.ID(), "--wait=false")
	eviction := filepath.Join(t.TempDir(), "eviction.json")
	if err := os.WriteFile(eviction, []byte(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "`+evicted.ID()+`"}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	r.kubectl(t, "create", "--raw", "/api/v1/namespaces/"+r.api.namespace+"/pods/"+evicted.ID()+"/eviction", "--filename", eviction)
	for want, w := range map[string]*runnertest.Session{"deleted": deleted, "evicted": evicted} {
		if exit := w.Ended(); exit.Code != -1 || !strings.Contains(exit.Detail, want) {
			t.Errorf("exit = %+v, want %s", exit, want)
		}
	}
}

func TestWorkersOutliveTheAPIServer(t *testing.T) {
	r := open(t, configs.Kubernetes{})
	r.patience = defaultPatience
	steady, ending, killed := start(t, r), start(t, r), start(t, r)
	steady.Ask("echo kept >/tmp/file")
	restart := cluster.StopAPIServer(t)
	if r.Ping(t.Context()) == nil {
		t.Error("Ping worked with no API server")
	}
	killed.Kill()
	killed.Ended()
	started := make(chan error)
	go func() {
		_, err := r.Start(t.Context(), runnertest.Spec(t, shell()))
		started <- err
	}()
	restart()
	steady.Expect("cat /tmp/file", "kept")
	if exit := ending.End("exit 7"); exit.Code != 7 {
		t.Errorf("exit = %+v, want code 7", exit)
	}
	if err := <-started; err != nil {
		t.Errorf("Start during the outage: %v", err)
	}
	runnertest.Eventually(t, "the killed pod is deleted", func() bool { return !strings.Contains(r.podNames(t), killed.ID()) })
}

func TestSilentNodeIsLeftAndAvoided(t *testing.T) {
	r := open(t, configs.Kubernetes{})
	r.patience.silentNode = 4 * time.Second
	lost := start(t, r)
	node := r.nodeOf(t, lost)
	// This runner has not heard of the fault, and has only that node.
	stranger := open(t, configs.Kubernetes{Namespace: r.api.namespace, NodeSelector: map[string]string{"kubernetes.io/hostname": node}})
	stranger.patience.silentNode = time.Second
	cluster.CutNode(t, node)

	if _, err := stranger.Start(t.Context(), runnertest.Spec(t, shell())); err == nil || !strings.Contains(err.Error(), "does not answer") {
		t.Errorf("Start on a silent node: %v", err)
	}
	lost.Kill()
	if exit := lost.Ended(); exit.Code != -1 {
		t.Errorf("exit = %+v", exit)
	}
	for range 2 {
		spec := runnertest.Spec(t, shell())
		if w := runnertest.Start(t, r, spec); w.ID() != spec.Name || r.nodeOf(t, w) == node {
			t.Errorf("pod %s was first sent to the silent node", w.ID())
		}
	}
	if err := r.Close(); err != nil || stranger.Close() != nil || r.podNames(t) != "" {
		t.Errorf("Close left %q: %v", r.podNames(t), err)
	}
}
