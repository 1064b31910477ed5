package docker

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/internal/owner"
	"github.com/mrctl/mrctl/runner/runnertest"
)

func newRunner(t testing.TB, options Options) *Runner {
	t.Helper()
	if options.StageDir == "" {
		options.StageDir = t.TempDir()
	}
	r, err := New(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	return r
}

func shell(image string) runner.Program {
	return runner.Program{Image: image, Worker: []string{"/bin/sh"}}
}

func busyboxSpec(t testing.TB, changes ...string) runner.Spec {
	t.Helper()
	return runnertest.Spec(t, shell(testenv.BusyboxImage(t, changes...)))
}

func exists(t *testing.T, id string) bool {
	return testenv.DockerOutput(t, "ps", "--all", "--quiet", "--filter", "id="+id) != ""
}

func expectNoContainer(t *testing.T, spec runner.Spec) {
	t.Helper()
	runnertest.Eventually(t, "the container is removed", func() bool {
		return testenv.DockerOutput(t, "ps", "--all", "--quiet", "--filter", "label="+runner.Label+"="+spec.Run) == ""
	})
}

func expectError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want an error that says %q", err, word)
		}
	}
}

func expectPermanent(t *testing.T, err error, words ...string) {
	t.Helper()
	expectError(t, err, words...)
	if !errors.As(err, new(runner.Permanent)) {
		t.Errorf("not permanent: %v", err)
	}
}

func TestConformance(t *testing.T) {
	runnertest.Run(t, runnertest.Fixture{
		New:    func(t *testing.T) runner.Runner { return newRunner(t, Options{}) },
		Shell:  shell(testenv.BusyboxImage(t)),
		Exists: exists,
	})
}

func TestImageSettingsAreOverridden(t *testing.T) {
	spec := busyboxSpec(t, "USER 1234", `ENTRYPOINT ["false"]`, `CMD ["x"]`, "VOLUME /data", "WORKDIR /missing", "ENV KEPT=yes", "HEALTHCHECK CMD false")
	r := newRunner(t, Options{})
	w := runnertest.Start(t, r, spec)
	user, _ := r.engine.caller()
	w.Expect("echo $(id -u):$(id -g) $$ $KEPT", user+" 1 yes")
	w.Expect(`touch "$root/task/file" && echo written`, "written")
	format := `{{.HostConfig.LogConfig.Type}} {{.Config.Healthcheck.Test}} {{index .Config.Labels "mrctl.run"}}`
	if got, want := testenv.DockerOutput(t, "inspect", "--format", format, w.ID()), "none [NONE] "+spec.Run; got != want {
		t.Errorf("inspect says %q, want %q", got, want)
	}
	volume := testenv.DockerOutput(t, "inspect", "--format", "{{range .Mounts}}{{.Name}}{{end}}", w.ID())
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	runnertest.Eventually(t, "the image's volume is removed", func() bool {
		return testenv.DockerOutput(t, "volume", "ls", "--quiet", "--filter", "name="+volume) == ""
	})
}

func TestLimits(t *testing.T) {
	spec := busyboxSpec(t)
	spec.CPUs = 0.5
	w := runnertest.Start(t, newRunner(t, Options{}), spec)
	// Of each pair of files, one is in cgroup v1 and the other in v2.
	const read = "cd /sys/fs/cgroup; cat %s 2>/dev/null"
	w.Expect(fmt.Sprintf(read, "memory/memory.limit_in_bytes memory.max"), fmt.Sprint(spec.Memory))
	w.Expect(fmt.Sprintf(read, "pids/pids.max pids.max"), fmt.Sprint(maxProcesses))
	w.Expect(fmt.Sprintf(read, "cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us cpu.max"), "50000 100000")
	w.Expect("ulimit -H -c", "0")
	w.Expect("hostname; hostname -i; grep -c localhost /etc/hosts", "mrctl 127.0.0.1 2")

	kills := fmt.Sprintf(read, "memory/memory.oom_control memory.events") + " | grep 'oom_kill '"
	w.Expect(kills, "oom_kill 0")
	w.Expect("dd if=/dev/zero of=/dev/null bs=256M count=1; "+kills, "oom_kill 1")
	if exit := w.End("exit 0"); exit.OutOfMemory {
		t.Errorf("a worker that did not fail has %+v", exit)
	}
}

