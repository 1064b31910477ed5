package docker

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/client"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/internal/owner"
)

// Prepare puts code's image in the engine. A function's image is named by its
// contents and a user's by its ID, so that moving a tag cannot affect a run.
func (r *Runner) Prepare(ctx context.Context, code runner.Code) (runner.Program, error) {
	switch {
	case code.Function != "":
		return r.prepareFunction(ctx, code)
	case code.Image == "":
		return runner.Program{}, errors.New("commands need an image to run in: set image, or use --runtime process to run them on this machine")
	case code.Commands:
		return r.prepareCommands(ctx, code.Image)
	}
	return r.prepareBuilt(ctx, code.Image)
}

// platform is the engine's own. Static binaries made for it run in any image, even an emulated one.
func (r *Runner) platform() images.Platform {
	return images.Platform{OS: "linux", Arch: r.engine.arch()}
}

func (r *Runner) prepareFunction(ctx context.Context, code runner.Code) (runner.Program, error) {
	f, err := r.options.Builder.Function(ctx, code.Function, r.platform())
	if err != nil {
		return runner.Program{}, err
	}
	identity := runner.Identity{Code: f.Code()}
	if code.Image != "" {
		base, err := r.userImage(ctx, code.Image)
		if err != nil {
			return runner.Program{}, err
		}
		identity.Base = base.ID
	}
	reference := images.Reference(f, identity.Base)
	if _, err = r.client.ImageInspect(ctx, reference); errdefs.IsNotFound(err) {
		if identity.Base == "" {
			err = r.load(ctx, f, reference)
		} else {
			err = r.extend(ctx, identity.Base, f, reference)
		}
	}
	if err != nil {
		return runner.Program{}, fmt.Errorf("making image %s: %w", reference, err)
	}
	return runner.FunctionProgram(reference, identity, f.Lab), nil
}

func (r *Runner) prepareCommands(ctx context.Context, reference string) (runner.Program, error) {
	image, err := r.userImage(ctx, reference)
	if err != nil {
		return runner.Program{}, err
	}
	w, err := r.options.Builder.Worker(ctx, r.platform())
	if err != nil {
		return runner.Program{}, err
	}
	carried, err := r.stage.worker(w)
	if err != nil {
		return runner.Program{}, err
	}
	return runner.Program{
		Image: image.ID, Identity: runner.Identity{Code: w.Digest, Base: image.ID}, Carried: carried,
		Worker: w.Command(images.WorkerDir), Function: append(w.Command(images.WorkerDir), runner.BuiltIn),
	}, nil
}

func (r *Runner) prepareBuilt(ctx context.Context, reference string) (runner.Program, error) {
	image, err := r.userImage(ctx, reference)
	if err != nil {
		return runner.Program{}, err
	}
	if image.Config == nil || image.Config.Labels[images.LabelCode] == "" {
		return runner.Program{}, fmt.Errorf("image %s was not made by mrctl build: name a function or a mapper to run in it", reference)
	}
	// Docker Desktop emulates other processors.
	if image.Architecture != r.engine.arch() && !r.engine.isDesktop() {
		return runner.Program{}, fmt.Errorf("image %s is for %s and the engine runs on %s: make it again here with mrctl build",
			reference, image.Architecture, r.engine.arch())
	}
	labels := image.Config.Labels
	identity := runner.Identity{Code: labels[images.LabelCode], Base: image.ID}
	return runner.FunctionProgram(image.ID, identity, labels[images.LabelLab] == "true"), nil
}

// load sends the engine a function's image on the default base.
func (r *Runner) load(ctx context.Context, f images.Function, reference string) error {
	image, err := images.Image(f, r.platform())
	if err != nil {
		return err
	}
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	archive, w := io.Pipe()
	defer archive.Close()
	go func() { w.CloseWithError(tarball.Write(tag, image, w)) }()
	response, err := r.client.ImageLoad(ctx, archive, client.ImageLoadWithQuiet(true))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return readMessages(response.Body, func(message) {})
}

// extend adds a function to a base image through a container that never starts.
// Unlike saving and loading, this does not copy the base, which may be huge.
func (r *Runner) extend(ctx context.Context, base string, f images.Function, reference string) error {
	layers, err := images.Layers(f)
	if err != nil {
		return err
	}
	config := &container.Config{
		Image: base, Entrypoint: f.Worker.Command(images.WorkerDir), Labels: map[string]string{owner.Label: r.owner.String()},
	}
	r.created.Store(true)
	created, err := r.client.ContainerCreate(r.life, config, &container.HostConfig{NetworkMode: network.NetworkNone}, nil, nil, "")
	if err != nil {
		return err
	}
	defer r.discard(created.ID)
	for _, layer := range layers {
		files, err := layer.Uncompressed()
		if err != nil {
			return err
		}
		err = r.client.CopyToContainer(ctx, created.ID, "/", files, container.CopyToContainerOptions{})
		files.Close()
		if err != nil {
			return err
		}
	}
	// The image inherits the container's labels, and the user's own containers must not look like ours.
	labels := images.Labels(f)
	labels[owner.Label] = ""
	_, err = r.client.ContainerCommit(ctx, created.ID, container.CommitOptions{Reference: reference, Config: &container.Config{Labels: labels}})
	return err
}
