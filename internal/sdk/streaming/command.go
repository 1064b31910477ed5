package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/engine"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"golang.org/x/sys/unix"
)

// command is a mapper, a combiner or a reducer. One goroutine feeds it and
// reads from it by polling, so the engine needs no locks. It may be run many times.
type command struct {
	attempt *engine.Attempt
	role    string
	argv    []string
	stdout  lineSplitter
	stderr  reports
	// patience, if not 0, is how long one run may be silent before it is killed.
	patience time.Duration
	// patienceKey names the setting that it comes from.
	patienceKey string

	// pipes holds our ends of stdin, stdout and stderr; a closed one is -1.
	pipes    [3]unix.PollFd
	pending  []byte
	lastSign time.Time
	err      error
}

// pipeSize is large, so that the command and the engine seldom have to take turns.
const pipeSize = 256 << 10

func newCommand(a *engine.Attempt, role string, argv []string, handle func(line []byte)) *command {
	c := &command{attempt: a, role: role, argv: argv}
	c.stdout = lineSplitter{handle: handle, longest: task.MaxRecord, overflow: func(start []byte) {
		a.Abort(engine.Permanent(fmt.Errorf("the %s printed a line of more than %d bytes, the limit of a record: %.60q", role, task.MaxRecord, start)))
	}}
	c.stderr.init(a.Count)
	return c
}

// errStopped ends the feeding of a command that takes no more input.
var errStopped = errors.New("the command reads no more")

// run starts the command with env added, calls feed, and waits for the command to end.
func (c *command) run(env []string, feed func() error) error {
	process, err := c.start(env)
	if err != nil {
		return err
	}
	if err := feed(); !errors.Is(err, errStopped) {
		c.err = cmp.Or(c.err, err)
	}
	_ = c.flush()
	c.close(0)
	for c.err == nil && c.pipes[1].Fd >= 0 {
		c.poll()
	}
	c.close(1)
	// A child in the background may hold stderr for ever.
	ended := reap(process)
	for c.err == nil && c.pipes[2].Fd >= 0 && len(ended) == 0 {
		c.poll()
	}
	c.drainStderr()
	c.close(2)
	// A run that was cut short must leave no half line to the next.
	c.stdout.reset()
	c.stderr.finish()
	c.stderr.flush()
	status := c.wait(process, ended)
	return c.excuse(cmp.Or(c.err, c.judge(status)))
}

// drainStderr takes what the pipe holds, and does not wait for more.
func (c *command) drainStderr() {
	for taken := 0; taken < pipeSize && c.pipes[2].Fd >= 0; {
		n, _ := unix.Read(int(c.pipes[2].Fd), c.stderr.space())
		if n <= 0 {
			return
		}
		c.stderr.took(n)
		taken += n
	}
}

func (c *command) start(env []string) (*os.Process, error) {
	path, err := exec.LookPath(c.argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return nil, c.cannotStart(err)
	}
	var theirs [3]*os.File
	for i := range theirs {
		if theirs[i], err = c.openPipe(i); err != nil {
			return nil, err
		}
		defer theirs[i].Close()
	}
	c.pending, c.lastSign, c.err, c.stderr.last = c.pending[:0], time.Now(), nil, ""
	// Environ keeps the last value of each name.
	all := exec.Cmd{Env: slices.Concat(os.Environ(), hadoopVariables(c.attempt), env)}
	process, err := os.StartProcess(path, c.argv, &os.ProcAttr{
		Env: all.Environ(), Files: theirs[:], Sys: &syscall.SysProcAttr{Setpgid: c.patience > 0},
	})
	if err != nil {
		return nil, c.cannotStart(err)
	}
	if c.patience > 0 {
		c.attempt.Gauge.Group.Store(int32(process.Pid))
	}
	return process, nil
}

// openPipe keeps our end of the command's descriptor fd, and returns the command's.
func (c *command) openPipe(fd int) (*os.File, error) {
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		return nil, err
	}
	ours, theirs, events := ends[0], ends[1], int16(unix.POLLIN)
	if fd == 0 {
		ours, theirs, events = theirs, ours, unix.POLLOUT
	}
	unix.CloseOnExec(ours)
	unix.CloseOnExec(theirs)
	growPipe(ours)
	c.pipes[fd] = unix.PollFd{Fd: int32(ours), Events: events}
	return os.NewFile(uintptr(theirs), c.role), unix.SetNonblock(ours, true)
}

