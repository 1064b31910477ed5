package kubernetes

import (
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/internal/owner"
)

// watch tells the workers about their pods until Close. Each round starts with
// a list, which makes up for whatever the last one missed.
func (r *Runner) watch() {
	selector := owner.Label + "=" + r.owner.String()
	for again := true; again; again = sleep(r.life, 500*time.Millisecond) {
		if version, err := r.relist(selector); err == nil {
			r.follow(selector, version)
		}
	}
}

func (r *Runner) relist(selector string) (version string, err error) {
	// Only a pod that was made before the list began is gone if it is not in it.
	unseen := map[string]*worker{}
	r.mutex.Lock()
	for name, w := range r.workers {
		if w.status().created {
			unseen[name] = w
		}
	}
	r.mutex.Unlock()
	var pods core.PodList
	if err := r.api.list("pods").Param("labelSelector", selector).Do(r.life).Into(&pods); err != nil {
		return "", err
	}
	for i := range pods.Items {
		delete(unseen, pods.Items[i].Name)
		r.report(&pods.Items[i], false)
	}
	for _, w := range unseen {
		w.finish(deletedExit)
	}
	return pods.ResourceVersion, nil
}

func (r *Runner) follow(selector, version string) {
	events, err := r.api.request("GET", "pods").Param("watch", "true").Param("labelSelector", selector).
		Param("resourceVersion", version).Param("timeoutSeconds", "300").Watch(r.life)
	if err != nil {
		return
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		pod, ok := event.Object.(*core.Pod)
		if !ok {
			return
		}
		r.report(pod, event.Type == watch.Deleted)
	}
}

func (r *Runner) report(pod *core.Pod, deleted bool) {
	r.mutex.Lock()
	w := r.workers[pod.Name]
	r.mutex.Unlock()
	if w != nil {
		w.observe(pod, deleted)
	}
}

var deletedExit = runner.Exit{Code: -1, Detail: "the pod was deleted"}

// exitOf says how a pod's worker ended, if it has or is about to.
func exitOf(pod *core.Pod, deleted bool) (exit runner.Exit, ended bool) {
	if disruption := condition(pod, core.DisruptionTarget); disruption.Status == core.ConditionTrue && (deleted || pod.DeletionTimestamp != nil || isFinished(pod)) {
		return runner.Exit{Code: -1, Detail: "the pod was evicted: " + because(disruption.Reason, disruption.Message)}, true
	}
	if deleted || pod.DeletionTimestamp != nil {
		return deletedExit, true
	}
	if pod.Status.Phase == core.PodFailed && pod.Status.Reason != "" {
		return runner.Exit{Code: -1, Detail: "the node ended the pod: " + because(pod.Status.Reason, pod.Status.Message)}, true
	}
	for _, container := range containers(pod) {
		if end := container.State.Terminated; end != nil && (end.ExitCode != 0 || container.Name == workerContainer) {
			return runner.Exit{Code: int(end.ExitCode), OutOfMemory: end.ExitCode != 0 && end.Reason == "OOMKilled", Detail: strings.TrimSpace(end.Message)}, true
		}
	}
	return runner.Exit{Code: -1, Detail: "the pod ended"}, isFinished(pod)
}

func isFinished(pod *core.Pod) bool {
	return pod.Status.Phase == core.PodSucceeded || pod.Status.Phase == core.PodFailed
}

func hasStarted(pod *core.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c core.ContainerStatus) bool {
		end := c.State.Terminated
		return c.Name == workerContainer && (c.State.Running != nil || end != nil && end.StartedAt.Unix() > 0 && !failedToStart(end))
	})
}

// failedToStart knows the reasons that containerd and Docker give.
func failedToStart(end *core.ContainerStateTerminated) bool {
	return end.Reason == "StartError" || end.Reason == "ContainerCannotRun"
}

func containers(pod *core.Pod) []core.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func condition(pod *core.Pod, kind core.PodConditionType) core.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return core.PodCondition{}
}

func because(reason, message string) string {
	return strings.TrimSuffix(reason+": "+strings.TrimSpace(message), ": ")
}
