package process

import (
	"context"
	"fmt"
	"runtime"

	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/runner"
)

// Prepare compiles code for this machine. Functions and commands run without their image.
func (r *Runner) Prepare(ctx context.Context, code runner.Code) (runner.Program, error) {
	host := images.Platform{OS: runtime.GOOS, Arch: runtime.GOARCH}
	switch {
	case code.Function != "":
		f, err := r.builder.Function(ctx, code.Function, host)
		if err != nil {
			return runner.Program{}, err
		}
		return runner.Program{
			Identity: runner.Identity{Code: f.Code()}, Lab: f.Lab,
			Worker: f.Worker.Command(f.Worker.Dir), Function: []string{f.Path},
		}, nil
	case code.Commands:
		w, err := r.builder.Worker(ctx, host)
		if err != nil {
			return runner.Program{}, err
		}
		return runner.Program{
			Identity: runner.Identity{Code: w.Digest},
			Worker:   w.Command(w.Dir), Function: append(w.Command(w.Dir), runner.BuiltIn),
		}, nil
	}
	return runner.Program{}, fmt.Errorf("the process runtime cannot run image %s: name its function instead, or use --runtime docker", code.Image)
}
