package kubernetes

import (
	"errors"
	"slices"
	"testing"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func node(architecture, cpu, memory string, taints ...core.Taint) core.Node {
	return core.Node{
		ObjectMeta: meta.ObjectMeta{Labels: map[string]string{core.LabelOSStable: "linux", core.LabelArchStable: architecture}},
		Spec:       core.NodeSpec{Taints: taints},
		Status: core.NodeStatus{Allocatable: core.ResourceList{
			core.ResourceCPU: resource.MustParse(cpu), core.ResourceMemory: resource.MustParse(memory), core.ResourcePods: resource.MustParse("110"),
		}},
	}
}

func TestDefaultsSuitTheNodes(t *testing.T) {
	for name, c := range map[string]struct {
		nodes         []core.Node
		slots         int
		cpu, memory   int64
		architectures []string
	}{
		"unseen": {nil, 16, 1000, 1 << 30, []string{"amd64", "arm64"}},
		"tiny":   {[]core.Node{node("amd64", "940m", "1Gi")}, 2, 470, 256 << 20, []string{"amd64"}},
		"lean":   {[]core.Node{node("arm64", "8", "16Gi")}, 8, 1000, 1536 << 20, []string{"arm64"}},
		"mixed":  {[]core.Node{node("arm64", "8", "64Gi"), node("amd64", "4", "4Gi")}, 10, 1000, 2 << 30, []string{"amd64", "arm64"}},
	} {
		got := capacityOf(c.nodes)
		if got.slots != c.slots || got.cpuRequest != c.cpu || got.defaultMemory != c.memory || !slices.Equal(got.architectures, c.architectures) {
			t.Errorf("%s: %d slots of %dm and %d bytes on %q", name, got.slots, got.cpuRequest, got.defaultMemory, got.architectures)
		}
	}
}

func TestTaintedNodesCountOnlyIfTolerated(t *testing.T) {
	tolerated := []core.Toleration{{Key: "batch", Operator: core.TolerationOpExists}}
	for key, want := range map[string]bool{"batch": true, "gpu": false, core.TaintNodeUnschedulable: false, core.TaintNodeNotReady: true} {
		if got := suits(new(node("amd64", "2", "4Gi", core.Taint{Key: key, Effect: core.TaintEffectNoSchedule})), tolerated); got != want {
			t.Errorf("a node with the taint %s suits: %v", key, got)
		}
	}
}

// The messages are Kubernetes 1.34's. A cut link takes half a minute to give the first.
func TestOnlyAnUnreachableKubeletBlamesItsNode(t *testing.T) {
	for message, want := range map[string]bool{
		`Internal error occurred: error sending request: Post "https://10.77.0.11:10250/attach": dial tcp 10.77.0.11:10250: connect: no route to host`: true,

		"Internal error occurred: unable to upgrade connection: container worker not found in pod p": false,
		"dial tcp 10.77.0.1:6443: connect: connection refused":                                       false,
	} {
		if blamesNode(errors.New(message)) != want {
			t.Errorf("%s: want %v", message, want)
		}
	}
}
