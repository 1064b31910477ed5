package coordinator

import (
	"context"
	"fmt"

	"github.com/mrctl/mrctl/coordinator/plan"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
)

// handover guards the local parts of earlier stages that maps read, as they hold
// no checksums of their own. It has the version of each whose hash was right, by address.
type handover map[task.Text]string

// checkHandover hashes the parts that the maps which have to run will read.
func checkHandover(ctx context.Context, maps []plan.Map) (handover, error) {
	h := handover{}
	for _, m := range maps {
		for i := range m.Pieces {
			p := &m.Pieces[i]
			if !plan.IsFresh(m) || p.Format != task.Pairs || storage.IsS3(string(p.Address)) || h[p.Address] != "" {
				continue
			}
			object, _ := storage.Local{}.Stat(ctx, string(p.Address))
			if digest, err := task.DigestOfFile(string(p.Address)); err != nil || digest != (task.Digest{Size: p.FileSize, Hash: p.Version}) {
				return nil, damagedPart(p)
			}
			h[p.Address] = object.Version
		}
	}
	return h, nil
}

// confirm fails if a part among pieces has been touched since it was hashed.
func (h handover) confirm(ctx context.Context, pieces []plan.Piece) error {
	for i := range pieces {
		if version, guarded := h[pieces[i].Address]; guarded {
			if now, _ := (storage.Local{}).Stat(ctx, string(pieces[i].Address)); now.Version != version {
				return damagedPart(&pieces[i])
			}
		}
	}
	return nil
}

func damagedPart(p *plan.Piece) error {
	return fmt.Errorf("the stored copy of %s is damaged: run the job again, which makes it anew", p.Source)
}
