// Package inputs turns a job's input patterns into the list of files to read.
// It may import configs, storage and internal/sdk from this module.
package inputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
)

// MaxFiles is the most files that a job may read.
const MaxFiles = 10_000_000

var errTooMany = errors.New("the inputs have more than 10 million files, the limit; join small files, or run several jobs")

// File is one file to read. A local Address is a real path, with no link in it.
type File struct {
	storage.Object
	// Source is the path as the job named it.
	Source  string
	Reading task.Reading
	// Folder is the topmost local folder above the file that may be mounted, as
	// it holds selected files and nothing else. It is never above what the job named, and may be empty.
	Folder string
	// Changed is a local file's ctime.
	Changed time.Time
}

// match is a file that a pattern selects.
type match struct {
	File
	// order sorts the matches of a pattern.
	order string
	// top is the highest folder that may be mounted for the file.
	top string
}

// finder gathers the matches of one pattern after another.
type finder struct {
	stores   func(address string) (storage.Store, error)
	reserved reserved
	matches  []match
	maxFiles int

	hidden, sideFiles, repeated tally
}

// Find lists the files of inputs: in the order of the inputs and their patterns,
// and in byte order within a pattern. The notes tell the user what was left out.
//
// The first of exclude is the job's output, with which no input may overlap.
// The rest are work folders, whose files are never selected.
func Find(ctx context.Context, stores func(address string) (storage.Store, error), inputs []configs.Input, exclude []string) (files []File, notes []string, err error) {
	f := &finder{stores: stores, reserved: reserve(exclude), maxFiles: MaxFiles}
	for _, input := range inputs {
		if err := f.addInput(ctx, input); err != nil {
			return nil, nil, err
		}
	}
	markFolders(f.matches, f.reserved)
	files = make([]File, len(f.matches))
	for i := range f.matches {
		files[i] = f.matches[i].File
	}
	return files, f.notes(), nil
}

func (f *finder) addInput(ctx context.Context, input configs.Input) error {
	var seen map[string]bool
	for _, pattern := range input.Patterns {
		before := len(f.matches)
		if err := f.addPattern(ctx, input.Base, pattern); err != nil {
			return fmt.Errorf("input %s: %w", pattern, err)
		}
		found := f.matches[before:]
		slices.SortFunc(found, func(a, b match) int { return strings.Compare(a.order, b.order) })
		if seen == nil {
			seen = make(map[string]bool, len(found))
		}
		f.matches = f.matches[:before]
		for _, m := range found {
			if seen[m.Address] {
				f.repeated.add(m.Source)
				continue
			}
			seen[m.Address], m.Reading = true, input.Reading
			f.matches = append(f.matches, m)
		}
	}
	return nil
}

func (f *finder) addPattern(ctx context.Context, base, pattern string) error {
	before, hiddenBefore := len(f.matches), f.hidden.count
	err := ctx.Err()
	switch {
	case err != nil:
	case pattern == "":
		err = errors.New("the path is empty")
	case storage.IsS3(pattern):
		err = f.addObjects(ctx, pattern)
	default:
		err = f.addLocal(ctx, base, pattern)
	}
	switch {
	case err != nil || len(f.matches) > before:
		return err
	case f.hidden.count > hiddenBefore:
		return errors.New("no file found, except under names that start with . or _; name those outright to read them")
	}
	return errors.New("no file found")
}

func (f *finder) add(m match) error {
	if len(f.matches) >= f.maxFiles {
		return errTooMany
	}
	f.matches = append(f.matches, m)
	return nil
}

// tally counts names, and keeps the first as an example.
type tally struct {
	count int
	first string
}

func (t *tally) add(name string) {
	t.count++
	t.first = cmp.Or(t.first, name)
}

func (t tally) String() string {
	if t.count > 1 {
		return fmt.Sprintf("%q and %d more", t.first, t.count-1)
	}
	return fmt.Sprintf("%q", t.first)
}

func (f *finder) notes() (notes []string) {
	if f.hidden.count > 0 {
		notes = append(notes, fmt.Sprintf("skipped %d with a name that starts with . or _ (%v); name such a file or folder outright to read it", f.hidden.count, f.hidden))
	}
	if f.sideFiles.count > 0 {
		notes = append(notes, fmt.Sprintf("read the parts of a job's output and not its folder %v; name that folder to read it", f.sideFiles))
	}
	if f.repeated.count > 0 {
		notes = append(notes, fmt.Sprintf("selected more than once and read once: %v", f.repeated))
	}
	return notes
}
