package publish

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/mrctl/mrctl/internal/failpoint"
	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
)

// While an output in S3 is being replaced it has no _SUCCESS, and pendingFile
// names the objects that are mrctl's, so that a killed run's can be replaced.
const (
	pendingFile = "_PENDING"
	lockFile    = "_LOCK"
)

func (o *Output) publishS3(ctx context.Context, files []File) error {
	ctx, release, err := o.files.Lock(ctx, storage.Join(o.address, lockFile))
	if err != nil {
		return fmt.Errorf("the output %s: %w", o.address, err)
	}
	defer release()
	now, err := o.inspect(ctx)
	if err != nil || now.holds(files) {
		return err
	}
	files, wanted := slices.Clone(files), byName(files)
	owned, stale := slices.Clone(files), []string(nil)
	for _, object := range now.objects {
		name := o.nameOf(object)
		if _, isWanted := wanted[name]; !isWanted && !o.isMarker(name) {
			owned, stale = append(owned, File{Name: task.Text(name)}), append(stale, object.Address)
		}
	}
	copyFile := func(ctx context.Context, i int) error {
		return failpoint.Step(ctx, "copying "+string(files[i].Name), func() error { return o.upload(ctx, &files[i]) })
	}
	for _, step := range []func() error{
		func() error { return o.put(ctx, pendingFile, owned) },
		func() error { return o.files.Remove(ctx, storage.Join(o.address, task.SuccessFile)) },
		func() error { return o.files.Remove(ctx, stale...) },
		func() error { return parallel.Each(ctx, len(files), copyFile) },
		func() error { return o.put(ctx, task.SuccessFile, files) },
		func() error { return o.files.Remove(ctx, storage.Join(o.address, pendingFile)) },
	} {
		if err := failpoint.Step(ctx, "publishing to "+o.address, step); err != nil {
			return err
		}
	}
	return nil
}

// upload copies a stored file to its place, and notes its ETag. S3 checks what it copies from itself, so there the size is enough.
func (o *Output) upload(ctx context.Context, f *File) error {
	object, err := o.stores.Copy(ctx, storage.Object{Address: f.From, Size: f.Size}, storage.Join(o.address, string(f.Name)))
	sent := task.Digest{Size: object.Size, Hash: f.Hash}
	if err == nil && !storage.IsS3(f.From) {
		sent, err = task.DigestOfFile(f.From)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && sent != f.Digest {
		return errDamaged
	}
	f.ETag = object.Version
	return err
}

func (o *Output) put(ctx context.Context, name string, files []File) error {
	text := manifest{version, files}.encode()
	_, err := o.files.Put(ctx, storage.Join(o.address, name), bytes.NewReader(text), int64(len(text)))
	return err
}
