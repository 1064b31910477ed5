package docker

import (
	"path"
	"path/filepath"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"

	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/internal/owner"
)

const (
	// hostname is the same everywhere, so that no result can depend on it.
	hostname = "mrctl"
	// maxProcesses counts threads too.
	maxProcesses = 4096
)

func (r *Runner) containerConfig(spec runner.Spec) *container.Config {
	user, _ := r.engine.caller()
	return &container.Config{
		Image:        spec.Program.Image,
		Entrypoint:   spec.Program.Worker,
		Cmd:          []string{runner.Root},
		WorkingDir:   "/",
		User:         user,
		Hostname:     hostname,
		Labels:       map[string]string{runner.Label: spec.Run, owner.Label: r.owner.String()},
		Healthcheck:  &container.HealthConfig{Test: []string{"NONE"}},
		AttachStdin:  true,
		AttachStdout: true,
		AttachStderr: true,
		OpenStdin:    true,
		// With AutoRemove, this clears up after a mrctl that was killed: the
		// worker sees the end of its input and exits.
		StdinOnce: true,
		// The container still gets a namespace with only loopback, but the
		// engine skips its own network setup, which is half the cost of a start.
		NetworkDisabled: spec.Network == "",
	}
}

func (r *Runner) hostConfig(spec runner.Spec, mounts []mount.Mount) *container.HostConfig {
	_, groups := r.engine.caller()
	host := &container.HostConfig{
		AutoRemove:     true,
		LogConfig:      container.LogConfig{Type: "none"},
		NetworkMode:    network.NetworkNone,
		IpcMode:        container.IPCModePrivate,
		Init:           new(false),
		ReadonlyRootfs: true,
		CapDrop:        []string{"ALL"},
		SecurityOpt:    []string{"no-new-privileges"},
		GroupAdd:       groups,
		Mounts:         mounts,
		Resources:      r.resources(spec),
	}
	if spec.Network != "" {
		// Docker also calls its default network "default".
		host.NetworkMode = container.NetworkMode(spec.Network)
	}
	if r.engine.CgroupVersion == "2" {
		// The worker reads its own count of kills for memory at /sys/fs/cgroup.
		host.CgroupnsMode = container.CgroupnsModePrivate
	}
	if r.engine.has("selinux") {
		// The other way to reach the user's files is to relabel them, for good.
		host.SecurityOpt = append(host.SecurityOpt, "label=disable")
	}
	if r.engine.has("userns") {
		// No remapped user is the caller.
		host.UsernsMode = "host"
	}
	return host
}

func (r *Runner) resources(spec runner.Spec) container.Resources {
	resources := container.Resources{
		Memory:     spec.Memory,
		MemorySwap: spec.Memory,
		// The engine refuses a cap above what it has.
		NanoCPUs:  int64(min(spec.CPUs, float64(r.engine.NCPU)) * 1e9),
		PidsLimit: new(int64(maxProcesses)),
		Ulimits:   []*container.Ulimit{{Name: "core"}},
	}
	if !r.engine.SwapLimit {
		// A kernel that does not count swap can still be told not to use it.
		resources.MemorySwappiness = new(int64(0))
	}
	return resources
}

func (r *Runner) mounts(spec runner.Spec) ([]mount.Mount, error) {
	mounts := []mount.Mount{
		{Source: spec.Dir, Target: path.Join(runner.Root, runner.TaskDir)},
		{Source: filepath.Join(spec.Dir, "tmp"), Target: "/tmp"},
	}
	for _, m := range spec.Mounts {
		mounts = append(mounts, mount.Mount{Source: m.Source, Target: path.Join(runner.Root, m.Target), ReadOnly: true})
	}
	if spec.Program.Carried != "" {
		mounts = append(mounts, mount.Mount{Source: spec.Program.Carried, Target: images.WorkerDir, ReadOnly: true})
	}
	if spec.Network == "" {
		hosts, err := r.stage.hosts()
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, mount.Mount{Source: hosts, Target: "/etc/hosts", ReadOnly: true})
	}
	for i := range mounts {
		source, err := filepath.Abs(mounts[i].Source)
		if err != nil {
			return nil, err
		}
		mounts[i].Type, mounts[i].Source = mount.TypeBind, source
	}
	return mounts, nil
}
