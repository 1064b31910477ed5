package images

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ReleasedWorker returns the name that a platform's worker has in a release archive.
func ReleasedWorker(p Platform) string { return workerName + "-" + p.OS + "-" + p.Arch }

// Worker returns a worker for jobs that run commands. It prefers one that is
// installed beside this program, so that the user needs no Go toolchain.
func (b *Builder) Worker(ctx context.Context, p Platform) (Worker, error) {
	self, err := b.executable()
	if err != nil {
		return Worker{}, fmt.Errorf("finding mrctl's own folder: %w", err)
	}
	dir := filepath.Dir(resolve("", self))
	for _, name := range []string{ReleasedWorker(p), workerName} {
		worker, err := b.installedWorker(ctx, filepath.Join(dir, name), p)
		if !errors.Is(err, errNotInstalled) {
			return worker, err
		}
	}
	worker, err := b.compiledWorker(ctx, p, b.notify)
	if err != nil {
		return Worker{}, fmt.Errorf("no worker for %s: put %s from a release archive in %s, or let mrctl compile one: %w", p, ReleasedWorker(p), dir, err)
	}
	return worker, nil
}

var errNotInstalled = errors.New("no worker for the platform")

func (b *Builder) installedWorker(ctx context.Context, binary string, p Platform) (Worker, error) {
	var stat unix.Stat_t
	if unix.Stat(binary, &stat) != nil {
		return Worker{}, errNotInstalled
	}
	key := DigestOf(binary, p.String(), fmt.Sprint(stat.Dev, stat.Ino, stat.Size, stat.Mtim, stat.Ctim))
	copied, err := b.cache.get(ctx, workerName, key, func() (copied record, err error) {
		if platformOf(binary) != p {
			return copied, errNotInstalled
		}
		copied.Binary, err = b.cache.add(func(dir string) error {
			if copied.Loader, err = copyLibraries(ctx, dir, binary, p); err != nil {
				return fmt.Errorf("%s cannot be carried into an image; install it again with CGO_ENABLED=0: %w", binary, err)
			}
			return copyFile(filepath.Join(dir, workerName), binary)
		})
		return copied, err
	})
	return copied.worker(), err
}

// platformOf returns the platform of a Go binary, or none for any other file.
func platformOf(binary string) (p Platform) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return p
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "GOOS":
			p.OS = setting.Value
		case "GOARCH":
			p.Arch = setting.Value
		}
	}
	return p
}

// compiledWorker compiles the worker as a dependency, as functions do the SDK,
// so that they share the compiled packages.
func (b *Builder) compiledWorker(ctx context.Context, p Platform, notify func(string)) (Worker, error) {
	sdk, err := sdkDigest()
	if err != nil {
		return Worker{}, err
	}
	built, err := b.cache.get(ctx, workerName, DigestOf(p.String(), sdk), func() (built record, err error) {
		module, err := newModule(b.cache.dir, workerName)
		if err != nil {
			return built, err
		}
		c, err := newCompiler(ctx, b.cache, module, module.root, p)
		if err != nil {
			return built, err
		}
		defer c.close()
		notify("Compiling the worker for " + p.String())
		if err := c.noteToolchain(&built.Inputs); err != nil {
			return built, err
		}
		built.Binary, err = b.cache.add(func(dir string) error {
			return c.build(ctx, filepath.Join(dir, workerName), workerPackage)
		})
		return built, err
	})
	return built.worker(), err
}

func (r record) worker() Worker {
	return Worker{Dir: r.Binary.dir, Digest: r.Binary.Digest, Loader: r.Loader}
}

func copyFile(target, source string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.Create(target)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
