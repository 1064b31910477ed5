package kubernetes

import (
	"maps"
	"math"
	"path"
	"slices"
	"strconv"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/internal/owner"
)

const (
	workerContainer = "worker"
	// networkLabel tells the NetworkPolicy in deploy whether the job asked for the network.
	networkLabel = "mrctl.network"
	// user is the customary unprivileged user of images that have no /etc/passwd.
	user       = 65532
	installDir = "/mrctl/install"
	minScratch = 64 << 20
)

// pod describes an attempt's pod, which is valid under the restricted Pod Security Standard.
func (r *Runner) pod(spec runner.Spec, name string, avoided []string) *core.Pod {
	labels := map[string]string{}
	maps.Copy(labels, r.settings.Labels)
	labels[runner.Label], labels[owner.Label], labels[networkLabel] = spec.Run, r.owner.String(), strconv.FormatBool(spec.Network != "")
	pod := &core.Pod{
		ObjectMeta: meta.ObjectMeta{Name: name, Labels: labels, Annotations: r.settings.Annotations},
		Spec: core.PodSpec{
			RestartPolicy:                 core.RestartPolicyNever,
			TerminationGracePeriodSeconds: new(int64(1)),
			ServiceAccountName:            r.settings.ServiceAccount,
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			NodeSelector:                  r.settings.NodeSelector,
			Tolerations:                   tolerations(r.settings),
			Affinity:                      r.affinity(spec.Program, avoided),
			SecurityContext: &core.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(user)), RunAsGroup: new(int64(user)),
				SeccompProfile: &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault},
			},
			Volumes: []core.Volume{emptyVolume("task")},
		},
	}
	for _, secret := range r.settings.PullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, core.LocalObjectReference{Name: secret})
	}
	worker := r.container(spec, workerContainer, spec.Program.Image, runner.Root)
	worker.Stdin = true
	worker.Env = []core.EnvVar{{Name: "SSL_CERT_DIR", Value: rootsDir + ":/etc/ssl/certs:/etc/pki/tls/certs"}}
	worker.VolumeMounts = []core.VolumeMount{
		{Name: "task", MountPath: path.Join(runner.Root, runner.TaskDir)},
		{Name: "task", MountPath: "/tmp", SubPath: "tmp"},
	}
	if spec.Program.Carried != "" {
		install := r.container(spec, "install", spec.Program.Carried, "--install", installDir)
		install.VolumeMounts = []core.VolumeMount{{Name: "worker", MountPath: installDir}}
		worker.VolumeMounts = append(worker.VolumeMounts, core.VolumeMount{Name: "worker", MountPath: images.WorkerDir, ReadOnly: true})
		pod.Spec.InitContainers = []core.Container{install}
		pod.Spec.Volumes = append(pod.Spec.Volumes, emptyVolume("worker"))
	}
	pod.Spec.Containers = []core.Container{worker}
	return pod
}

func emptyVolume(name string) core.Volume {
	return core.Volume{Name: name, VolumeSource: core.VolumeSource{EmptyDir: &core.EmptyDirVolumeSource{}}}
}

func (r *Runner) container(spec runner.Spec, name, image string, args ...string) core.Container {
	return core.Container{
		Name: name, Image: image, Command: slices.Concat(spec.Program.Worker, args), Resources: r.resources(spec),
		// A worker that fails before anyone has attached still gets to say why.
		TerminationMessagePolicy: core.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &core.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities: &core.Capabilities{Drop: []core.Capability{"ALL"}},
		},
	}
}

// resources limits the disk only if the job names a size, because Scratch is an estimate.
func (r *Runner) resources(spec runner.Spec) core.ResourceRequirements {
	request, limit := r.capacity.cpuRequest, r.capacity.cpuRequest*cpuBurst
	if spec.CPUs > 0 {
		request = int64(math.Ceil(spec.CPUs * 1000))
		limit = request
	}
	resources := core.ResourceRequirements{
		Requests: core.ResourceList{
			core.ResourceCPU: milli(request), core.ResourceMemory: byteCount(spec.Memory),
			core.ResourceEphemeralStorage: byteCount(max(spec.Scratch, minScratch)),
		},
		Limits: core.ResourceList{core.ResourceCPU: milli(limit), core.ResourceMemory: byteCount(spec.Memory)},
	}
	if scratch := r.settings.Scratch; scratch > 0 {
		resources.Requests[core.ResourceEphemeralStorage] = byteCount(scratch)
		resources.Limits[core.ResourceEphemeralStorage] = byteCount(scratch)
	}
	return resources
}

func milli(n int64) resource.Quantity     { return *resource.NewMilliQuantity(n, resource.DecimalSI) }
func byteCount(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.BinarySI) }

func tolerations(settings configs.Kubernetes) (all []core.Toleration) {
	for _, t := range settings.Tolerations {
		all = append(all, core.Toleration{Key: t.Key, Operator: core.TolerationOperator(t.Operator), Value: t.Value, Effect: core.TaintEffect(t.Effect)})
	}
	return all
}

// affinity keeps a pod to the nodes that can run its images and are not avoided.
func (r *Runner) affinity(program runner.Program, avoided []string) *core.Affinity {
	term := core.NodeSelectorTerm{MatchExpressions: []core.NodeSelectorRequirement{
		{Key: core.LabelOSStable, Operator: core.NodeSelectorOpIn, Values: []string{"linux"}},
	}}
	r.mutex.Lock()
	architectures := r.architectures[imagePair{program.Image, program.Carried}]
	r.mutex.Unlock()
	if architectures != nil {
		term.MatchExpressions = append(term.MatchExpressions,
			core.NodeSelectorRequirement{Key: core.LabelArchStable, Operator: core.NodeSelectorOpIn, Values: architectures})
	}
	// A requirement on a field takes one value.
	for _, node := range avoided {
		term.MatchFields = append(term.MatchFields,
			core.NodeSelectorRequirement{Key: meta.ObjectNameField, Operator: core.NodeSelectorOpNotIn, Values: []string{node}})
	}
	return &core.Affinity{NodeAffinity: &core.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &core.NodeSelector{NodeSelectorTerms: []core.NodeSelectorTerm{term}},
	}}
}
