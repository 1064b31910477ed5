package docker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"
)

// engine is what an engine says of itself.
type engine struct{ system.Info }

func connect(ctx context.Context) (*client.Client, engine, error) {
	endpoint, err := findEndpoint()
	if err != nil {
		return nil, engine{}, err
	}
	cli, err := endpoint.newClient()
	if err != nil {
		return nil, engine{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	info, err := cli.Info(ctx)
	switch {
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("no permission to use the Docker engine at %s: join the docker group or run a rootless engine", endpoint.Host)
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("the Docker engine at %s did not answer in %v: restart it", endpoint.Host, answerTimeout)
	case err != nil && strings.HasPrefix(err.Error(), "Cannot connect"):
		err = fmt.Errorf("cannot reach the Docker engine at %s: start it", endpoint.Host)
	case err != nil:
		err = fmt.Errorf("cannot use the Docker engine at %s: %w", endpoint.Host, err)
	case info.OSType != "linux":
		err = fmt.Errorf("the Docker engine at %s runs %s containers: switch it to Linux containers", endpoint.Host, info.OSType)
	default:
		return cli, engine{info}, nil
	}
	cli.Close()
	return nil, engine{}, err
}

// arch is the engine's architecture as Go and images name it.
func (e engine) arch() string {
	switch e.Architecture {
	case "x86_64":
		return "amd64"
	case "aarch64":
		return "arm64"
	}
	return e.Architecture
}

// has reports whether a security feature is on: rootless, selinux or userns.
func (e engine) has(feature string) bool {
	return slices.ContainsFunc(e.SecurityOptions, func(option string) bool {
		name, _, _ := strings.Cut(option, ",")
		return name == "name="+feature
	})
}

func (e engine) isDesktop() bool { return e.OperatingSystem == "Docker Desktop" }

// caller returns the user and further groups under which a container has the
// caller's rights over mounted files.
func (e engine) caller() (user string, groups []string) {
	// Docker Desktop for Linux shares files through a user namespace, as a rootless engine does.
	desktopForLinux := e.isDesktop() && runtime.GOOS == "linux" && !strings.Contains(strings.ToLower(e.KernelVersion), "microsoft")
	if e.has("rootless") || desktopForLinux {
		return "0:0", nil
	}
	ids, _ := os.Getgroups()
	for _, id := range ids {
		groups = append(groups, strconv.Itoa(id))
	}
	return fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()), groups
}

func (e engine) warnings() []string {
	var warnings []string
	for _, limit := range []struct {
		enforced         bool
		what, controller string
	}{
		{e.MemoryLimit, "memory", "memory"},
		{e.PidsLimit, "number of processes", "pids"},
	} {
		if !limit.enforced {
			warnings = append(warnings, fmt.Sprintf(
				"the Docker engine cannot limit a task's %s: enable the %s cgroup controller (a rootless engine needs cgroup v2 and systemd)",
				limit.what, limit.controller))
		}
	}
	return warnings
}

// syncedFolder goes by the driver: unmounting an overlay syncs the file system under it.
func (e engine) syncedFolder() string {
	if strings.HasPrefix(e.Driver, "overlay") {
		return e.DockerRootDir
	}
	return ""
}
