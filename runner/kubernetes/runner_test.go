package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/runnertest"
	"github.com/mrctl/mrctl/test/cluster"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func shell() runner.Program {
	return runner.Program{Image: cluster.BusyboxImage(), Worker: []string{"/bin/sh"}}
}

func manifest(name string) string { return string(must(os.ReadFile("../../deploy/" + name))) }

// open returns a runner that refuses hopeless pods sooner than usual.
func open(t *testing.T, settings configs.Kubernetes) *Runner {
	t.Helper()
	if settings.Namespace == "" {
		settings.Namespace = cluster.Namespace(t)
	}
	r, err := New(t.Context(), settings, nil)
	if err != nil {
		t.Fatal(err)
	}
	r.patience.noNode, r.patience.refusal = time.Second, time.Second
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func (r *Runner) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return cluster.Kubectl(t, append([]string{"--namespace", r.api.namespace}, args...)...)
}

func (r *Runner) podNames(t *testing.T) string { return r.kubectl(t, "get", "pods", "-o", "name") }

func TestConformanceWithTheLeastRights(t *testing.T) {
	namespace := cluster.Namespace(t)
	cluster.Apply(t, namespace, manifest("rbac.yaml"))
	cluster.Apply(t, namespace, manifest("network-policy.yaml"))
	t.Setenv("KUBECONFIG", cluster.Kubeconfig(t, namespace, "mrctl"))
	// containerd 1.6 drops what it has not yet read when an attached container exits, from the log too.
	// The suite's failing worker floods stderr, so its container stays until that has been read.
	lingering := shell()
	lingering.Worker = []string{"/bin/sh", "-c", `sh "$@"; code=$?; [ $code != 137 ] || sleep 2; exit $code`, "sh"}
	runnertest.Run(t, runnertest.Fixture{
		New:   func(t *testing.T) runner.Runner { return must(New(t.Context(), configs.Kubernetes{}, nil)) },
		Shell: lingering,
		Exists: func(t *testing.T, id string) bool {
			return cluster.Kubectl(t, "get", "pod", id, "--namespace", namespace, "--ignore-not-found") != ""
		},
	})
}

func TestJobManifestRuns(t *testing.T) {
	namespace := cluster.Namespace(t)
	cluster.Apply(t, namespace, manifest("rbac.yaml"))
	cluster.Kubectl(t, "create", "configmap", "mrctl-job", "--from-literal", "job.yaml=present", "--namespace", namespace)
	cluster.Apply(t, namespace, strings.NewReplacer(
		"registry.example.com/team/mrctl-cli:latest", cluster.BusyboxImage(),
		"[mrctl, run,", `[sh, -c, 'grep present "$1" && mkdir .mrctl /tmp/x && test -s /var/run/secrets/kubernetes.io/serviceaccount/token',`,
	).Replace(manifest("job.yaml")))
	cluster.Kubectl(t, "wait", "job/mrctl", "--for", "condition=SuccessCriteriaMet", "--timeout", "90s", "--namespace", namespace)
}

func TestPodIsConfined(t *testing.T) {
	r := open(t, configs.Kubernetes{Labels: map[string]string{"team": "a"}, NodeSelector: map[string]string{"kubernetes.io/hostname": "node2"}})
	spec := runnertest.Spec(t, shell())
	spec.Memory = 32 << 20
	w := runnertest.Start(t, r, spec)
	w.Expect(`awk '$2 == "/" { print substr($4, 1, 3) }' /proc/mounts`, "ro,")
	w.Expect(`id -u; grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status`, "65532 CapBnd: 0000000000000000 NoNewPrivs: 1 Seccomp: 2")
	w.Expect("test -e /var/run/secrets || echo no token", "no token")
	w.Expect("touch /dev/shm/a /tmp/b && ls $root/task/tmp", "b")
	got := r.kubectl(t, "get", "pod", "--selector", "team=a,mrctl.network=false,mrctl.run="+spec.Run, "-o", "jsonpath={..nodeName} {.items[0].spec.containers[0].resources.limits.memory}")
	if got != "node2 32Mi" {
		t.Errorf("node and limit: %q", got)
	}
	if exit := w.End("exec dd if=/dev/zero of=/dev/null bs=256M count=1"); !exit.OutOfMemory || exit.Code != 137 {
		t.Errorf("exit = %+v, want out of memory", exit)
	}
}

func TestWorkerThatFailsAtOnceSaysWhy(t *testing.T) {
	r, spec := open(t, configs.Kubernetes{}), runnertest.Spec(t, shell())
	spec.Program.Worker = []string{"/bin/sh", "-c", "echo the reason >&2; exit 3"}
	if exit := must(r.Start(t.Context(), spec)).Wait(); exit.Code != 3 || exit.Detail != "the reason" {
		t.Errorf("exit = %+v", exit)
	}
}

func expectPermanent(t *testing.T, err error, want string) {
	t.Helper()
	if _, permanent := errors.AsType[runner.Permanent](err); !permanent || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a permanent error with %q", err, want)
	}
}

