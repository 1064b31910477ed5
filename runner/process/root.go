package process

import (
	"os"
	"path/filepath"

	"github.com/mrctl/mrctl/runner"
)

// makeRoot returns a temporary folder whose links give the layout of a container's root folder.
func makeRoot(spec runner.Spec) (string, error) {
	dir, err := os.MkdirTemp("", "mrctl-root-")
	if err != nil {
		return "", err
	}
	mounts := append([]runner.Mount{{Source: spec.Dir, Target: runner.TaskDir}}, spec.Mounts...)
	if err := link(dir, mounts); err != nil {
		_ = os.RemoveAll(dir)
		return "", err
	}
	return filepath.Abs(dir)
}

func link(dir string, mounts []runner.Mount) error {
	// os.Root keeps a link from being made through another, in the user's own folder.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, mount := range mounts {
		source, err := filepath.Abs(mount.Source)
		if err != nil {
			return err
		}
		if _, err := os.Stat(source); err != nil {
			return runner.Permanent{Err: err}
		}
		if err := root.MkdirAll(filepath.Dir(mount.Target), 0o700); err != nil {
			return err
		}
		if err := root.Symlink(source, mount.Target); err != nil {
			return err
		}
	}
	return nil
}