func TestMoreCPUsThanTheEngineHas(t *testing.T) {
	spec := busyboxSpec(t)
	spec.CPUs = 100_000
	runnertest.Start(t, newRunner(t, Options{}), spec).Expect("echo started", "started")
}

func TestNamedNetwork(t *testing.T) {
	spec := busyboxSpec(t)
	spec.Network = spec.Run
	testenv.DockerOutput(t, "network", "create", "--internal", spec.Network)
	t.Cleanup(func() { testenv.DockerOutput(t, "network", "rm", spec.Network) })
	runnertest.Start(t, newRunner(t, Options{}), spec).Expect("ls /sys/class/net | grep -x eth0", "eth0")
}

func TestPermanentFaults(t *testing.T) {
	for words, spoil := range map[string]func(*runner.Spec){
		"no Docker network":     func(s *runner.Spec) { s.Network = s.Run },
		"cannot run the worker": func(s *runner.Spec) { s.Program.Worker = []string{"/missing"} },
		"no longer in":          func(s *runner.Spec) { s.Program.Image = "sha256:" + strings.Repeat("0", 64) },
		"raise memory":          func(s *runner.Spec) { s.Memory = 1 << 20 },
		"cannot mount a file": func(s *runner.Spec) {
			s.Mounts = []runner.Mount{{Source: filepath.Join(s.Dir, "missing"), Target: "in"}}
		},
	} {
		t.Run(words, func(t *testing.T) {
			spec := busyboxSpec(t)
			spoil(&spec)
			_, err := newRunner(t, Options{}).Start(t.Context(), spec)
			expectPermanent(t, err, words)
			expectNoContainer(t, spec)
		})
	}
}

func TestRemovedFromOutside(t *testing.T) {
	spec := busyboxSpec(t)
	w := runnertest.Start(t, newRunner(t, Options{}), spec)
	testenv.DockerOutput(t, "rm", "--force", w.ID())
	if exit := w.Ended(); exit.Code != -1 || exit.OutOfMemory || !strings.Contains(exit.Detail, "from outside") {
		t.Errorf("exit = %+v, want a lost worker", exit)
	}
}

func TestSweep(t *testing.T) {
	image := testenv.BusyboxImage(t)
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	live := owner.New()
	dead := owner.Owner{Machine: live.Machine, PID: ended.Process.Pid}
	elsewhere := owner.Owner{Machine: "another", PID: dead.PID}
	create := func(label string) string {
		id := testenv.DockerOutput(t, "create", "--network", "none", "--label", owner.Label+"="+label, image, "true")
		t.Cleanup(func() { _ = exec.Command("docker", "rm", id).Run() })
		return id
	}
	kept := map[string]string{"a live run's": create(live.String()), "another machine's": create(elsewhere.String()), "the user's": create("")}
	abandoned := create(dead.String())

	if err := newRunner(t, Options{}).Close(); err != nil {
		t.Fatal(err)
	}
	// Another run on the engine may have got there first, and still be at it.
	runnertest.Eventually(t, "the dead run's container is removed", func() bool { return !exists(t, abandoned) })
	for whose, id := range kept {
		if !exists(t, id) {
			t.Errorf("%s container was removed", whose)
		}
	}
}

func TestShellWithoutSh(t *testing.T) {
	testenv.Docker(t)
	w := runnertest.Start(t, newRunner(t, Options{}), busyboxSpec(t, "ENV PATH=/nowhere"))
	expectError(t, w.Worker.(runner.Shell).Shell(t.Context(), runner.TaskDir, nil), "the image has no sh")
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}
