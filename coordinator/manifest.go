package coordinator

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/mrctl/mrctl/internal/sdk/handoff"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
)

const manifestName = "manifest.json"

// manifest is the one file that tells all reducers where the maps' results are,
// so that what the coordinator sends does not grow with maps times reducers.
type manifest struct {
	storage.Object
	files storage.Store
}

func (d *driver) writeManifest(ctx context.Context) (err error) {
	folder, outputs := d.store.Results(task.Map), slices.Clone(d.outputs)
	for i := range outputs {
		if !storage.IsS3(folder) {
			break
		}
		if outputs[i].URL, err = d.sign(ctx, storage.Join(folder, outputs[i].ID, handoff.BundleName)); err != nil {
			return err
		}
	}
	text, err := json.Marshal(outputs)
	if err != nil {
		return err
	}
	if d.manifest.files, err = d.run.stores.For(folder); err != nil {
		return err
	}
	d.manifest.Object, err = d.manifest.files.Put(ctx, storage.Join(folder, manifestName), bytes.NewReader(text), int64(len(text)))
	return err
}

// remove ignores errors: the next run prunes what is left.
func (m manifest) remove(ctx context.Context) {
	if m.Address != "" {
		_ = m.files.Remove(context.WithoutCancel(ctx), m.Address)
	}
}

func (s *stage) sign(ctx context.Context, address string) (string, error) {
	s3, err := s.run.stores.S3()
	if err != nil {
		return "", err
	}
	return s3.SignGet(ctx, address)
}
