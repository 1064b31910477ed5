package images

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

// Function compiles source, a Go package folder or one .go file, against the
// carried SDK. The same source and toolchain give the same binary anywhere. If
// nothing that fed the last build has changed, it runs no command.
func (b *Builder) Function(ctx context.Context, source string, p Platform) (Function, error) {
	f, err := b.function(ctx, source, p)
	if err != nil {
		return Function{}, fmt.Errorf("function %s: %w", source, err)
	}
	return f, nil
}

func (b *Builder) function(ctx context.Context, source string, p Platform) (Function, error) {
	location, err := filepath.Abs(source)
	if err == nil {
		location, err = filepath.EvalSymlinks(location)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Function{}, errors.New("no such file or folder; name a Go package folder or a .go file")
	} else if err != nil {
		return Function{}, err
	}
	sdk, err := sdkDigest()
	if err != nil {
		return Function{}, err
	}
	notify := b.notify
	key := DigestOf(location, p.String(), sdk, os.Getenv("GOWORK"))
	built, err := b.cache.get(ctx, functionName, key, func() (record, error) {
		notify = func(string) {} // One line covers the worker too.
		return b.compileFunction(ctx, source, location, p)
	})
	if err != nil {
		return Function{}, err
	}
	worker, err := b.compiledWorker(ctx, p, notify)
	return Function{
		Path:   filepath.Join(built.Binary.dir, functionName),
		Digest: built.Digest,
		Lab:    built.Lab,
		Worker: worker,
		zones:  built.Zones,
	}, err
}

func (b *Builder) compileFunction(ctx context.Context, source, location string, p Platform) (record, error) {
	var built record
	prog, err := loadProgram(&built.Inputs, location, p)
	if err != nil {
		return built, err
	}
	built.Lab = prog.lab
	module, err := loadModule(&built.Inputs, prog)
	if err != nil {
		return built, err
	}
	maps.Copy(module.overlay, prog.rewritten)
	c, err := newCompiler(ctx, b.cache, module, prog.dir, p)
	if err != nil {
		return built, err
	}
	defer c.close()
	b.notify(fmt.Sprintf("Compiling %s for %s", source, p))
	if err := c.noteInputs(ctx, &built.Inputs, prog.targets); err != nil {
		return built, err
	}
	arguments := prog.targets
	built.Zones, err = b.cache.add(func(dir string) error {
		return copyFile(filepath.Join(dir, zonesName), filepath.Join(c.goEnv.GOROOT, "lib", "time", zonesName))
	})
	if errors.Is(err, fs.ErrNotExist) {
		// A distribution may leave the file out of its toolchain; then the binary carries the zones.
		arguments = append([]string{"-tags=timetzdata"}, arguments...)
	} else if err != nil {
		return built, err
	}
	built.Binary, err = b.cache.add(func(dir string) (err error) {
		binary := filepath.Join(dir, functionName)
		if err = c.build(ctx, binary, arguments...); err == nil {
			built.Digest, err = digestFile(binary)
		}
		return err
	})
	return built, err
}
