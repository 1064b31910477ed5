package kubernetes

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/runner"
)

// Prepare compiles code for the nodes' processors and pushes what the registry
// lacks. Pods name images by digest, so that moving a tag cannot affect a run.
func (r *Runner) Prepare(ctx context.Context, code runner.Code) (runner.Program, error) {
	prepare := r.prepareBuilt
	switch {
	case code.Function != "":
		prepare = r.prepareFunction
	case code.Image == "":
		return runner.Program{}, errors.New("commands need an image to run in: set image")
	case code.Commands:
		prepare = r.prepareCommands
	}
	program, architectures, err := prepare(ctx, code)
	if err != nil {
		return runner.Program{}, err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.architectures[imagePair{program.Image, program.Carried}] = architectures
	return program, nil
}

func linux(architecture string) images.Platform {
	return images.Platform{OS: "linux", Arch: architecture}
}

func (r *Runner) prepareFunction(ctx context.Context, code runner.Code) (_ runner.Program, architectures []string, err error) {
	base := userImage{architectures: r.capacity.architectures}
	if code.Image != "" {
		if base, err = r.lookUp(ctx, code.Image); err != nil {
			return runner.Program{}, nil, err
		}
	}
	functions := map[string]images.Function{}
	var codes, references []string
	for _, architecture := range base.architectures {
		f, err := r.builder.Function(ctx, code.Function, linux(architecture))
		if err != nil {
			return runner.Program{}, nil, err
		}
		functions[architecture], codes, references = f, append(codes, f.Code()), append(references, images.Reference(f, base.digest))
	}
	image, err := r.publish(ctx, upload{"function", references, base.architectures, func(architecture string) (v1.Image, error) {
		if code.Image == "" {
			return compress(images.Image(functions[architecture], linux(architecture)))
		}
		return extend(base.variants[architecture], functions[architecture])
	}})
	identity := runner.Identity{Code: images.DigestOf(codes...), Base: base.digest}
	return runner.FunctionProgram(image, identity, functions[base.architectures[0]].Lab), base.architectures, err
}

// extend puts a function on the user's image.
func extend(base v1.Image, f images.Function) (v1.Image, error) {
	layers, err := images.Layers(f)
	if err != nil {
		return nil, err
	}
	file, err := base.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := file.Config
	config.Entrypoint, config.Cmd, config.Labels = f.Worker.Command(images.WorkerDir), nil, map[string]string{}
	maps.Copy(config.Labels, file.Config.Labels)
	maps.Copy(config.Labels, images.Labels(f))
	image, err := appendLayers(base, layers...)
	if err != nil {
		return nil, err
	}
	return mutate.Config(image, config)
}

func (r *Runner) prepareCommands(ctx context.Context, code runner.Code) (_ runner.Program, architectures []string, err error) {
	asking, cancel := context.WithTimeout(ctx, requestLimit)
	image, err := r.lookUp(asking, code.Image)
	cancel()
	if _, hopeless := errors.AsType[wrongArchitecture](err); hopeless {
		return runner.Program{}, nil, err
	} else if err != nil {
		// The nodes may have a way to the image that this machine lacks. If not, Start says so.
		image = userImage{pinned: code.Image, digest: code.Image, architectures: r.capacity.architectures}
		if !strings.Contains(code.Image, "@") {
			// Nothing tells whether the tag has moved, so no stored result may match.
			image.digest = rand.Text()
		}
	}
	workers := map[string]images.Worker{}
	var command, digests []string
	for _, architecture := range image.architectures {
		w, err := r.builder.Worker(ctx, linux(architecture))
		if err != nil {
			return runner.Program{}, nil, err
		}
		// A pod has one command line, and a worker that is not static starts through its processor's own loader.
		if command == nil || slices.Equal(command, w.Command(images.WorkerDir)) {
			command, workers[architecture] = w.Command(images.WorkerDir), w
			digests, architectures = append(digests, w.Digest), append(architectures, architecture)
		}
	}
	carried, err := r.publish(ctx, upload{"worker", digests, architectures, func(architecture string) (v1.Image, error) {
		return compress(images.WorkerImage(workers[architecture], linux(architecture)))
	}})
	return runner.Program{
		Image: image.pinned, Carried: carried, Identity: runner.Identity{Code: images.DigestOf(digests...), Base: image.digest},
		Worker: command, Function: append(slices.Clone(command), runner.BuiltIn),
	}, architectures, err
}

func (r *Runner) prepareBuilt(ctx context.Context, code runner.Code) (_ runner.Program, architectures []string, err error) {
	image, err := r.lookUp(ctx, code.Image)
	if err != nil {
		return runner.Program{}, nil, err
	}
	file, err := image.variants[image.architectures[0]].ConfigFile()
	if err != nil {
		return runner.Program{}, nil, fmt.Errorf("reading image %s from its registry: %w", code.Image, err)
	}
	labels := file.Config.Labels
	if labels[images.LabelCode] == "" {
		return runner.Program{}, nil, fmt.Errorf("image %s was not made by mrctl build: name a function or a mapper to run in it", code.Image)
	}
	identity := runner.Identity{Code: labels[images.LabelCode], Base: image.digest}
	withRoots, err := r.publish(ctx, upload{"function", []string{image.digest}, image.architectures, func(architecture string) (v1.Image, error) {
		return image.variants[architecture], nil
	}})
	return runner.FunctionProgram(withRoots, identity, labels[images.LabelLab] == "true"), image.architectures, err
}