func TestHopelessPodsAreRefused(t *testing.T) {
	namespace := cluster.Namespace(t)
	for want, spoil := range map[string]func(*configs.Kubernetes, *runner.Spec){
		"cannot pull image":   func(_ *configs.Kubernetes, s *runner.Spec) { s.Program.Image = cluster.Registry() + "/missing:1" },
		"cannot be started":   func(_ *configs.Kubernetes, s *runner.Spec) { s.Program.Worker = []string{"/missing"} },
		"Insufficient memory": func(_ *configs.Kubernetes, s *runner.Spec) { s.Memory = 1 << 50 },
		"selector":            func(k *configs.Kubernetes, _ *runner.Spec) { k.NodeSelector = map[string]string{"no": "such"} },
		"metadata.labels":     func(k *configs.Kubernetes, _ *runner.Spec) { k.Labels = map[string]string{"not valid": ""} },
		`"nobody" not found`:  func(k *configs.Kubernetes, _ *runner.Spec) { k.ServiceAccount = "nobody" },
		`"nowhere" not found`: func(k *configs.Kubernetes, _ *runner.Spec) { k.Namespace = "nowhere" },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			settings, spec := configs.Kubernetes{Namespace: namespace}, runnertest.Spec(t, shell())
			spoil(&settings, &spec)
			r := open(t, settings)
			_, err := r.Start(t.Context(), spec)
			expectPermanent(t, err, want)
			if err := r.Close(); err != nil || strings.Contains(r.podNames(t), spec.Name) {
				t.Errorf("the pod was left behind: %v", err)
			}
		})
	}
}

func TestMissingRightsAreNamed(t *testing.T) {
	namespace := cluster.Namespace(t)
	cluster.Apply(t, namespace, strings.Replace(manifest("rbac.yaml"), "[get, create]", "[get]", 1))
	t.Setenv("KUBECONFIG", cluster.Kubeconfig(t, namespace, "mrctl"))
	_, err := New(t.Context(), configs.Kubernetes{}, nil)
	expectPermanent(t, err, "may not create pods/attach:")
}

// expectWaiting shows that a second pod waits while the first is in its way, and then starts.
func expectWaiting(t *testing.T, r *Runner, cpus float64) {
	first, second := runnertest.Spec(t, shell()), runnertest.Spec(t, shell())
	first.CPUs, second.CPUs = cpus, cpus
	w := runnertest.Start(t, r, first)
	started := make(chan error)
	go func() {
		_, err := r.Start(t.Context(), second)
		started <- err
	}()
	select {
	case err := <-started:
		t.Fatalf("Start did not wait: %v", err)
	case <-time.After(3 * time.Second):
	}
	r.mutex.Lock()
	r.roomExpected = time.Now().Add(time.Minute) // The shortened patience is too short for a busy machine.
	r.mutex.Unlock()
	w.Kill()
	if err := <-started; err != nil {
		t.Error(err)
	}
}

func TestStartWaitsForItsOwnPodsToLeaveANode(t *testing.T) {
	r := open(t, configs.Kubernetes{NodeSelector: map[string]string{"kubernetes.io/hostname": "node1"}})
	r.patience.busy = time.Second
	expectWaiting(t, r, r.capacity.nodes[0].Cpu().AsApproximateFloat64()*0.6)
}

func TestQuota(t *testing.T) {
	namespace := cluster.Namespace(t)
	cluster.Kubectl(t, "create", "quota", "small", "--hard", "pods=1,limits.memory=512Mi,limits.cpu=4", "--namespace", namespace)
	cluster.Kubectl(t, "wait", "quota/small", "--for", "jsonpath={.status.used.pods}=0", "--namespace", namespace)
	r := open(t, configs.Kubernetes{Namespace: namespace})
	if info := r.Info(); info.Slots != 1 || info.Memory != 512<<20 || info.DefaultMemory != 512<<20 {
		t.Errorf("Info = %+v", info)
	}
	spec := runnertest.Spec(t, shell())
	spec.Memory = 1 << 30
	_, err := r.Start(t.Context(), spec)
	expectPermanent(t, err, "exceeded quota")
	expectWaiting(t, r, 0)
}

func TestAnnouncedNodeIsWaitedForUntilCancelled(t *testing.T) {
	r, spec := open(t, configs.Kubernetes{}), runnertest.Spec(t, shell())
	spec.Memory = 1 << 50
	cluster.Apply(t, r.api.namespace, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Event", "metadata": {"name": "more"},
		"reason": "TriggeredScaleUp", "involvedObject": {"kind": "Pod", "name": %q, "namespace": %q}}`, spec.Name, r.api.namespace))
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	if _, err := r.Start(ctx, spec); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Start: %v", err)
	}
	runnertest.Eventually(t, "the pod is deleted", func() bool { return r.podNames(t) == "" })
}

func TestNewSweepsOnlyWhatDeadRunsLeft(t *testing.T) {
	r := open(t, configs.Kubernetes{})
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	dead, elsewhere := r.owner, r.owner
	dead.PID, elsewhere.Machine = ended.Process.Pid, "elsewhere"
	for name, label := range map[string]string{"dead": dead.String(), "live": elsewhere.String(), "finished": elsewhere.String()} {
		pod := r.pod(runnertest.Spec(t, shell()), name, cluster.Nodes)
		pod.Labels["mrctl.owner"] = label
		if err := r.api.createPod(t.Context(), pod); err != nil {
			t.Fatal(err)
		}
	}
	r.kubectl(t, "patch", "pod", "finished", "--subresource", "status", "--patch", `{"status": {"phase": "Failed"}}`)
	open(t, r.settings)
	if got := r.podNames(t); got != "pod/live" {
		t.Errorf("left %q", got)
	}
}
