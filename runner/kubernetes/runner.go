// Package kubernetes runs each worker in a fresh pod, and talks to it over the
// pod's attach stream. It is the only package that imports client-go. Of this
// module it imports runner, images and the settings in configs.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	core "k8s.io/api/core/v1"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/internal/owner"
)

var errClosed = errors.New("the Kubernetes runner is closed")

// Runner is the runner.Runner of one namespace.
type Runner struct {
	api      *api
	settings configs.Kubernetes
	builder  *images.Builder
	owner    owner.Owner
	capacity capacity
	patience patience

	// life ends when Close begins, and removing when Close gives up on the API server.
	life, removing    context.Context
	end, stopRemoving context.CancelFunc
	// background counts the watch, and each worker until its pod is deleted.
	background sync.WaitGroup

	mutex   sync.Mutex
	workers map[string]*worker
	// architectures holds what Prepare found that each Program's images run on.
	architectures map[imagePair][]string
	// avoided holds, for each node that went silent, when pods may go there again.
	avoided map[string]time.Time
	// roomExpected is the last time at which a pod of mrctl's held room that it would give back.
	roomExpected time.Time
	leftBehind   error
}

type imagePair struct{ image, carried string }

// New connects to the cluster, checks the user's rights, and removes what dead runs left.
func New(ctx context.Context, settings configs.Kubernetes, builder *images.Builder) (*Runner, error) {
	api, err := connect(settings)
	if err != nil {
		return nil, err
	}
	if err := api.checkRights(ctx); err != nil {
		return nil, err
	}
	r := &Runner{
		api: api, settings: settings, builder: builder, owner: owner.New(), patience: defaultPatience,
		workers: map[string]*worker{}, architectures: map[imagePair][]string{}, avoided: map[string]time.Time{},
	}
	survivors, err := r.sweep(ctx)
	if err != nil {
		return nil, err
	}
	if survivors {
		r.roomExpected = time.Now().Add(orphanLife)
	}
	r.capacity = r.measure(ctx)
	r.life, r.end = context.WithCancel(context.Background())
	r.removing, r.stopRemoving = context.WithCancel(context.Background())
	r.background.Go(r.watch)
	return r, nil
}

// Info implements runner.Runner.
func (r *Runner) Info() runner.Info {
	return runner.Info{
		Name: "kubernetes", Remote: true,
		Slots: r.capacity.slots, Memory: r.capacity.memory, DefaultMemory: r.capacity.defaultMemory,
	}
}

// Ping implements runner.Runner.
func (r *Runner) Ping(ctx context.Context) error { return r.api.ping(ctx) }

// Close implements runner.Runner. It waits for the API server for a few seconds, and never for a node.
func (r *Runner) Close() error {
	r.mutex.Lock()
	r.end()
	r.mutex.Unlock()
	defer time.AfterFunc(r.patience.close, r.stopRemoving).Stop()
	r.background.Wait()
	r.stopRemoving()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.leftBehind
}

const (
	// orphanLife covers the lease by which a worker outlives its coordinator.
	orphanLife = 150 * time.Second
	// stalePending is the age at which a pod that never started is swept. If its
	// run is alive after all, that run just places it again.
	stalePending = 5 * time.Minute
)

// sweep deletes the pods that no run needs, and reports whether other runs' pods remain.
func (r *Runner) sweep(ctx context.Context) (survivors bool, err error) {
	var pods core.PodList
	if err := r.api.list("pods").Param("labelSelector", runner.Label+","+owner.Label).Do(ctx).Into(&pods); err != nil {
		return false, fmt.Errorf("listing the pods in namespace %s: %w", r.api.namespace, err)
	}
	var group errgroup.Group
	group.SetLimit(16)
	for _, pod := range pods.Items {
		stale := pod.Status.Phase == core.PodPending && time.Since(pod.CreationTimestamp.Time) > stalePending
		if stale || isFinished(&pod) || r.owner.Outlives(pod.Labels[owner.Label]) {
			group.Go(func() error { return r.api.deletePod(ctx, pod.Name) })
		} else {
			survivors = true
		}
	}
	// A pod that stays does this run no harm, and the next one tries again.
	_ = group.Wait()
	return survivors, ctx.Err()
}

// remove deletes a worker's pod, for as long as that takes.
func (r *Runner) remove(w *worker) {
	err := r.api.deletePod(r.removing, w.name)
	for pause := 100 * time.Millisecond; err != nil && sleep(r.removing, pause); pause = min(2*pause, 2*time.Second) {
		err = r.api.deletePod(r.removing, w.name)
	}
	held := w.status().holdsNode()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.workers, w.name)
	if held {
		r.roomExpected = later(r.roomExpected, time.Now())
	}
	if err != nil {
		r.leftBehind = fmt.Errorf("pods such as %s could not be deleted; they end within minutes, and the next run removes them: %w", w.name, err)
	}
}

// roomLastExpected is now while a pod of this runner's holds room, or else when one last did.
func (r *Runner) roomLastExpected(holds func(status) bool) time.Time {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, w := range r.workers {
		if holds(w.status()) {
			return time.Now()
		}
	}
	return r.roomExpected
}

// avoid keeps new pods off a node until Kubernetes has had time to notice by itself that it is gone.
func (r *Runner) avoid(node string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.avoided[node] = time.Now().Add(r.patience.avoidNode)
}

func (r *Runner) avoidedNodes() []string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	maps.DeleteFunc(r.avoided, func(_ string, until time.Time) bool { return time.Now().After(until) })
	if len(r.avoided) == len(r.capacity.nodes) {
		return nil // With every node silent, the fault is more likely elsewhere.
	}
	return slices.Sorted(maps.Keys(r.avoided))
}
