package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mrctl/mrctl/runner"
)

// patience says how long each kind of trouble may last.
type patience struct {
	// refusal covers an API server that has just started and a quota that is being recounted.
	refusal time.Duration
	// outage is for an API server that cannot be reached, and close the same during Close.
	outage, close time.Duration
	// noNode lets an autoscaler speak up for a pod that fits no node, and scaleUp lets it act.
	noNode, scaleUp time.Duration
	// busy is for a cluster that others have filled.
	busy time.Duration
	// pull covers the kubelet's first tries at an image, and start is for a pod on its node.
	pull, start time.Duration
	// idleStream is the silence after which a stream is made anew, and
	// silentNode that after which its node is avoided for avoidNode.
	idleStream, silentNode, avoidNode time.Duration
}

var defaultPatience = patience{
	refusal: 10 * time.Second, outage: 5 * time.Minute, close: 10 * time.Second,
	noNode: 30 * time.Second, scaleUp: 15 * time.Minute, busy: 5 * time.Minute,
	pull: 45 * time.Second, start: 15 * time.Minute,
	idleStream: 8 * time.Second, silentNode: 15 * time.Second, avoidNode: time.Minute,
}

// misplaced marks the failure of a pod whose worker never ran, where another pod may do better.
type misplaced struct{ error }

const placements = 4

// Start implements runner.Runner. It returns when the worker's container runs.
func (r *Runner) Start(ctx context.Context, spec runner.Spec) (runner.Worker, error) {
	if len(spec.Mounts) > 0 {
		return nil, permanent("a pod cannot mount %s from this machine", spec.Mounts[0].Source)
	}
	for placement, name := 1, spec.Name; ; placement++ {
		w, err := r.place(ctx, spec, name)
		if err == nil {
			return w, nil
		}
		if _, again := errors.AsType[misplaced](err); !again || placement == placements {
			return nil, err
		}
		name = fmt.Sprintf("%s-p%d", spec.Name, placement+1)
	}
}

func permanent(format string, args ...any) error {
	return runner.Permanent{Err: fmt.Errorf(format, args...)}
}

func (r *Runner) place(ctx context.Context, spec runner.Spec, name string) (*worker, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w, err := r.newWorker(name)
	if err != nil {
		return nil, err
	}
	stopKilling := context.AfterFunc(ctx, w.end)
	s := &starting{worker: w, avoided: r.avoidedNodes()}
	s.wanted = r.pod(spec, name, s.avoided)
	err = s.create()
	go w.run()
	if err == nil {
		err = s.await()
	}
	switch {
	case !stopKilling():
		err = ctx.Err()
	case r.life.Err() != nil:
		err = errClosed
	}
	if err != nil {
		w.end()
		return nil, err
	}
	return w, nil
}

// starting is a worker on its way to running.
type starting struct {
	*worker
	wanted  *core.Pod
	avoided []string
	// since is when the pod was made, and pullFailing when its image first could not be pulled.
	since, pullFailing time.Time
	scalingUp          bool
}

func (s *starting) create() error {
	r := s.runner
	answered, refused := time.Now(), time.Time{}
	for pause := 100 * time.Millisecond; ; pause = min(pause*3/2, 2*time.Second) {
		// A request that was given up might still make the pod, after its deletion.
		err := r.api.createPod(r.removing, s.wanted)
		switch {
		case err == nil:
			s.update(func(s *status) { s.created = true })
			s.since = time.Now()
			return nil
		case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
			return permanent("the cluster refuses the pod; check the job's kubernetes settings: %w", err)
		case apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsUnauthorized(err):
			if answered = time.Now(); refused.IsZero() {
				refused = answered
			}
			if err := s.judgeRefusal(err, refused); err != nil {
				return err
			}
		case time.Since(answered) > r.patience.outage:
			return fmt.Errorf("making pod %s: %w", s.name, err)
		default:
			refused = time.Time{}
		}
		if !sleep(s.life, pause) {
			return s.life.Err()
		}
	}
}

// judgeRefusal returns nil while waiting may help.
func (s *starting) judgeRefusal(refusal error, since time.Time) error {
	r := s.runner
	switch {
	case time.Since(since) < r.patience.refusal:
		return nil
	case !strings.Contains(refusal.Error(), "exceeded quota"):
		return permanent("the cluster refuses pods in namespace %s: %w", r.api.namespace, refusal)
	case time.Since(r.roomLastExpected(status.holdsQuota)) < r.patience.refusal:
		return nil
	}
	return permanent("the quota of namespace %s has no room for a pod; raise it, or lower memory or cpus: %w", r.api.namespace, refusal)
}

