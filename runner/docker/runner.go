// Package docker runs each worker in a locked-down container of its own. It is
// the only package that imports the Docker client, and of the project it may
// import runner and images.
package docker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/docker/docker/client"

	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/internal/owner"
)

const (
	// answerTimeout allows for Docker Desktop, which wakes its machine on demand.
	answerTimeout = 15 * time.Second
	closeTimeout  = time.Minute
)

var errClosed = runner.Permanent{Err: errors.New("the Docker runner is closed")}

// Options configure a Runner.
type Options struct {
	Builder *images.Builder
	// StageDir is a local folder that the engine can see, for files that are
	// mounted into every container. It is made when needed, and runs may share it.
	StageDir string
	// Pulling, if set, is told how many bytes of a missing image have arrived.
	// The total grows as layers are found, and equals done in the last call.
	Pulling func(image string, done, total int64)
}

// Runner is a runner.Runner on a Docker engine. Its workers implement runner.Shell.
type Runner struct {
	options Options
	client  *client.Client
	engine  engine
	owner   owner.Owner
	stage   *stage
	events  *eventLog
	// created is true once the engine has been asked for a container.
	created atomic.Bool

	// open ends when Close is called, and life when it returns. Calls that make
	// or remove containers run under life, as one cut short may leave a container.
	open, life       context.Context
	endOpen, endLife context.CancelFunc
	// mu keeps goroutines from joining background after open has ended.
	mu         sync.Mutex
	background sync.WaitGroup
	close      func() error
}

// New connects to the engine that the docker command would use.
func New(ctx context.Context, options Options) (*Runner, error) {
	cli, engine, err := connect(ctx)
	if err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("%w; or use --runtime process, which needs no engine and gives no isolation", err)
	}
	r := &Runner{options: options, client: cli, engine: engine, owner: owner.New(), stage: &stage{dir: options.StageDir}}
	r.life, r.endLife = context.WithCancel(context.WithoutCancel(ctx))
	r.open, r.endOpen = context.WithCancel(r.life)
	r.events = newEventLog(cli, r.owner)
	r.close = sync.OnceValue(r.shutDown)
	r.spawn(r.sweep)
	return r, nil
}

// Info describes the engine.
func (r *Runner) Info() runner.Info {
	return runner.Info{
		Name:     "docker",
		Slots:    r.engine.NCPU,
		Memory:   r.engine.MemTotal,
		Isolated: true,
		Syncs:    r.engine.syncedFolder(),
		Warnings: r.engine.warnings(),
	}
}

// Ping fails while the engine does not answer.
func (r *Runner) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err := r.client.Ping(ctx)
	return err
}

// spawn runs work in a goroutine that Close waits for. It returns false if the runner is closed.
func (r *Runner) spawn(work func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open.Err() != nil {
		return false
	}
	r.background.Go(work)
	return true
}

// Close kills the workers that still run, and returns when all containers are removed.
func (r *Runner) Close() error { return r.close() }

func (r *Runner) shutDown() error {
	defer r.client.Close()
	defer r.stage.release()
	defer r.endLife()
	ctx, cancel := context.WithTimeout(r.life, closeTimeout)
	defer cancel()

	r.mu.Lock()
	r.endOpen()
	r.mu.Unlock()
	idle := make(chan struct{})
	go func() {
		r.background.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-ctx.Done():
	}

	if !r.created.Load() {
		return nil
	}
	if err := r.removeOwn(ctx); err != nil {
		return fmt.Errorf("containers labelled %s may be left until the next run: %w", runner.Label, err)
	}
	return nil
}
