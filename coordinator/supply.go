package coordinator

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mrctl/mrctl/coordinator/plan"
	"github.com/mrctl/mrctl/internal/sdk/handoff"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/transfer"
	"github.com/mrctl/mrctl/internal/storage"
	"github.com/mrctl/mrctl/runner"
)

// A mount costs half a millisecond, which buys copying about a MiB. Past
// fewMounts only such files get one, and the engine is never given more than mostMounts.
const (
	fewMounts, mostMounts = 16, 256
	worthMounting         = 1 << 20
)

// supply decides how the task's input and side files reach the worker, which is to see nothing else.
func (a *attempt) supply() error {
	if err := a.supplySideFiles(); err != nil {
		return err
	}
	if a.spec.Kind == task.Reduce {
		return a.supplySegments()
	}
	supplier := supplier{attempt: a, mounted: map[string]string{}}
	defer supplier.close()
	a.spec.Splits = make([]task.Split, len(a.pieces))
	for i := range a.pieces {
		a.spec.Splits[i] = a.pieces[i].Split
		if err := cmp.Or(a.ctx.Err(), supplier.supply(i)); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) download(address string, download transfer.Download) (err error) {
	download.Name = address
	download.URL, err = a.stage.sign(a.ctx, address)
	a.inbound.Downloads = append(a.inbound.Downloads, download)
	return err
}

func (a *attempt) supplySideFiles() error {
	folder := a.stage.store.Side()
	switch {
	case len(a.stage.side) == 0:
	case storage.IsS3(folder):
		a.spec.SideDir = path.Join(handoff.FetchedDir, "side")
		for _, f := range a.stage.side {
			if err := a.download(storage.Join(folder, string(f.Name)), transfer.Download{Length: f.Size, Path: task.Text(a.spec.SideDir) + "/" + f.Name}); err != nil {
				return err
			}
		}
	default:
		a.spec.SideDir = "side"
		a.mounts = append(a.mounts, runner.Mount{Source: folder, Target: a.spec.SideDir})
	}
	return nil
}

func (a *attempt) supplySegments() error {
	folder := a.stage.store.Results(task.Map)
	if a.inbound.Segments = storage.IsS3(folder); a.inbound.Segments {
		a.spec.MapsDir = path.Join(handoff.FetchedDir, "maps")
		a.spec.Manifest = path.Join(a.spec.MapsDir, manifestName)
		return a.download(a.manifest.Address, transfer.Download{Length: a.manifest.Size, Path: task.Text(a.spec.Manifest)})
	}
	a.spec.MapsDir, a.spec.Manifest = "maps", path.Join("maps", manifestName)
	a.mounts = append(a.mounts, runner.Mount{Source: folder, Target: a.spec.MapsDir})
	return nil
}

// supplier brings a map its pieces.
type supplier struct {
	*attempt
	// mounted holds the target of each source.
	mounted map[string]string
	pack    *os.File
	packed  int64
	buffer  []byte
}

func (s *supplier) supply(index int) error {
	p, split := &s.pieces[index], &s.spec.Splits[index]
	address, folder, name := string(p.Address), string(p.Folder), path.Base(string(p.Source))
	// A tool that opens the file sees the name that the job gave it.
	own := path.Join(handoff.FetchedDir, strconv.Itoa(index), name)
	if storage.IsS3(address) {
		split.Path = task.Text(own)
		return s.download(address, transfer.Download{ETag: pinnedVersion(p), Offset: p.Offset, Length: p.Length, Path: split.Path})
	}
	if split.At = p.Offset; p.End() == p.FileSize {
		split.Overrun = task.MaxRecord
	}
	if folder != "" && (p.Format != task.Paths || path.Base(address) == name) {
		if target, ok := s.mount(folder, "", len(s.mounts) < mostMounts/2); ok {
			split.Path = task.Text(target + strings.TrimPrefix(address, folder))
			return nil
		}
	}
	if target, ok := s.mount(address, name, len(s.mounts) < fewMounts || len(s.mounts) < mostMounts && p.Length >= worthMounting); ok {
		split.Path = task.Text(target)
		return nil
	}
	if p.Format == task.Paths {
		split.Path = task.Text(own)
		return s.copyFile(address, filepath.Join(s.root, own))
	}
	return s.addToPack(p, split)
}

// mount returns where source is mounted, adding a mount if one may be added.
func (s *supplier) mount(source, name string, may bool) (target string, ok bool) {
	id := source + "\x00" + name
	if target, ok := s.mounted[id]; ok {
		return target, true
	}
	// The engine's API is JSON, which cannot carry other names.
	if !may || !utf8.ValidString(id) {
		return "", false
	}
	s.mounted[id] = path.Join("in", strconv.Itoa(len(s.mounts)), name)
	s.mounts = append(s.mounts, runner.Mount{Source: source, Target: s.mounted[id]})
	return s.mounted[id], true
}

// copyFile copies, as a hard link would change the input's ctime and let the function write to it.
func (s *supplier) copyFile(address, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	_, err = s.copyRange(file, address, 0, -1)
	return cmp.Or(err, file.Close())
}

func (s *supplier) addToPack(p *plan.Piece, split *task.Split) (err error) {
	const packPath = handoff.FetchedDir + "/pack"
	if s.pack == nil {
		if err := os.MkdirAll(filepath.Join(s.root, handoff.FetchedDir), 0o777); err != nil {
			return err
		}
		if s.pack, err = os.Create(filepath.Join(s.root, packPath)); err != nil {
			return err
		}
	}
	length := p.Length
	if split.Overrun > 0 {
		length = -1
	}
	n, err := s.copyRange(s.pack, string(p.Address), p.Offset, length)
	if err == nil && n < p.Length {
		err = fmt.Errorf("%s: %w", p.Source, storage.ErrChanged)
	}
	split.Path, split.At, split.Overrun = packPath, s.packed, n-p.Length
	s.packed += n
	return err
}

// copyRange copies length bytes from offset on, or all if length is negative.
func (s *supplier) copyRange(to *os.File, address string, offset, length int64) (int64, error) {
	from, err := storage.Local{}.Open(s.ctx, storage.Object{Address: address}, offset, length)
	if err != nil {
		return 0, err
	}
	defer from.Close()
	if s.buffer == nil {
		s.buffer = make([]byte, 256<<10)
	}
	// Hiding ReadFrom makes the copy use the buffer, and not allocate one for each file.
	return io.CopyBuffer(struct{ io.Writer }{to}, from, s.buffer)
}

func (s *supplier) close() {
	if s.pack != nil {
		s.pack.Close()
	}
}