func (c *command) close(fd int) {
	if c.pipes[fd].Fd >= 0 {
		_ = unix.Close(int(c.pipes[fd].Fd))
		c.pipes[fd].Fd = -1
	}
}

// writeLine feeds one line.
func (c *command) writeLine(line []byte) error {
	if c.pending = append(append(c.pending, line...), '\n'); len(c.pending) < pipeSize/2 {
		return nil
	}
	return c.flush()
}

// writePair feeds a key and a value.
func (c *command) writePair(key, value []byte) error {
	c.pending = append(append(c.pending, key...), '\t')
	return c.writeLine(value)
}

func (c *command) flush() error {
	err := c.write(c.pending)
	c.pending = c.pending[:0]
	return err
}

// write feeds data at once, and takes in the command's output while it waits.
func (c *command) write(data []byte) error {
	for len(data) > 0 {
		if c.err != nil || c.pipes[0].Fd < 0 {
			return errStopped
		}
		if c.poll(); c.pipes[0].Revents == 0 {
			continue
		}
		n, err := unix.Write(int(c.pipes[0].Fd), data)
		if err == nil {
			data = data[n:]
		} else if !isPassing(err) {
			// Its exit status tells whether the command meant to stop reading.
			c.close(0)
		}
	}
	return nil
}

func isPassing(err error) bool { return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) }

// poll waits until a pipe is ready, and handles any output.
func (c *command) poll() {
	const wakeEvery = 100 // milliseconds
	ready, err := unix.Poll(c.pipes[:], wakeEvery)
	if err != nil && !isPassing(err) {
		c.err = err
	}
	for fd, lines := range []*lineSplitter{1: &c.stdout, 2: &c.stderr.lineSplitter} {
		if lines == nil || ready <= 0 || c.pipes[fd].Revents == 0 {
			continue
		}
		if n, err := unix.Read(int(c.pipes[fd].Fd), lines.space()); n > 0 {
			lines.took(n)
		} else if !isPassing(err) {
			lines.finish()
			c.close(fd)
		}
	}
	c.stderr.flush()
	c.err = cmp.Or(c.err, c.attempt.Fault())
	c.checkStall(ready > 0)
}

// checkStall tells the watchdog of progress. A command with patience is its own watchdog.
func (c *command) checkStall(progressed bool) {
	if progressed || c.patience > 0 {
		c.attempt.Gauge.Advance(0)
	}
	if progressed {
		c.lastSign = time.Now()
	} else if c.patience > 0 && time.Since(c.lastSign) > c.patience {
		c.err = cmp.Or[error](c.err, &task.Failure{
			Outcome: task.TimedOut, Message: fmt.Sprintf("the %s made no progress for %v (%s)", c.role, c.patience, c.patienceKey),
		})
	}
}

// reap returns a channel that holds the status of process once it has ended.
func reap(process *os.Process) <-chan syscall.WaitStatus {
	ended := make(chan syscall.WaitStatus, 1)
	go func() {
		var status syscall.WaitStatus
		if state, err := process.Wait(); err == nil {
			status = state.Sys().(syscall.WaitStatus)
		} else {
			status = syscall.WaitStatus(syscall.SIGKILL)
		}
		ended <- status
	}()
	return ended
}

// wait returns the command's status once it has ended, and kills it if its run has failed.
func (c *command) wait(process *os.Process, ended <-chan syscall.WaitStatus) syscall.WaitStatus {
	for ticks := time.Tick(100 * time.Millisecond); ; {
		if c.err != nil {
			_ = process.Kill()
		}
		select {
		case status := <-ended:
			if group := c.attempt.Gauge.Group.Load(); int(group) == process.Pid {
				_ = unix.Kill(-process.Pid, unix.SIGKILL)
				c.attempt.Gauge.Group.Store(0)
			}
			return status
		case <-ticks:
			c.checkStall(false)
		}
	}
}
