package process

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/internal/stream"
)

const (
	// killGrace is the time that a worker has to end its function's process group.
	killGrace = time.Second
	// drainTimeout bounds the wait for output, which a process that left the worker's group may hold open.
	drainTimeout = time.Second
)

// worker is one process, the leader of its own group.
type worker struct {
	cmd    *exec.Cmd
	root   string
	stdin  io.WriteCloser
	stdout *stream.Pipe
	stderr stream.Tail
	// outputs are the reading ends of stdout and stderr, and copies empty them.
	outputs []*os.File
	copies  sync.WaitGroup
	kill    context.CancelFunc

	// ended is closed when exit is set.
	ended chan struct{}
	exit  runner.Exit
}

// startWorker starts a process that is killed when open ends.
func startWorker(open context.Context, argv []string, root string) (*worker, error) {
	doomed, kill := context.WithCancel(open)
	cmd := exec.CommandContext(doomed, argv[0], slices.Concat(argv[1:], []string{root})...)
	cmd.Dir, cmd.Env = root, environment()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	w := &worker{cmd: cmd, root: root, stdout: stream.NewPipe(), kill: kill, ended: make(chan struct{})}
	cmd.Cancel, cmd.WaitDelay = w.askToEnd, killGrace
	if err := w.start(); err != nil {
		kill()
		w.drain()
		return nil, err
	}
	return w, nil
}

func (w *worker) start() error {
	// With pipes of its own making, exec.Cmd would wait for the worker's children too.
	stdout, err := w.pipeTo(w.stdout)
	if err != nil {
		return err
	}
	defer stdout.Close()
	stderr, err := w.pipeTo(&w.stderr)
	if err != nil {
		return err
	}
	defer stderr.Close()
	w.cmd.Stdout, w.cmd.Stderr = stdout, stderr
	if w.stdin, err = w.cmd.StdinPipe(); err != nil {
		return err
	}
	return w.cmd.Start()
}

func (w *worker) pipeTo(destination io.Writer) (*os.File, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	w.outputs = append(w.outputs, output)
	w.copies.Go(func() {
		defer output.Close()
		_, _ = io.Copy(destination, output)
	})
	return input, nil
}

func (w *worker) Read(p []byte) (int, error)  { return w.stdout.Read(p) }
func (w *worker) Write(p []byte) (int, error) { return w.stdin.Write(p) }
func (w *worker) ID() string                  { return strconv.Itoa(w.cmd.Process.Pid) }
func (w *worker) Kill()                       { w.kill() }

func (w *worker) Wait() runner.Exit {
	<-w.ended
	return w.exit
}

// askToEnd comes before SIGKILL, because only the worker can end its function.
func (w *worker) askToEnd() error {
	w.stdin.Close()
	w.stdout.Release()
	return w.signalGroup(syscall.SIGTERM)
}

func (w *worker) signalGroup(signal syscall.Signal) error {
	return syscall.Kill(-w.cmd.Process.Pid, signal)
}

// supervise follows a started process to its end.
func (w *worker) supervise() {
	defer close(w.ended)
	defer w.kill()
	err := w.cmd.Wait()
	// The group is usually empty by now.
	_ = w.signalGroup(syscall.SIGKILL)
	w.drain()
	if w.cmd.ProcessState == nil {
		w.exit = runner.Exit{Code: -1, Detail: err.Error()}
		return
	}
	w.exit = runner.Exit{Code: w.cmd.ProcessState.ExitCode(), Detail: w.stderr.String()}
	if status := w.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		w.exit.Code = 128 + int(status.Signal())
	}
}

func (w *worker) drain() {
	w.stdout.Release()
	for _, output := range w.outputs {
		// This fails for a pipe that is already empty and closed.
		_ = output.SetReadDeadline(time.Now().Add(drainTimeout))
	}
	w.copies.Wait()
	w.stdout.Close()
}

// Shell runs this machine's sh. The shell's exit status is not an error.
func (w *worker) Shell(ctx context.Context, dir string, env []string) error {
	shell := exec.CommandContext(ctx, "sh")
	shell.Dir, shell.Env = filepath.Join(w.root, dir), slices.Concat(environment("TERM"), env)
	shell.Stdin, shell.Stdout, shell.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := shell.Run(); !errors.As(err, new(*exec.ExitError)) {
		return err
	}
	return ctx.Err()
}

// environment returns the few variables of the caller that a worker gets.
func environment(more ...string) []string {
	// To exec.Cmd, a nil list means all of them.
	env := []string{}
	for _, name := range append(more, "PATH", "LANG", "TZ") {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}