func (s *starting) await() error {
	ticks := time.Tick(time.Second)
	for ended := false; ; {
		now := s.status()
		if now.started {
			return nil
		}
		if err := s.judgeContainers(now.pod); err != nil {
			return err
		}
		if ended {
			return misplaced{fmt.Errorf("pod %s ended before its worker started: %s", s.name, s.Wait().Detail)}
		}
		if err := s.judgePlace(now); err != nil {
			return err
		}
		select {
		case <-s.changed:
		case <-ticks:
		case <-s.done:
			ended = true
		}
	}
}

// hopelessPulls holds what registries and runtimes say when another try cannot help.
var hopelessPulls = []string{"not found", "manifest unknown", "unauthorized", "denied", "no match for platform", "HTTP response to HTTPS client"}

func (s *starting) judgeContainers(pod *core.Pod) error {
	for _, container := range containers(pod) {
		if end := container.State.Terminated; end != nil && failedToStart(end) {
			return permanent("image %s cannot be started: %s", container.Image, because(end.Reason, end.Message))
		}
		waiting := container.State.Waiting
		if waiting == nil {
			continue
		}
		switch waiting.Reason {
		case "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError":
			return permanent("image %s cannot be started: %s", container.Image, because(waiting.Reason, waiting.Message))
		case "ErrImagePull", "ImagePullBackOff":
			if s.pullFailing.IsZero() {
				s.pullFailing = time.Now()
			}
			hopeless := slices.ContainsFunc(hopelessPulls, func(sign string) bool { return strings.Contains(waiting.Message, sign) })
			if hopeless || time.Since(s.pullFailing) > s.runner.patience.pull {
				return permanent("node %s cannot pull image %s; check its name and kubernetes.pull_secrets: %s", pod.Spec.NodeName, container.Image, waiting.Message)
			}
		}
	}
	return nil
}

func (s *starting) judgePlace(now status) error {
	r, node := s.runner, now.pod.Spec.NodeName
	switch {
	case node == "":
		return s.judgeUnplaced(condition(now.pod, core.PodScheduled))
	case s.isSilent(now):
		r.avoid(node)
		return misplaced{fmt.Errorf("node %s does not answer", node)}
	case time.Since(now.bound) > r.patience.start:
		return fmt.Errorf("pod %s did not start on node %s within %v: %s", s.name, node, r.patience.start, s.lastWarning())
	}
	return nil
}

func (s *starting) judgeUnplaced(scheduling core.PodCondition) error {
	r := s.runner
	if s.avoided != nil {
		if !slices.Equal(s.avoided, r.avoidedNodes()) {
			return misplaced{errors.New("no node that answers has room for the pod")}
		}
		return nil
	}
	since, limit := s.since, r.patience.noNode
	switch {
	case scheduling.Reason != core.PodReasonUnschedulable || s.scalingUp:
		since, limit = later(since, r.roomLastExpected(status.holdsNode)), r.patience.scaleUp
	case r.capacity.mayFit(s.wanted, scheduling.Message):
		since, limit = later(since, r.roomLastExpected(status.holdsNode)), r.patience.busy
	}
	if time.Since(since) < limit {
		return nil
	}
	if !s.scalingUp && slices.ContainsFunc(s.events(), announcesNode) {
		s.scalingUp = true
		return nil
	}
	return permanent("no node has taken a pod for %v; check memory, cpus and the job's kubernetes settings: %s",
		limit, because(scheduling.Reason, scheduling.Message))
}

// announcesNode knows the events of Cluster Autoscaler and Karpenter.
func announcesNode(event core.Event) bool {
	return event.Reason == "TriggeredScaleUp" || event.Reason == "Nominated"
}

// events is empty if the user may not list them.
func (s *starting) events() []core.Event {
	var events core.EventList
	_ = s.runner.api.list("events").Param("fieldSelector", "involvedObject.name="+s.name).Do(s.life).Into(&events)
	return events.Items
}

func (s *starting) lastWarning() string {
	for _, event := range slices.Backward(s.events()) {
		if event.Type == core.EventTypeWarning {
			return because(event.Reason, event.Message)
		}
	}
	return "Kubernetes gave no reason"
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
