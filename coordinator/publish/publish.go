// Package publish makes a job's output appear whole or not at all, on disk or
// in S3, and never replaces what mrctl did not write. It imports storage,
// failpoint and internal/sdk from this module.
package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
)

// File is a file of the output.
type File struct {
	Name task.Text `json:"name"`
	task.Digest
	// ETag is set in S3.
	ETag string `json:"etag,omitempty"`
	// From is the address of its content.
	From string `json:"-"`
}

const version = 1

// manifest is the content of _SUCCESS.
type manifest struct {
	Version int    `json:"mrctl"`
	Files   []File `json:"files"`
}

func (m manifest) encode() []byte {
	// A manifest holds nothing that JSON refuses.
	text, _ := json.MarshalIndent(m, "", " ")
	return append(text, '\n')
}

// holds reports whether the manifest lists exactly this content.
func (m manifest) holds(files []File) bool {
	return m.Version != 0 && slices.EqualFunc(m.Files, files, func(a, b File) bool { return a.Name == b.Name && a.Digest == b.Digest })
}

// Output is a job's output folder or prefix.
type Output struct {
	stores  *storage.Stores
	files   storage.Store
	address string
}

// Open returns the output at address. If that is a link, the output is where it leads.
func Open(stores *storage.Stores, address string) (*Output, error) {
	files, err := stores.For(address)
	if err == nil && !storage.IsS3(address) {
		address, err = resolve(address)
	}
	return &Output{stores, files, address}, err
}

// Address is where the output really is.
func (o *Output) Address() string { return o.address }

// Check fails if Publish would refuse.
func (o *Output) Check(ctx context.Context) error {
	if !storage.IsS3(o.address) {
		return o.checkLocal(ctx)
	}
	_, err := o.inspect(ctx)
	return err
}

// Publish replaces the output with files, unless it already is just those.
func (o *Output) Publish(ctx context.Context, files []File) error {
	if err := checkNames(files); err != nil {
		return err
	}
	if storage.IsS3(o.address) {
		return o.publishS3(ctx, files)
	}
	return o.publishLocal(ctx, files)
}

func checkNames(files []File) error {
	const clash = "the names of output files clash: more than one task wrote %s"
	names := make(map[string]bool, len(files))
	for _, f := range files {
		if names[string(f.Name)] {
			return fmt.Errorf(clash, f.Name)
		}
		names[string(f.Name)] = true
	}
	for name := range names {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if names[folder] {
				return fmt.Errorf(clash, folder)
			}
		}
	}
	return nil
}

// current is what the output holds, all of it mrctl's own.
type current struct {
	// manifest is zero unless the output is whole.
	manifest
	objects []storage.Object
}

func (o *Output) readManifest(ctx context.Context, name string) (m manifest, err error) {
	text, err := storage.ReadFile(ctx, o.files, storage.Join(o.address, name))
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	if err == nil && (json.Unmarshal(text, &m) != nil || m.Version != version) {
		err = o.refusal(name, "this mrctl did not write")
	}
	return m, err
}

func (o *Output) refusal(name, why string) error {
	return fmt.Errorf("the output %s holds %s, which %s: move it away, or choose another output", o.address, name, why)
}

// inspect fails if the output holds a file that is edited, or that mrctl did not write.
func (o *Output) inspect(ctx context.Context) (current, error) {
	objects, err := o.files.List(ctx, o.address)
	if err != nil {
		return current{}, err
	}
	if len(objects) == 0 {
		return current{}, o.checkFolders(nil)
	}
	m, err := o.readManifest(ctx, task.SuccessFile)
	var pending manifest
	if storage.IsS3(o.address) && err == nil {
		pending, err = o.readManifest(ctx, pendingFile)
	}
	if err != nil {
		return current{}, err
	}
	listed, excused := byName(m.Files), byName(pending.Files)
	var present []File
	for _, object := range objects {
		name := o.nameOf(object)
		want, isListed := listed[name]
		if _, isExcused := excused[name]; isExcused || o.isMarker(name) {
			continue
		}
		if !isListed {
			return current{}, o.refusal(name, "mrctl did not write")
		}
		if want.Size != object.Size || want.ETag != "" && want.ETag != object.Version {
			return current{}, o.refusal(name, "was edited")
		}
		present = append(present, want)
	}
	if err := o.checkFolders(m.Files); err != nil {
		return current{}, err
	}
	if len(present) < len(m.Files) {
		m = manifest{}
	}
	return current{m, objects}, o.checkContent(ctx, present)
}

func (o *Output) checkContent(ctx context.Context, files []File) error {
	if storage.IsS3(o.address) {
		return nil
	}
	return parallel.Each(ctx, len(files), func(_ context.Context, i int) error {
		digest, err := task.DigestOfFile(storage.Join(o.address, string(files[i].Name)))
		if digest != files[i].Digest {
			err = cmp.Or(err, o.refusal(string(files[i].Name), "was edited"))
		}
		return err
	})
}

func (o *Output) nameOf(object storage.Object) string {
	return object.Address[len(storage.Join(o.address, "")):]
}

func (o *Output) isMarker(name string) bool {
	return name == task.SuccessFile || path.Base(name) == ".DS_Store" || storage.IsS3(o.address) && (name == pendingFile || name == lockFile)
}

func byName(files []File) map[string]File {
	named := make(map[string]File, len(files))
	for _, f := range files {
		named[string(f.Name)] = f
	}
	return named
}
