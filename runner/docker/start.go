package docker

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/mrctl/mrctl/runner"
)

// Start creates and starts a container. If ctx ends first, Start returns at
// once, and whatever the engine goes on to make is removed.
func (r *Runner) Start(ctx context.Context, spec runner.Spec) (runner.Worker, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	started, failed := make(chan *worker), make(chan error, 1)
	open := r.spawn(func() {
		w, err := r.launch(ctx, spec)
		if err != nil {
			failed <- err
			return
		}
		select {
		case started <- w:
		case <-ctx.Done():
			w.Kill()
		}
		w.supervise()
	})
	if !open {
		return nil, errClosed
	}
	select {
	case w := <-started:
		return w, nil
	case err := <-failed:
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *Runner) launch(ctx context.Context, spec runner.Spec) (*worker, error) {
	mounts, err := r.mounts(spec)
	if err != nil {
		return nil, err
	}
	r.events.subscribe(r.life)
	r.created.Store(true)
	created, err := r.client.ContainerCreate(r.life, r.containerConfig(spec), r.hostConfig(spec, mounts), nil, nil, spec.Name)
	if err != nil {
		if errdefs.IsInvalidArgument(err) || errdefs.IsNotFound(err) || errdefs.IsPermissionDenied(err) {
			return nil, runner.Permanent{Err: cmp.Or(r.diagnose(err, spec, mounts), err)}
		}
		return nil, fmt.Errorf("creating a container: %w", err)
	}
	w, err := r.run(ctx, created.ID)
	if err != nil {
		r.discard(created.ID)
		if cause := r.diagnose(err, spec, mounts); cause != nil {
			return nil, runner.Permanent{Err: cause}
		}
		return nil, fmt.Errorf("starting a container: %w", err)
	}
	return w, nil
}

// run attaches to a container and asks for its exit status before starting it,
// since a container that removes itself can be gone a moment later.
func (r *Runner) run(ctx context.Context, id string) (*worker, error) {
	attach := container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true}
	streams, err := r.client.ContainerAttach(r.life, id, attach)
	if err != nil {
		return nil, err
	}
	w := r.newWorker(id, streams)
	if err = cmp.Or(ctx.Err(), r.open.Err()); err == nil {
		err = r.client.ContainerStart(r.life, id, container.StartOptions{})
	}
	if err != nil {
		w.detach()
		return nil, err
	}
	return w, nil
}

// diagnose explains an engine's error that no retry will mend, and returns nil
// for any other. Only the words tell them apart: a missing network and a
// container that somebody removed are both "not found".
func (r *Runner) diagnose(err error, spec runner.Spec, mounts []mount.Mount) error {
	message := strings.ToLower(err.Error())
	says := func(words string) bool { return strings.Contains(message, words) }
	switch {
	case says("bind source path does not exist"), says("mounts denied"), says("invalid mount config"):
		for _, m := range mounts {
			if _, err := os.Stat(m.Source); err != nil {
				return fmt.Errorf("cannot mount a file: %w", err)
			}
		}
		return fmt.Errorf("the engine cannot see this machine's files: use a local engine, share the folder with its virtual machine, "+
			"or use --runtime process (engine at %s: %w)", r.client.DaemonHost(), err)
	case spec.Network != "" && says("network "+strings.ToLower(spec.Network)+" not found"):
		return fmt.Errorf("there is no Docker network %q: create it, or choose one from `docker network ls`", spec.Network)
	case says("no such image"):
		return fmt.Errorf("image %s is no longer in the engine: run the job again", spec.Program.Image)
	case says("exec: "), says("exec format error"):
		return fmt.Errorf("image %s cannot run the worker: %w", spec.Program.Image, err)
	case says("minimum memory limit"), says("memory limit too low"):
		return fmt.Errorf("a container cannot start in %d bytes, so raise memory: %w", spec.Memory, err)
	}
	return nil
}
