// Package cluster gives tests the real Kubernetes cluster, registry and S3
// server that the script run in this folder starts, and ways to break them. It
// drives the cluster with kubectl, and imports only testenv from this module.
package cluster

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/mrctl/mrctl/internal/testenv"
)

// Nodes holds the names of the cluster's nodes.
var Nodes = []string{"node1", "node2"}

// RequireS3 calls testenv.Skip unless the test runs on the cluster's network.
// Where no cluster can run, it always skips.
func RequireS3(t testing.TB) {
	t.Helper()
	if reason := os.Getenv("MRCTL_TEST_NO_CLUSTER"); reason != "" {
		t.Skip("NO TEST CLUSTER: " + reason)
	}
	if os.Getenv("MRCTL_TEST_BUCKET") == "" {
		testenv.Skip(t, "no test cluster: run this under test/cluster/run")
	}
}

// Require is RequireS3 for tests that also use Kubernetes. One test binary does
// so at a time, so that its faults do not hit another package's tests.
func Require(t testing.TB) {
	t.Helper()
	RequireS3(t)
	if _, err := takeTurn(); err != nil {
		t.Fatal(err)
	}
}

// The lock stays referenced, and so held, until the process ends.
var takeTurn = sync.OnceValues(func() (*flock.Flock, error) {
	turn := flock.New(filepath.Join(os.Getenv("MRCTL_TEST_CLUSTER_DIR"), "turn.lock"))
	return turn, turn.Lock()
})

// Registry is the registry's host and port. It speaks plain HTTP.
func Registry() string { return os.Getenv("MRCTL_TEST_REGISTRY") }

// BusyboxImage is an image in the registry with busybox's programs in /bin.
func BusyboxImage() string { return Registry() + "/busybox:1" }

// Prefix returns an unused s3:// folder, with no slash at its end.
func Prefix(t testing.TB) string {
	t.Helper()
	RequireS3(t)
	return "s3://" + os.Getenv("MRCTL_TEST_BUCKET") + "/" + freshName()
}

// Namespace makes a namespace that enforces the restricted Pod Security
// Standard, and deletes it after the test.
func Namespace(t testing.TB) string {
	t.Helper()
	Require(t)
	name := freshName()
	// Pods are refused until the default account exists, so this does not wait for its controller.
	Apply(t, name, `
apiVersion: v1
kind: Namespace
metadata: {name: `+name+`, labels: {pod-security.kubernetes.io/enforce: restricted}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default}`)
	t.Cleanup(func() { Kubectl(t, "delete", "namespace", name, "--wait=false") })
	return name
}

func freshName() string { return "test-" + strings.ToLower(rand.Text()[:10]) }

// Kubectl runs kubectl as the administrator, and returns its trimmed output. It must succeed.
func Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return output(t, kubectl(args...))
}

// Apply applies a manifest in a namespace, on the server's side.
func Apply(t testing.TB, namespace, manifest string) {
	t.Helper()
	command := kubectl("apply", "--server-side", "--namespace", namespace, "--filename", "-")
	command.Stdin = strings.NewReader(manifest)
	output(t, command)
}

// Kubeconfig returns the path of a kubeconfig file that acts as a service account, in its namespace.
func Kubeconfig(t testing.TB, namespace, account string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte(Kubectl(t, "config", "view", "--flatten")), 0o600); err != nil {
		t.Fatal(err)
	}
	token := Kubectl(t, "create", "token", account, "--namespace", namespace)
	Kubectl(t, "config", "--kubeconfig", path, "set-credentials", "test", "--token", token)
	Kubectl(t, "config", "--kubeconfig", path, "set-context", "test", "--namespace", namespace)
	return path
}

// kubectl names its own kubeconfig, because a test may have changed KUBECONFIG.
func kubectl(args ...string) *exec.Cmd {
	state := filepath.Join(os.Getenv("MRCTL_TEST_CLUSTER_DIR"), "state")
	flags := []string{"--kubeconfig", filepath.Join(state, "admin.kubeconfig"), "--cache-dir", filepath.Join(state, "kubectl")}
	return exec.Command(os.Getenv("MRCTL_TEST_KUBECTL"), append(flags, args...)...)
}

// CutNode cuts a node's link until mend is called or the test ends. Mend
// returns when the node takes pods again.
func CutNode(t testing.TB, node string) (mend func()) {
	t.Helper()
	return fault(t, []string{"cut", node}, []string{"mend", node})
}

// StopAPIServer kills the API server, and keeps it down until start is called
// or the test ends. Start returns when it is ready.
func StopAPIServer(t testing.TB) (start func()) {
	t.Helper()
	return fault(t, []string{"stop-api"}, []string{"start-api"})
}

// RestartAPIServer kills the API server, and returns when it is ready again.
func RestartAPIServer(t testing.TB) {
	t.Helper()
	StopAPIServer(t)()
}

func fault(t testing.TB, do, undo []string) (mend func()) {
	t.Helper()
	Require(t)
	script := filepath.Join(os.Getenv("MRCTL_TEST_SCRIPTS"), "fault")
	mend = sync.OnceFunc(func() { output(t, exec.Command(script, undo...)) })
	t.Cleanup(mend)
	output(t, exec.Command(script, do...))
	return mend
}

func output(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}
