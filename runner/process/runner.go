// Package process runs each worker as a process of this machine, with no engine,
// no isolation and no limits. Of the project it may import runner and images.
package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"syscall"

	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/runner"
)

var errClosed = runner.Permanent{Err: errors.New("the process runner is closed")}

// Runner is a runner.Runner of local processes. Its workers implement runner.Shell.
type Runner struct {
	builder *images.Builder
	// open ends when Close is called.
	open    context.Context
	endOpen context.CancelFunc
	// mu keeps workers from starting while the runner closes.
	mu      sync.RWMutex
	workers sync.WaitGroup
}

// New returns a runner that compiles with builder.
func New(builder *images.Builder) *Runner {
	r := &Runner{builder: builder}
	r.open, r.endOpen = context.WithCancel(context.Background())
	return r
}

// Info describes this machine.
func (r *Runner) Info() runner.Info {
	return runner.Info{Name: "process", Slots: runtime.GOMAXPROCS(0), Memory: machineMemory()}
}

// Ping always succeeds.
func (r *Runner) Ping(context.Context) error { return nil }

// Start starts a worker. The spec's limits and network are ignored.
func (r *Runner) Start(ctx context.Context, spec runner.Spec) (runner.Worker, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.open.Err() != nil {
		return nil, errClosed
	}
	root, err := makeRoot(spec)
	if err != nil {
		return nil, fmt.Errorf("making a worker's root folder: %w", err)
	}
	w, err := startWorker(r.open, spec.Program.Worker, root)
	if err != nil {
		_ = os.RemoveAll(root)
		err = fmt.Errorf("starting a worker: %w", err)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOEXEC) {
			err = runner.Permanent{Err: err}
		}
		return nil, err
	}
	r.workers.Go(func() {
		w.supervise()
		// It holds only links, which are not followed.
		_ = os.RemoveAll(root)
	})
	return w, nil
}

// Close kills the workers that still run, and returns when all have ended.
func (r *Runner) Close() error {
	r.mu.Lock()
	r.endOpen()
	r.mu.Unlock()
	r.workers.Wait()
	return nil
}
