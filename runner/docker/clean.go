package docker

import (
	"context"
	"fmt"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"github.com/mrctl/mrctl/images"
)

// CleanImages removes mrctl's function images that no container uses. It removes
// only mrctl's own tags, so an image that the user has also named lives on.
func (r *Runner) CleanImages(ctx context.Context) (removed int, err error) {
	ours := filters.NewArgs(filters.Arg("label", images.LabelCode))
	candidates, err := r.client.ImageList(ctx, image.ListOptions{Filters: ours})
	if err != nil {
		return 0, fmt.Errorf("listing images: %w", err)
	}
	containers, err := r.client.ContainerList(ctx, container.ListOptions{All: true})
	if err != nil {
		return 0, fmt.Errorf("listing containers: %w", err)
	}
	used := map[string]bool{}
	for _, c := range containers {
		used[c.ImageID] = true
	}
	for _, candidate := range candidates {
		for _, tag := range candidate.RepoTags {
			if used[candidate.ID] || !strings.HasPrefix(tag, images.Repository+":") {
				continue
			}
			// Pruning would take a base image that has lost its tag, which is the user's.
			switch _, err := r.client.ImageRemove(ctx, tag, image.RemoveOptions{PruneChildren: false}); {
			case err == nil:
				removed++
			case !errdefs.IsConflict(err) && !errdefs.IsNotFound(err):
				return removed, fmt.Errorf("removing image %s: %w", tag, err)
			}
		}
	}
	return removed, nil
}
