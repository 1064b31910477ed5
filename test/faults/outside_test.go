package faults

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

const holdOnce = "if [ $MRCTL_ATTEMPT = 1 ]; then " + harness.HoldScript + "; fi; cat"

// wantRecovered checks that a job of holdOnce succeeded, and that every attempt before its last was lost.
func wantRecovered(t *testing.T, p *harness.Project, o harness.Outcome) {
	t.Helper()
	if o.Exit != 0 {
		t.Fatal(o.Stderr)
	}
	attempts := o.Attempts()
	wantOutcomes(t, attempts, append(slices.Repeat([]task.Outcome{task.Lost}, max(len(attempts)-1, 1)), task.Succeeded)...)
	wantOutput(t, p, "a\n")
	if left := p.OwnContainers(); left != nil {
		t.Errorf("containers are left: %s", left)
	}
}

func TestContainerEndedFromOutside(t *testing.T) {
	for _, command := range [][]string{{"rm", "--force"}, {"stop"}} {
		p := contained(t, holdOnce)
		run := p.Start("run", "--json", "--max-attempts=1")
		testenv.DockerOutput(t, append(command, testenv.DockerOutput(t, "ps", "-q", "--filter", p.AwaitHold().Container()))...)
		wantRecovered(t, p, run.Finish())
	}
}

func TestSignalLeavesNoContainer(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		p := contained(t, holdOnce)
		run := p.Start("run", "--json")
		p.AwaitHold()
		must(t, run.Process.Signal(signal))
		o := run.Finish()
		if signal == os.Interrupt && (o.Exit != 130 || o.Run.Status != history.Interrupted) {
			t.Errorf("exit status %d, and --json printed %s", o.Exit, o.Stdout)
		}
		p.AwaitNoContainers()
	}
}

func TestPauseCountsTowardsNoTimeout(t *testing.T) {
	t.Parallel()
	const timeout = 5 * time.Second
	p := scripted(t, holdOnce)
	run := p.Start("run", "--json", "--max-attempts=1", "--timeout="+timeout.String(), "--stall-timeout="+timeout.String())
	hold := p.AwaitHold()
	must(t, run.Process.Signal(syscall.SIGSTOP))
	time.Sleep(timeout + time.Second)
	must(t, run.Process.Signal(syscall.SIGCONT))
	// The watchdog gets to see the attempt before it ends.
	time.Sleep(300 * time.Millisecond)
	hold.Release()
	wantOutcomes(t, run.Finish().Attempts(), task.Succeeded)
}

// relay passes connections from socket to the engine. The function that it returns cuts them and removes the socket.
func relay(t *testing.T, socket, engine string) (stop func()) {
	t.Helper()
	listener, err := net.Listen("unix", socket)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.(*net.UnixConn).CloseWrite()
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("unix", engine)
			if err != nil {
				near.Close()
				continue
			}
			context.AfterFunc(ctx, func() { near.Close(); far.Close() })
			go pass(far, near)
			go pass(near, far)
		}
	}()
	stop = func() { listener.Close(); cancel() }
	t.Cleanup(stop)
	return stop
}

func TestEngineGoesAwayAndReturns(t *testing.T) {
	t.Parallel()
	p := contained(t, holdOnce)
	engine, local := strings.CutPrefix(testenv.DockerOutput(t, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}"), "unix://")
	if !local {
		testenv.Skip(t, "the engine is not on a Unix socket")
	}
	// A test's own folder may be too long a path for a socket.
	dir, err := os.MkdirTemp("", "relay")
	must(t, err)
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "engine")
	p.Env = append(p.Env, "DOCKER_HOST=unix://"+socket)
	stop := relay(t, socket, engine)
	run := p.Start("run", "--json", "--max-attempts=1")
	p.AwaitHold()
	stop()
	time.Sleep(time.Second)
	relay(t, socket, engine)
	wantRecovered(t, p, run.Finish())
}
