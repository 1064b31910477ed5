package records

import (
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// window remembers that no line of the open file starts in [from, start), so
// that many windows into one huge line do not each search the rest of it.
type window struct{ from, start int64 }

// Cuttable reports whether a split's format and name allow finding a record from any byte of it.
func Cuttable(split task.Split) bool {
	return (split.Format == task.Lines || split.Format == task.Pairs) && compressionOf(split) == ""
}

// OpenWindow is Open for sampling. It begins at the first record that starts
// at least from bytes into the split, and reads little at first. It returns
// ErrNotSeekable for UTF-16, and for a split that is not Cuttable.
func (r *Reader) OpenWindow(root string, split task.Split, from int64) error {
	if !Cuttable(split) {
		return ErrNotSeekable
	}
	if err := r.openFile(root, split); err != nil {
		return err
	}
	r.reset(r.file, split, firstPeek)
	wide, err := startsWide(r.file, split.At, split)
	if err != nil {
		return r.abandon(err)
	}
	if wide {
		return ErrNotSeekable
	}
	if from > 0 {
		end := split.At + split.Length
		if at := split.At + from; at < r.lastWindow.from || at >= r.lastWindow.start {
			start, err := r.stored.lines.next(at, end)
			if err != nil {
				return r.abandon(err)
			}
			r.lastWindow = window{at, start}
		}
		skip := min(r.lastWindow.start, end) - split.At
		split.At, split.Offset, split.Length = split.At+skip, split.Offset+skip, split.Length-skip
	}
	return r.start(r.file, split, firstPeek)
}
