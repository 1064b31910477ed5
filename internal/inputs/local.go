package inputs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
)

// walk searches local folders for one pattern.
type walk struct {
	*finder
	glob glob
	user int
	// entered is true for a folder while it is being searched, and false afterwards.
	entered map[visit]bool
}

type visit struct {
	path string
	at   places
}

// entry is a file or folder that a walk has come to.
type entry struct {
	// path is real, and source is as the job named it.
	path, source string
	// top is the highest folder that may be mounted, and link the source of the last link followed.
	top, link string
	at        places
}

func (f *finder) addLocal(ctx context.Context, base, pattern string) error {
	if filepath.IsAbs(pattern) {
		base = ""
	} else if absolute, err := filepath.Abs(base); err == nil {
		base = absolute + "/"
	} else {
		return err
	}
	fixed, elements := cutFixed(base, pattern)
	g, err := newGlob(elements)
	if err != nil {
		return err
	}
	path, info, err := resolve(base + fixed)
	if err != nil {
		return explainUnresolved(base+fixed, err)
	}
	if err := f.reserved.checkNamed(path); err != nil {
		return err
	}
	w := &walk{finder: f, glob: g, user: os.Geteuid(), entered: map[visit]bool{}}
	root := entry{path: path, source: filepath.Clean(fixed), top: path, at: g.start()}
	if !info.IsDir() {
		root.top = filepath.Dir(path)
		return w.addFile(root, info, root.source)
	}
	if err := f.reserved.checkSearch(path, g); err != nil {
		return err
	}
	return w.search(ctx, root)
}

// cutFixed cuts a pattern before its first wildcard. A name that exists as it is written has none.
// Paths are joined and not cleaned, so that link/.. means what it means to a shell.
func cutFixed(base, pattern string) (fixed string, elements []string) {
	for rest := pattern; rest != ""; {
		name, after, _ := strings.Cut(rest, "/")
		fixed = pattern[:len(pattern)-len(rest)]
		if hasWildcard(name) {
			if _, err := os.Lstat(base + fixed + name); err != nil {
				return fixed, strings.Split(rest, "/")
			}
		}
		rest = after
	}
	return pattern, nil
}

func resolve(path string) (resolved string, info fs.FileInfo, err error) {
	// Stat comes first for its precise errors, and as a pipe in /dev/fd has no real path.
	if info, err = os.Stat(path); err != nil {
		return "", nil, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return path, info, nil
	}
	resolved, err = filepath.EvalSymlinks(path)
	return resolved, info, err
}

