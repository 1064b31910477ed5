package images

import (
	"fmt"
	"strconv"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// The labels of an image.
const (
	// LabelImage marks every image that mrctl made. Its value is "function" or "worker".
	LabelImage = "mrctl.image"
	// LabelCode holds Function.Code.
	LabelCode = "mrctl.code"
	// LabelLab is "true" or "false", after Function.Lab.
	LabelLab = "mrctl.lab"
)

// Repository is the name that Reference gives to images, before the tag.
const Repository = "mrctl/function"

// Image returns the function and its worker on the default base, which has only
// CA roots and time zones. The layers that functions share come first.
func Image(f Function, p Platform) (v1.Image, error) {
	base, err := baseLayer(f.zones)
	if err != nil {
		return nil, fmt.Errorf("making the base image: %w", err)
	}
	binaries, err := Layers(f)
	if err != nil {
		return nil, err
	}
	return assemble(p, f.Worker, Labels(f), append([]v1.Layer{base}, binaries...)...)
}

// WorkerImage returns an image that holds only the worker, in WorkerDir.
func WorkerImage(w Worker, p Platform) (v1.Image, error) {
	layer, err := workerLayer(w)
	if err != nil {
		return nil, err
	}
	return assemble(p, w, map[string]string{LabelImage: "worker"}, layer)
}

// Layers returns the worker and the function, to be put on the user's base image.
func Layers(f Function) ([]v1.Layer, error) {
	worker, err := workerLayer(f.Worker)
	if err != nil {
		return nil, err
	}
	function, err := functionLayer(f)
	if err != nil {
		return nil, err
	}
	return []v1.Layer{worker, function}, nil
}

// Labels returns the labels of a function's image.
func Labels(f Function) map[string]string {
	return map[string]string{LabelImage: "function", LabelCode: f.Code(), LabelLab: strconv.FormatBool(f.Lab)}
}

// Reference names the image of a function on the base image with that ID, or on
// the default base if it is empty. It does not make the image.
func Reference(f Function, baseID string) string {
	if baseID == "" {
		baseID = baseDigest(f.zones)
	}
	return Repository + ":" + DigestOf(recipe, f.Code(), baseID)[:24]
}

func assemble(p Platform, w Worker, labels map[string]string, layers ...v1.Layer) (v1.Image, error) {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           p.OS,
		Architecture: p.Arch,
		Created:      v1.Time{Time: epoch},
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Entrypoint: w.Command(WorkerDir), Labels: labels},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layers...)
}

// epoch is the time of every image and of every file in it.
var epoch = time.Unix(0, 0).UTC()
