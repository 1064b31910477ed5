package kubernetes

import (
	"context"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	// An attempt asks for one CPU, and may use cpuBurst times that if the node has it to spare.
	usualCPU = 1000
	cpuBurst = 2
	// An attempt's memory is its CPU's share of a node's, within these bounds.
	minMemory, maxMemory = 256 << 20, 2 << 30
	// These hold when no node can be seen.
	blindSlots, blindMemory = 16, 1 << 30
	// Only a quota bounds the memory of all attempts. Pods wait for room on the nodes, and may make a cluster grow.
	unbounded = 1 << 50
)

// capacity is what the cluster offered when the run began.
type capacity struct {
	// nodes holds what each node that suits the job can allocate. It is empty if nodesKnown is false.
	nodes      []core.ResourceList
	nodesKnown bool
	// architectures is sorted, and never empty.
	architectures []string

	slots                 int
	memory, defaultMemory int64
	// cpuRequest is in thousandths.
	cpuRequest int64
}

// measure does without the nodes and the quotas where the user may not list them.
func (r *Runner) measure(ctx context.Context) capacity {
	var nodes core.NodeList
	err := r.api.list("nodes").Param("labelSelector", labels.Set(r.settings.NodeSelector).String()).
		Param("resourceVersion", "0").Do(ctx).Into(&nodes)
	tolerated := tolerations(r.settings)
	c := capacityOf(slices.DeleteFunc(nodes.Items, func(node core.Node) bool { return !suits(&node, tolerated) }))
	c.nodesKnown = err == nil
	if chosen := r.settings.NodeSelector[core.LabelArchStable]; chosen != "" {
		c.architectures = []string{chosen}
	}
	var quotas core.ResourceQuotaList
	if r.api.list("resourcequotas").Do(ctx).Into(&quotas) == nil {
		for _, quota := range quotas.Items {
			// A quota with a scope may not count these pods. If it does, Start waits for room.
			if len(quota.Spec.Scopes) == 0 && quota.Spec.ScopeSelector == nil {
				c.keepWithin(quota.Spec.Hard)
			}
		}
	}
	return c
}

// suits overlooks the taints with which Kubernetes marks a node's passing troubles.
func suits(node *core.Node, tolerated []core.Toleration) bool {
	repels := func(taint core.Taint) bool {
		passing := strings.HasPrefix(taint.Key, "node.kubernetes.io/") && taint.Key != core.TaintNodeUnschedulable
		return !passing && taint.Effect != core.TaintEffectPreferNoSchedule &&
			!slices.ContainsFunc(tolerated, func(t core.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, false) })
	}
	return node.Labels[core.LabelOSStable] == "linux" && !node.Status.Allocatable.Cpu().IsZero() && !slices.ContainsFunc(node.Spec.Taints, repels)
}

func capacityOf(nodes []core.Node) capacity {
	if len(nodes) == 0 {
		return capacity{
			architectures: []string{"amd64", "arm64"}, cpuRequest: usualCPU,
			slots: blindSlots, defaultMemory: blindMemory, memory: unbounded,
		}
	}
	c := capacity{memory: unbounded}
	var memory, cpu, largest int64
	for _, node := range nodes {
		has := node.Status.Allocatable
		c.nodes, c.architectures = append(c.nodes, has), append(c.architectures, node.Labels[core.LabelArchStable])
		memory, cpu, largest = memory+has.Memory().Value(), cpu+has.Cpu().MilliValue(), max(largest, has.Cpu().MilliValue())
	}
	slices.Sort(c.architectures)
	c.architectures = slices.Compact(c.architectures)
	// A node's own services hold some of its CPU and memory.
	c.cpuRequest = max(min(usualCPU, largest/2), 1)
	c.defaultMemory = min(max((memory*c.cpuRequest/cpu*3/4)&^(minMemory-1), minMemory), maxMemory)
	for _, has := range c.nodes {
		c.slots += int(min(has.Cpu().MilliValue()/c.cpuRequest, has.Memory().Value()/c.defaultMemory, has.Pods().Value()))
	}
	c.slots = max(c.slots, 1)
	return c
}

// keepWithin lowers the defaults until one pod fits a quota, and the slots until all do.
func (c *capacity) keepWithin(quota core.ResourceList) {
	share := func(each *int64, total, least int64) {
		*each = max(min(*each, total), least)
		c.slots = max(min(c.slots, int(total / *each)), 1)
	}
	for name, total := range quota {
		switch name {
		case core.ResourcePods, "count/pods":
			share(new(int64(1)), total.Value(), 1)
		case core.ResourceCPU, core.ResourceRequestsCPU:
			share(&c.cpuRequest, total.MilliValue(), 1)
		case core.ResourceLimitsCPU:
			share(&c.cpuRequest, total.MilliValue()/cpuBurst, 1)
		case core.ResourceMemory, core.ResourceRequestsMemory, core.ResourceLimitsMemory:
			share(&c.defaultMemory, total.Value(), minMemory)
			c.memory = max(min(c.memory, total.Value()), minMemory)
		}
	}
}

// mayFit reports whether a pod would have a place if other pods ended. With no
// sight of the nodes, it goes by the scheduler's complaint.
func (c *capacity) mayFit(pod *core.Pod, complaint string) bool {
	if !c.nodesKnown {
		return strings.Contains(complaint, "Insufficient") || strings.Contains(complaint, "Too many pods")
	}
	return slices.ContainsFunc(c.nodes, func(has core.ResourceList) bool {
		for name, wanted := range pod.Spec.Containers[0].Resources.Requests {
			if wanted.Cmp(has[name]) > 0 {
				return false
			}
		}
		return true
	})
}
