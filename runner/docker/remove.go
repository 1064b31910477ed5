package docker

import (
	"context"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"

	"github.com/mrctl/mrctl/runner/internal/owner"
)

const (
	// retryPause separates tries at an engine that is away.
	retryPause = 500 * time.Millisecond
	// removalPause separates looks at containers that are being removed.
	removalPause = 3 * time.Millisecond
)

// remove succeeds if the container is gone, or the engine is already removing it.
func (r *Runner) remove(ctx context.Context, id string) error {
	err := r.client.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsNotFound(err) || errdefs.IsConflict(err) {
		return nil
	}
	return err
}

// discard removes a container that may not remove itself, as soon as the engine
// allows. Close takes over what is not done by then.
func (r *Runner) discard(id string) {
	r.spawn(func() {
		for r.remove(r.open, id) != nil {
			select {
			case <-r.open.Done():
				return
			case <-time.After(retryPause):
			}
		}
	})
}

// removeOwn returns when the engine lists no container of this runner. Asking
// the engine also finds one whose creation was never confirmed.
func (r *Runner) removeOwn(ctx context.Context) error {
	for {
		left, err := r.client.ContainerList(ctx, container.ListOptions{All: true, Filters: ownedBy(r.owner)})
		if err != nil || len(left) == 0 {
			return err
		}
		for _, c := range left {
			if err := r.remove(ctx, c.ID); err != nil {
				return err
			}
		}
		time.Sleep(removalPause)
	}
}

// sweep removes the containers that killed runs left: those that never started
// do not remove themselves. What it fails to remove is left to the next run.
func (r *Runner) sweep() {
	filter := filters.NewArgs(filters.Arg("label", owner.Label))
	for _, state := range []string{container.StateCreated, container.StateExited, container.StateDead} {
		filter.Add("status", state)
	}
	idle, _ := r.client.ContainerList(r.life, container.ListOptions{All: true, Filters: filter})
	for _, c := range idle {
		if r.owner.Outlives(c.Labels[owner.Label]) {
			_ = r.remove(r.life, c.ID)
		}
	}
}

// ownedBy selects an owner's containers.
func ownedBy(o owner.Owner) filters.Args {
	return filters.NewArgs(filters.Arg("label", owner.Label+"="+o.String()))
}
