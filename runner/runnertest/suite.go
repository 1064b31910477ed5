// Package runnertest is the conformance suite that every runner passes. Its
// workers are busybox shells, so it tests a runner apart from mrctl's own
// worker. It imports only runner.
package runnertest

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mrctl/mrctl/runner"
)

// Fixture joins a backend to the suite.
type Fixture struct {
	// New returns a new runner, which the suite closes.
	New func(t *testing.T) runner.Runner
	// Shell is a Program whose Worker starts busybox's sh, such as {"/bin/sh"}.
	// The suite adds -c and a script.
	Shell runner.Program
	// Exists reports whether the container, pod or process with this Worker.ID is still there.
	Exists func(t *testing.T, id string) bool
}

// subject is what one test of the suite works on.
type subject struct {
	Fixture
	runner runner.Runner
	spec   runner.Spec
}

func (s subject) start(t *testing.T) *Session {
	t.Helper()
	return Start(t, s.runner, s.spec)
}

// Run runs each test of the suite that applies to the runner's Info.
func Run(t *testing.T, f Fixture) {
	probe := f.New(t)
	info := probe.Info()
	if err := probe.Ping(t.Context()); err != nil {
		t.Errorf("Ping: %v", err)
	}
	if err := probe.Close(); err != nil {
		t.Errorf("Close: %v", err)
	}
	if info.Name == "" || info.Slots < 1 || info.Memory < 1 {
		t.Errorf("Info lacks a name, slots or memory: %+v", info)
	}
	for _, test := range []struct {
		name    string
		applies bool
		run     func(*testing.T, subject)
	}{
		{"Streams", true, testStreams},
		{"Failure", true, testFailure},
		{"Kill", true, testKill},
		{"Close", true, testClose},
		{"Context", true, testContext},
		{"Environment", true, testEnvironment},
		{"TaskDir", true, testTaskDir},
		{"Mounts", !info.Remote, testMounts},
		{"LastOutput", !info.Remote, testLastOutput},
		{"UnreadOutput", !info.Remote, testUnreadOutput},
		{"EndOfInput", !info.Remote, testEndOfInput},
		{"Shell", !info.Remote, testShell},
		{"Isolation", info.Isolated, testIsolation},
		{"OutOfMemory", info.Isolated, testOutOfMemory},
	} {
		if !test.applies {
			continue
		}
		t.Run(test.name, func(t *testing.T) {
			s := subject{Fixture: f, spec: Spec(t, f.Shell), runner: f.New(t)}
			t.Cleanup(func() {
				if err := s.runner.Close(); err != nil {
					t.Errorf("Close: %v", err)
				}
			})
			test.run(t, s)
		})
	}
}

func testStreams(t *testing.T, s subject) {
	w := s.start(t)
	long := strings.Repeat("0123456789", 10_000)
	w.Expect("echo "+long, long)
	w.Expect(`printf 'a\377\r\033b'`, "a\xff\r\x1bb")
	w.Expect("echo out; echo err >&2", "out")
	if exit := w.End("exit 0"); exit.Code != 0 || exit.OutOfMemory {
		t.Errorf("exit = %+v, want success", exit)
	}
}

func testFailure(t *testing.T, s subject) {
	w := s.start(t)
	// 137 is also the status after a kill for memory.
	exit := w.End("seq 100000 >&2; echo last words >&2; exit 137")
	if exit.Code != 137 || exit.OutOfMemory {
		t.Errorf("code %d, out of memory %v; want 137, false", exit.Code, exit.OutOfMemory)
	}
	if !strings.Contains(exit.Detail, "last words") || len(exit.Detail) > 64<<10 {
		t.Errorf("Detail is not the end of stderr: %d bytes, %.80q", len(exit.Detail), exit.Detail)
	}
	w.Kill()
	if again := w.Wait(); again != exit {
		t.Errorf("a second Wait gave code %d, or another detail", again.Code)
	}
}

func testKill(t *testing.T, s subject) {
	w := s.start(t)
	if !s.Exists(t, w.ID()) {
		t.Fatalf("worker %q does not exist", w.ID())
	}
	w.await("busy", `trap '' TERM; echo busy; sleep 1000`)
	w.Kill()
	w.Kill()
	if exit := w.Ended(); exit.OutOfMemory {
		t.Errorf("exit = %+v, want no blame on memory", exit)
	}
	Eventually(t, "the worker is removed", func() bool { return !s.Exists(t, w.ID()) })
}

func testClose(t *testing.T, s subject) {
	var workers []*Session
	for i := range 3 {
		s.spec.Name = fmt.Sprintf("%s-%d", s.spec.Run, i)
		workers = append(workers, s.start(t))
	}
	if exit := workers[0].End("exit 3"); exit.Code != 3 {
		t.Errorf("exit = %+v, want code 3", exit)
	}
	if err := s.runner.Close(); err != nil {
		t.Fatalf("Close: %v", err)
	}
	for _, w := range workers {
		if s.Exists(t, w.ID()) {
			t.Errorf("worker %s outlived Close", w.ID())
		}
		w.Ended()
	}
	s.spec.Name = newName()
	if _, err := s.runner.Start(t.Context(), s.spec); err == nil {
		t.Error("Start worked after Close")
	}
}

func testContext(t *testing.T, s subject) {
	ctx, cancel := context.WithCancel(t.Context())
	w, err := s.runner.Start(ctx, s.spec)
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	converse(t, s.runner, w).Expect("sleep 0.1; echo alive", "alive")
	s.spec.Name = newName()
	if _, err := s.runner.Start(ctx, s.spec); err == nil {
		t.Error("Start worked with a cancelled context")
	}
}

