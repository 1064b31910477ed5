package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/mrctl/mrctl/images"
)

func remoteOptions(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)}
}

// parseReference allows plain HTTP only to the job's own registry.
func (r *Runner) parseReference(reference string) (name.Reference, error) {
	host, _, _ := strings.Cut(r.settings.Registry, "/")
	if r.settings.InsecureRegistry && strings.HasPrefix(reference, host+"/") {
		return name.ParseReference(reference, name.Insecure)
	}
	return name.ParseReference(reference)
}

// userImage is an image of the user's, as its registry has it.
type userImage struct {
	// pinned is the reference as the user wrote it, with digest added.
	pinned, digest string
	// variants holds the image for each of architectures, which are those that the nodes have too.
	variants      map[string]v1.Image
	architectures []string
}

// wrongArchitecture is the error for an image that was found, and runs on no node.
type wrongArchitecture struct{ error }

func (r *Runner) lookUp(ctx context.Context, reference string) (userImage, error) {
	parsed, err := r.parseReference(reference)
	if err != nil {
		return userImage{}, err
	}
	found, err := remote.Get(parsed, remoteOptions(ctx)...)
	if err != nil {
		return userImage{}, fmt.Errorf("reading image %s from its registry: %w", reference, err)
	}
	unpinned, _, _ := strings.Cut(reference, "@")
	image := userImage{pinned: unpinned + "@" + found.Digest.String(), digest: found.Digest.String()}
	if image.variants, err = variantsOf(found, r.capacity.architectures); err != nil {
		return userImage{}, fmt.Errorf("reading image %s from its registry: %w", reference, err)
	}
	image.architectures = slices.DeleteFunc(slices.Clone(r.capacity.architectures), func(arch string) bool { return image.variants[arch] == nil })
	if len(image.architectures) == 0 {
		return userImage{}, wrongArchitecture{fmt.Errorf("image %s is not made for the cluster's nodes, which are linux/%s",
			reference, strings.Join(r.capacity.architectures, " and linux/"))}
	}
	return image, nil
}

func variantsOf(found *remote.Descriptor, architectures []string) (map[string]v1.Image, error) {
	if !found.MediaType.IsIndex() {
		image, err := found.Image()
		if err != nil {
			return nil, err
		}
		config, err := image.ConfigFile()
		if err != nil || config.OS != "linux" {
			return nil, err
		}
		return map[string]v1.Image{config.Architecture: image}, nil
	}
	index, err := found.ImageIndex()
	if err != nil {
		return nil, err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	variants := map[string]v1.Image{}
	for _, entry := range manifest.Manifests {
		if p := entry.Platform; p != nil && p.OS == "linux" && slices.Contains(architectures, p.Architecture) && variants[p.Architecture] == nil {
			if variants[p.Architecture], err = index.Image(entry.Digest); err != nil {
				return nil, err
			}
		}
	}
	return variants, nil
}

// upload is an image that mrctl makes, unless the registry has it.
type upload struct {
	// kind starts the tag, and a digest of ingredients ends it.
	kind          string
	ingredients   []string
	architectures []string
	build         func(architecture string) (v1.Image, error)
}

// publish returns the image's reference by digest.
func (r *Runner) publish(ctx context.Context, u upload) (string, error) {
	roots, err := rootsLayer()
	if err != nil {
		return "", err
	}
	rootsDigest, err := roots.Digest()
	if err != nil {
		return "", err
	}
	repository := strings.TrimSuffix(r.settings.Registry, "/") + "/mrctl"
	recipe := images.DigestOf(slices.Concat(u.ingredients, u.architectures, []string{rootsDigest.Hex})...)
	tag, err := r.parseReference(repository + ":" + u.kind + "-" + recipe[:32])
	if err != nil {
		return "", fmt.Errorf("kubernetes.registry: %w", err)
	}
	if present, err := remote.Head(tag, remoteOptions(ctx)...); err == nil {
		return repository + "@" + present.Digest.String(), nil
	}
	made, err := u.assemble(roots)
	if err != nil {
		return "", err
	}
	if err := remote.Push(tag, made, remoteOptions(ctx)...); err != nil {
		return "", fmt.Errorf("pushing to %s; check kubernetes.registry, and that docker login was run for it: %w", repository, err)
	}
	digest, err := made.Digest()
	return repository + "@" + digest.String(), err
}

// artifact is an image, or an index of them.
type artifact interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

func (u upload) assemble(roots v1.Layer) (artifact, error) {
	var index v1.ImageIndex = empty.Index
	for _, architecture := range u.architectures {
		image, err := u.build(architecture)
		if err == nil {
			image, err = appendLayers(image, roots)
		}
		if err != nil || len(u.architectures) == 1 {
			return image, err
		}
		platform := &v1.Platform{OS: "linux", Architecture: architecture}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return index, nil
}

// compress packs anew an image that was made for a local engine, with plain tars as layers.
func compress(image v1.Image, err error) (v1.Image, error) {
	if err != nil {
		return nil, err
	}
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	file, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	file = file.DeepCopy()
	file.RootFS.DiffIDs, file.History = nil, nil
	bare, err := mutate.ConfigFile(empty.Image, file)
	if err != nil {
		return nil, err
	}
	return appendLayers(bare, layers...)
}

// appendLayers compresses layers, and names their type in the base's own
// family, Docker's or OCI's, since some registries refuse a mix.
func appendLayers(base v1.Image, layers ...v1.Layer) (v1.Image, error) {
	family, err := base.MediaType()
	if err != nil {
		return nil, err
	}
	layerType := types.DockerLayer
	if family == types.OCIManifestSchema1 {
		layerType = types.OCILayer
	}
	var additions []mutate.Addendum
	for _, layer := range layers {
		packed, err := tarball.LayerFromOpener(layer.Uncompressed, tarball.WithMediaType(layerType), tarball.WithCompressedCaching)
		if err != nil {
			return nil, err
		}
		additions = append(additions, mutate.Addendum{Layer: packed})
	}
	return mutate.Append(base, additions...)
}
