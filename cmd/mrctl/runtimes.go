package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/internal/display"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/docker"
	"github.com/mrctl/mrctl/runner/kubernetes"
	"github.com/mrctl/mrctl/runner/process"
)

// workersDir, in the work folder, is where the engine finds the worker for commands.
const workersDir = "workers"

// runtimes opens the first of a job's runtimes that is available.
type runtimes struct {
	job     *configs.Job
	screen  *display.Display
	builder *images.Builder
}

func (r *runtimes) open(ctx context.Context) (_ runner.Runner, err error) {
	if r.builder, err = images.NewBuilder(r.screen.Note); err != nil {
		return nil, err
	}
	var failures []error
	for i, name := range r.job.Runtimes {
		opened, err := r.openOne(ctx, name)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		if i > 0 {
			r.screen.Warn(fmt.Sprintf("%s is not available, so the job runs on the %s runtime\n  (%v)", r.job.Runtimes[0], name, failures[0]))
		}
		return opened, nil
	}
	return nil, errors.Join(failures...)
}

func (r *runtimes) openOne(ctx context.Context, name string) (runner.Runner, error) {
	switch name {
	case "process":
		return process.New(r.builder), nil
	case "kubernetes":
		return kubernetes.New(ctx, r.job.Kubernetes, r.builder)
	}
	return docker.New(ctx, docker.Options{Builder: r.builder, StageDir: filepath.Join(r.job.LocalDir(), workersDir), Pulling: r.screen.Pulling})
}

// holdUntilHere keeps the builder reachable, and so its locks on the binaries, which other processes would clean away.
func (r *runtimes) holdUntilHere() { runtime.KeepAlive(r.builder) }