func testEnvironment(t *testing.T, s subject) {
	t.Setenv("RUNNERTEST_SECRET", "leaked")
	s.start(t).Expect("echo ${RUNNERTEST_SECRET:-unset}", "unset")
}

func testTaskDir(t *testing.T, s subject) {
	w := s.start(t)
	w.Expect(`echo kept >"$root/task/file" && cat "$root/task/file"`, "kept")
	info := s.runner.Info()
	if info.Isolated {
		w.Expect("echo $root", runner.Root)
		w.Expect("echo temporary >/tmp/file && cat /tmp/file", "temporary")
	}
	if info.Remote {
		return
	}
	w.End("exit")
	if err := s.runner.Close(); err != nil {
		t.Fatal(err)
	}
	expectOwnFile(t, filepath.Join(s.spec.Dir, "file"), "kept\n")
	if info.Isolated {
		expectOwnFile(t, filepath.Join(s.spec.Dir, "tmp", "file"), "temporary\n")
	}
}

func expectOwnFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Fatalf("%s holds %q (%v), want %q", path, got, err, want)
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil || int(stat.Uid) != os.Getuid() {
		t.Errorf("%s belongs to user %d (%v), not to the caller", path, stat.Uid, err)
	}
}

func testMounts(t *testing.T, s subject) {
	dir := filepath.Join(t.TempDir(), "a:b, c")
	for _, name := range []string{"file", "neighbour", "folder/inner"} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(name+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s.spec.Mounts = []runner.Mount{
		{Source: filepath.Join(dir, "file"), Target: "in/0/x:y"},
		{Source: filepath.Join(dir, "folder"), Target: "in/1"},
	}
	w := s.start(t)
	w.Expect(`cd "$root/in" && cat 0/x:y 1/inner && ls 0`, "file folder/inner x:y")
	if s.runner.Info().Isolated {
		w.Expect(`for f in 0/x:y 1/inner 1/new; do touch "$root/in/$f" 2>&1; done | grep -c Read-only`, "3")
	}
	if err := s.runner.Close(); err != nil {
		t.Fatal(err)
	}
	expectOwnFile(t, filepath.Join(dir, "folder", "inner"), "folder/inner\n")
}

// startWith starts a worker on one command, and reads nothing from it.
func (s subject) startWith(t *testing.T, command string) runner.Worker {
	t.Helper()
	w, err := s.runner.Start(t.Context(), s.spec)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(w, command+"\n"); err != nil {
		t.Fatal(err)
	}
	return w
}

func testLastOutput(t *testing.T, s subject) {
	w := s.startWith(t, "echo result; exit 0")
	w.Wait()
	if got, err := io.ReadAll(w); err != nil || string(got) != "result\n" {
		t.Errorf("after Wait, read %q, %v; want the worker's last line", got, err)
	}
}

func testUnreadOutput(t *testing.T, s subject) {
	w := s.startWith(t, "yes")
	if _, err := io.CopyN(io.Discard, w, 3<<20); err != nil {
		t.Fatal(err)
	}
	w.Kill()
	if exit := w.Wait(); exit.Code <= 0 {
		t.Errorf("exit = %+v, want the status of a killed worker", exit)
	}
}

// doomedDir tells a copy of the test's process to start a worker in that folder, and die.
const doomedDir = "RUNNERTEST_DOOMED_DIR"

// testEndOfInput shows that a worker notices when its coordinator is killed.
func testEndOfInput(t *testing.T, s subject) {
	if dir := os.Getenv(doomedDir); dir != "" {
		s.spec.Dir = dir
		fmt.Printf("worker=%s\n", s.start(t).ID())
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	doomed := exec.Command(os.Args[0], "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	doomed.Env = append(os.Environ(), doomedDir+"="+s.spec.Dir, "TMPDIR="+t.TempDir())
	out, err := doomed.CombinedOutput()
	_, id, found := strings.Cut(strings.TrimSpace(string(out)), "worker=")
	if !found {
		t.Fatalf("no worker was started: %v\n%s", err, out)
	}
	Eventually(t, "the worker sees the end of its input", func() bool {
		_, err := os.Stat(filepath.Join(s.spec.Dir, endMark))
		return err == nil
	})
	Eventually(t, "the worker is removed", func() bool { return !s.Exists(t, id) })
}

func testIsolation(t *testing.T, s subject) {
	w := s.start(t)
	w.Expect(`awk '$2 == "/" { print substr($4, 1, 3) }' /proc/mounts`, "ro,")
	w.Expect(`awk '/^Cap(Prm|Eff|Bnd)/ && $2 !~ /^0+$/' /proc/self/status`, "")
	w.Expect(`grep -E '^(NoNewPrivs|Seccomp):' /proc/self/status`, "NoNewPrivs: 1 Seccomp: 2")
	w.Expect("touch /dev/shm/socket && echo writable", "writable")
	// A Remote worker needs a network to reach its files.
	if !s.runner.Info().Remote {
		w.Expect("ip -o link show up | cut -d: -f2", "lo")
		w.Expect("ip -o route", "")
	}
}

func testOutOfMemory(t *testing.T, s subject) {
	s.spec.Memory = 32 << 20
	if exit := s.start(t).End("exec dd if=/dev/zero of=/dev/null bs=256M count=1"); !exit.OutOfMemory || exit.Code == 0 {
		t.Errorf("exit = %+v, want out of memory", exit)
	}
}
