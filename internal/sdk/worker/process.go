package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// process is the function's process, and go-plugin's runner.Runner for it. It
// replaces go-plugin's own to pass descriptors, reap orphans and kill at once.
type process struct {
	argv, env      []string
	dir, socketDir string
	log            io.Writer
	gauge          *task.Gauge
	gaugeFile      *os.File

	pid       atomic.Int64
	handshake *os.File
	// exited closes once status and peakMemory are set, and drained at the end of its output.
	exited, drained chan struct{}
	status          syscall.WaitStatus
	peakMemory      int64
}

func (p *process) Start(ctx context.Context) error {
	nothing, err1 := os.Open(os.DevNull)
	output, outputEnd, err2 := os.Pipe()
	handshake, handshakeEnd, err3 := os.Pipe()
	defer nothing.Close()
	defer outputEnd.Close()
	defer handshakeEnd.Close()
	if err := cmp.Or(err1, err2, err3); err != nil {
		return err
	}
	pid, err := syscall.ForkExec(p.argv[0], p.argv, &syscall.ProcAttr{
		Dir: p.dir, Env: p.env, Sys: functionAttributes(),
		Files: []uintptr{nothing.Fd(), outputEnd.Fd(), outputEnd.Fd(), handshakeEnd.Fd(), p.gaugeFile.Fd()},
	})
	if err != nil {
		return fmt.Errorf("starting %s: %w", p.argv[0], err)
	}
	preferForOOMKill(pid)
	p.pid.Store(int64(pid))
	p.handshake = handshake
	go p.reap(pid)
	go func() {
		defer close(p.drained)
		_, _ = io.Copy(p.log, output)
	}()
	return nil
}

// reap also collects the orphans that a container's first process inherits, which would use up its process limit.
func (p *process) reap(pid int) {
	defer close(p.exited)
	for {
		var usage syscall.Rusage
		reaped, err := syscall.Wait4(-1, &p.status, 0, &usage)
		if reaped == pid || err != nil && !errors.Is(err, syscall.EINTR) {
			p.peakMemory = usage.Maxrss * maxRSSUnit
			return
		}
	}
}

func (p *process) awaitExit(patience time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(patience):
		return false
	}
}

func (p *process) kill() {
	if os.Getpid() == 1 {
		_ = syscall.Kill(-1, syscall.SIGKILL)
		return
	}
	for _, group := range []int{int(p.pid.Swap(0)), int(p.gauge.Group.Swap(0))} {
		if group > 1 {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
	}
}

// end kills the function and all that it started, so that its output can no longer change.
func (p *process) end() {
	defer os.RemoveAll(p.socketDir)
	if p.handshake == nil {
		return
	}
	p.kill()
	<-p.exited
	for os.Getpid() == 1 {
		if _, err := syscall.Wait4(-1, nil, 0, nil); errors.Is(err, syscall.ECHILD) {
			break
		}
	}
	select {
	case <-p.drained:
	case <-time.After(time.Second):
		// Outside a container, a daemon that left the group may hold the pipe open.
	}
}

func (p *process) describeExit() string {
	if p.status.Signaled() {
		return fmt.Sprintf("was killed by signal %d (%v)", p.status.Signal(), p.status.Signal())
	}
	return fmt.Sprintf("exited with status %d", p.status.ExitStatus())
}

func (p *process) Wait(context.Context) error { <-p.exited; return nil }

// Kill does nothing: go-plugin calls it when the handshake fails, and the exit status must then still be the function's own.
func (p *process) Kill(context.Context) error      { return nil }
func (p *process) Stdout() io.ReadCloser           { return p.handshake }
func (p *process) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (p *process) Diagnose(context.Context) string { return "its main must call mr.Serve" }
func (p *process) Name() string                    { return p.argv[0] }
func (p *process) ID() string                      { return strconv.FormatInt(p.pid.Load(), 10) }

func (p *process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (p *process) HostToPlugin(network, address string) (string, string, error) {
	return p.PluginToHost(network, address)
}
