package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// userImage inspects an image that the job names, after pulling it if it is missing.
func (r *Runner) userImage(ctx context.Context, reference string) (image.InspectResponse, error) {
	found, err := r.client.ImageInspect(ctx, reference)
	if errdefs.IsNotFound(err) {
		if err := r.pull(ctx, reference); err != nil {
			return found, fmt.Errorf("image %s is not in the engine and cannot be pulled (check its name, and `docker login` if it is private): %w", reference, err)
		}
		found, err = r.client.ImageInspect(ctx, reference)
	}
	if err != nil {
		return found, fmt.Errorf("image %s: %w", reference, err)
	}
	return found, nil
}

func (r *Runner) pull(ctx context.Context, reference string) error {
	// A broken credential helper does not keep a public image from being pulled.
	auth, authErr := credentials(ctx, reference)
	body, err := r.client.ImagePull(ctx, reference, image.PullOptions{RegistryAuth: auth})
	if err != nil {
		return errors.Join(err, authErr)
	}
	defer body.Close()
	report := func(done, total int64) {
		if r.options.Pulling != nil {
			r.options.Pulling(reference, done, total)
		}
	}
	layers := download{}
	report(0, 0)
	err = readMessages(body, func(m message) {
		if layers.update(m) {
			report(layers.sum())
		}
	})
	if err != nil {
		return errors.Join(err, authErr)
	}
	_, total := layers.sum()
	report(total, total)
	return nil
}

// credentials looks in the user's config.json and credential helpers.
func credentials(ctx context.Context, reference string) (string, error) {
	parsed, err := name.ParseReference(reference)
	if err != nil {
		return "", err
	}
	authenticator, err := authn.Resolve(ctx, authn.DefaultKeychain, parsed.Context())
	if err != nil {
		return "", fmt.Errorf("reading Docker's credentials: %w", err)
	}
	auth, err := authn.Authorization(ctx, authenticator)
	if err != nil {
		return "", err
	}
	return registry.EncodeAuthConfig(registry.AuthConfig{
		Username: auth.Username, Password: auth.Password, IdentityToken: auth.IdentityToken, RegistryToken: auth.RegistryToken,
	})
}

// message is one report of a pull or a load.
type message struct {
	ID, Status     string
	ProgressDetail progress
	ErrorDetail    *struct{ Message string }
}

type progress struct{ Current, Total int64 }

// readMessages returns the failure that the engine reports in a successful response's body.
func readMessages(body io.Reader, each func(message)) error {
	for decoder := json.NewDecoder(body); ; {
		var m message
		switch err := decoder.Decode(&m); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case m.ErrorDetail != nil:
			return errors.New(m.ErrorDetail.Message)
		}
		each(m)
	}
}

// download holds the progress of each layer.
type download map[string]progress

func (d download) update(m message) (changed bool) {
	switch m.Status {
	case "Downloading":
		d[m.ID] = progress{m.ProgressDetail.Current, max(m.ProgressDetail.Current, m.ProgressDetail.Total)}
	case "Download complete":
		d[m.ID] = progress{d[m.ID].Total, d[m.ID].Total}
	default:
		return false
	}
	return true
}

func (d download) sum() (done, total int64) {
	for _, layer := range d {
		done += layer.Current
		total += layer.Total
	}
	return done, total
}