// explainUnresolved names the link, if there is one, at which a path ends.
func explainUnresolved(path string, err error) error {
	for link := filepath.Clean(path); link != "/"; link = filepath.Dir(link) {
		if _, err := os.Stat(link); err == nil {
			break
		}
		if target, notLink := os.Readlink(link); notLink == nil {
			return linkError(link, target, err)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist", filepath.Clean(path))
	}
	return err
}

func linkError(link, target string, err error) error {
	switch {
	case errors.Is(err, syscall.ELOOP):
		return loopError(link)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the link %s is broken: %s does not exist", link, target)
	}
	return fmt.Errorf("cannot follow the link %s: %w", link, err)
}

func loopError(link string) error {
	return fmt.Errorf("the link %s makes a loop; remove it, or use a glob that leaves it out", link)
}

func (w *walk) search(ctx context.Context, folder entry) error {
	this := visit{folder.path, folder.at}
	if inside, seen := w.entered[this]; inside {
		return loopError(folder.link)
	} else if seen {
		w.repeated.add(folder.source)
		return nil
	}
	w.entered[this] = true
	defer func() { w.entered[this] = false }()

	children, err := os.ReadDir(folder.path)
	if err != nil {
		return fmt.Errorf("cannot list the folder %s: %w", folder.source, err)
	}
	inOutput := slices.ContainsFunc(children, func(c fs.DirEntry) bool { return c.Name() == task.SuccessFile }) &&
		slices.ContainsFunc(children, func(c fs.DirEntry) bool { return partDigits(c.Name()) > 0 })
	w.matches = slices.Grow(w.matches, len(children))
	describeAhead(ctx, folder.path, children, func(name string) bool {
		at, _ := w.glob.step(folder.at, name, inOutput)
		return w.glob.selects(at)
	})
	for _, child := range children {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.consider(ctx, folder, child, inOutput); err != nil {
			return err
		}
	}
	return nil
}

// describeAhead replaces the wanted children by ones whose Info costs no more system call.
// It leaves out any that it fails on, so that the error comes in its turn.
func describeAhead(ctx context.Context, folder string, children []fs.DirEntry, wanted func(name string) bool) {
	const batchSize = 256
	batches := slices.Collect(slices.Chunk(children, batchSize))
	_ = parallel.Each(ctx, len(batches), func(_ context.Context, i int) error {
		// From an open folder, the system need not walk the whole path for each file.
		open, err := os.OpenRoot(folder)
		if err != nil {
			return err
		}
		defer open.Close()
		for j, child := range batches[i] {
			if !wanted(child.Name()) {
				continue
			}
			if info, err := open.Lstat(child.Name()); err == nil {
				batches[i][j] = fs.FileInfoToDirEntry(info)
			}
		}
		return nil
	})
}

func (w *walk) consider(ctx context.Context, folder entry, child fs.DirEntry, inOutput bool) error {
	name, isLink := child.Name(), child.Type()&fs.ModeSymlink != 0
	mayBeFolder := child.IsDir() || isLink
	at, regardless := w.glob.step(folder.at, name, inOutput)
	if !w.glob.wants(regardless, mayBeFolder) {
		return nil
	}
	e := entry{path: join(folder.path, name), source: join(folder.source, name), top: folder.top, link: folder.link, at: at}
	if w.reserved.isWork(e.path) {
		return nil
	}
	if !w.glob.wants(at, mayBeFolder) {
		w.passOver(name, e.source)
		return nil
	}
	info, err := e.describe(child)
	switch {
	case err != nil:
		return err
	case w.reserved.isWork(e.path):
		return nil
	case !info.IsDir() && w.glob.selects(at):
		return w.addFile(e, info, orderOf(e.source, name, inOutput))
	case !info.IsDir():
		return nil
	case isLink && at == folder.at && within(e.path, folder.path):
		// The search would come back here, but perhaps only after the whole disk.
		return loopError(e.source)
	case isLink && w.glob.selects(at) && within(e.path, w.reserved.output):
		return w.reserved.overlap("lies in")
	}
	return w.search(ctx, e)
}

// describe moves the entry to where it leads if it is a link.
func (e *entry) describe(child fs.DirEntry) (fs.FileInfo, error) {
	if child.Type()&fs.ModeSymlink == 0 {
		return child.Info()
	}
	path, info, err := resolve(e.path)
	if err != nil {
		target, _ := os.Readlink(e.path)
		return nil, linkError(e.source, target, err)
	}
	e.path, e.link = path, e.source
	if !within(e.top, path) {
		if e.top = path; !info.IsDir() {
			e.top = filepath.Dir(path)
		}
	}
	return info, nil
}

func (w *walk) addFile(e entry, info fs.FileInfo, order string) error {
	if err := w.reserved.checkSelected(e.path); err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a pipe, socket or device, which cannot be read twice; save its data to a file", e.source)
	}
	stat := info.Sys().(*syscall.Stat_t)
	surelyReadable := stat.Mode&0o444 == 0o444 || int(stat.Uid) == w.user && stat.Mode&0o400 != 0
	if !surelyReadable {
		if err := unix.Access(e.path, unix.R_OK); err != nil {
			return fmt.Errorf("cannot read %s: %w", e.source, err)
		}
	}
	file := File{Object: storage.LocalObject(e.path, info), Source: e.source, Changed: storage.ChangeTime(info)}
	return w.add(match{File: file, order: order, top: e.top})
}

// join is filepath.Join for a clean folder and a name.
func join(folder, name string) string {
	if folder == "." {
		return name
	}
	return strings.TrimSuffix(folder, "/") + "/" + name
}
