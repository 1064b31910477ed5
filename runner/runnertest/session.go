package runnertest

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrctl/mrctl/runner"
)

const (
	// patience bounds every wait. Only a failing test uses it up.
	patience = 90 * time.Second
	// repeatEvery is how often a line is sent to a Remote worker, whose stream may lose it.
	repeatEvery = 500 * time.Millisecond
)

// interpreter runs each line of its input, and leaves a mark when the input ends.
const interpreter = `root=$1; while read -r line; do eval "$line"; done; touch "$root/task/` + endMark + `"`

const endMark = "input-ended"

// Spec returns the spec of a worker that runs each line of its input as a shell
// command, with its root folder in $root. The shell's Worker is a command line
// that starts sh.
func Spec(t testing.TB, shell runner.Program) runner.Spec {
	t.Helper()
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "tmp"), 0o700); err != nil {
		t.Fatal(err)
	}
	shell.Worker = slices.Concat(shell.Worker, []string{"-c", interpreter, "sh"})
	run := newName()
	return runner.Spec{Program: shell, Run: run, Name: run + "-0", Dir: dir, Memory: 64 << 20, Scratch: 1 << 20}
}

func newName() string { return "test-" + strings.ToLower(rand.Text()[:12]) }

// Session is a conversation with a worker that was started from Spec.
type Session struct {
	runner.Worker
	t      testing.TB
	remote bool
	asked  int
	lines  chan string
}

// Start starts a worker, and returns once it answers.
func Start(t testing.TB, r runner.Runner, spec runner.Spec) *Session {
	t.Helper()
	w, err := r.Start(t.Context(), spec)
	if err != nil {
		t.Fatalf("Start: %v", err)
	}
	return converse(t, r, w)
}

func converse(t testing.TB, r runner.Runner, w runner.Worker) *Session {
	t.Helper()
	s := &Session{Worker: w, t: t, remote: r.Info().Remote, lines: make(chan string, 1024)}
	// The worker must be gone before its folder is removed.
	t.Cleanup(func() {
		w.Kill()
		w.Wait()
	})
	go func() {
		defer close(s.lines)
		for output := bufio.NewReader(w); ; {
			line, err := output.ReadString('\n')
			if err != nil {
				return
			}
			s.lines <- strings.TrimSuffix(line, "\n")
		}
	}()
	s.Expect("echo ready", "ready")
	return s
}

// send writes a line, and on a Remote runner repeats it until stop is called.
func (s *Session) send(line string) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for {
			// A failed write shows as a missing answer.
			_, _ = io.WriteString(s, line+"\n")
			if !s.remote {
				return
			}
			select {
			case <-stopped:
				return
			case <-time.After(repeatEvery):
			}
		}
	}()
	return func() { close(stopped) }
}

// Ask runs a command, perhaps more than once, and returns the words that it printed.
func (s *Session) Ask(command string) string {
	s.t.Helper()
	s.asked++
	tag := fmt.Sprintf("answer-%d:", s.asked)
	return s.await(tag, fmt.Sprintf("echo %s $( %s )", tag, command))
}

// await sends a command, and returns the rest of the first line that starts with tag.
func (s *Session) await(tag, command string) string {
	s.t.Helper()
	defer s.send(command)()
	for timeout := time.After(patience); ; {
		select {
		case line, open := <-s.lines:
			if !open {
				s.t.Fatalf("the worker ended during %.80q: %+v", command, s.Wait())
			}
			if answer, found := strings.CutPrefix(line, tag); found {
				return strings.TrimPrefix(answer, " ")
			}
		case <-timeout:
			s.t.Fatalf("no answer to %.80q", command)
		}
	}
}

// Expect fails the test unless command prints want.
func (s *Session) Expect(command, want string) {
	s.t.Helper()
	if got := s.Ask(command); got != want {
		s.t.Errorf("%.200s\n got %.200q\nwant %.200q", command, got, want)
	}
}

// End runs a command that ends the worker, and returns how it ended.
func (s *Session) End(command string) runner.Exit {
	s.t.Helper()
	defer s.send(command)()
	return s.Ended()
}

// Ended waits for the end of the worker and of its output.
func (s *Session) Ended() runner.Exit {
	s.t.Helper()
	exit := make(chan runner.Exit, 1)
	go func() {
		for range s.lines {
		}
		exit <- s.Wait()
	}()
	select {
	case e := <-exit:
		return e
	case <-time.After(patience):
		s.t.Fatal("the worker did not end")
		return runner.Exit{}
	}
}

// Eventually waits until condition holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
