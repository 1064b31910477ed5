package process_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/process"
	"github.com/mrctl/mrctl/runner/runnertest"
)

func shell(t *testing.T) runner.Program {
	if busybox, err := exec.LookPath("busybox"); err == nil {
		return runner.Program{Worker: []string{busybox, "sh"}}
	}
	return runner.Program{Worker: []string{testenv.Require(t, "sh")}}
}

func newRunner(t *testing.T) runner.Runner {
	r := process.New(nil)
	t.Cleanup(func() { r.Close() })
	return r
}

// running is false for an orphan that has ended and that nobody has collected.
func running(t *testing.T, pid string) bool {
	state, _ := exec.Command(testenv.Require(t, "ps"), "-o", "stat=", "-p", pid).Output()
	return len(state) > 0 && state[0] != 'Z'
}

func TestConformance(t *testing.T) {
	runnertest.Run(t, runnertest.Fixture{New: newRunner, Shell: shell(t), Exists: running})
}

func TestChildrenEndWithTheWorker(t *testing.T) {
	for name, end := range map[string]func(*runnertest.Session){
		"kill": func(w *runnertest.Session) { w.Kill() },
		"exit": func(w *runnertest.Session) { w.End("exit") },
	} {
		t.Run(name, func(t *testing.T) {
			w := runnertest.Start(t, newRunner(t), runnertest.Spec(t, shell(t)))
			child := w.Ask("trap '' TERM; sleep 1000 >/dev/null & echo $!")
			if !running(t, child) {
				t.Fatalf("child %q did not start", child)
			}
			end(w)
			runnertest.Eventually(t, "the child ends", func() bool { return !running(t, child) })
		})
	}
}

func TestKillLetsTheWorkerEndItsFunction(t *testing.T) {
	w := runnertest.Start(t, newRunner(t), runnertest.Spec(t, shell(t)))
	if _, err := w.Write([]byte("trap 'exit 42' TERM EXIT\n")); err != nil {
		t.Fatal(err)
	}
	w.Expect("echo set", "set")
	w.Kill()
	if exit := w.Ended(); exit.Code != 42 {
		t.Errorf("exit = %+v, want the worker's own status", exit)
	}
}

func TestSignalStatus(t *testing.T) {
	w := runnertest.Start(t, newRunner(t), runnertest.Spec(t, shell(t)))
	if exit := w.End("kill -9 $$"); exit.Code != 137 {
		t.Errorf("exit = %+v, want code 137", exit)
	}
}

func TestNoRootFolderIsLeft(t *testing.T) {
	good, temp, input := runnertest.Spec(t, shell(t)), t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temp)
	r := newRunner(t)
	runnertest.Start(t, r, good)

	noProgram, noInput, nested := good, good, good
	noProgram.Program.Worker = []string{filepath.Join(input, "missing")}
	noInput.Mounts = []runner.Mount{{Source: filepath.Join(input, "missing"), Target: "in"}}
	nested.Mounts = []runner.Mount{{Source: input, Target: "in"}, {Source: input, Target: "in/inner"}}
	for _, spec := range []runner.Spec{noProgram, noInput} {
		if _, err := r.Start(t.Context(), spec); !errors.As(err, new(runner.Permanent)) || !strings.Contains(err.Error(), "missing") {
			t.Errorf("got %v, want a permanent error that names the file", err)
		}
	}
	if _, err := r.Start(t.Context(), nested); err == nil {
		t.Error("a mount was made inside another")
	}
	r.Close()
	for _, dir := range []string{temp, input} {
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("left in %s: %v", dir, left)
		}
	}
}

func TestImageAloneIsRefused(t *testing.T) {
	_, err := newRunner(t).Prepare(t.Context(), runner.Code{Image: "built:1"})
	if err == nil || !strings.Contains(err.Error(), "--runtime docker") {
		t.Errorf("got %v, want the remedy", err)
	}
}
