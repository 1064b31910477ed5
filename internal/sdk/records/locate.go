package records

import (
	"bytes"
	"fmt"
	"io"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Locate finds a split's record, counted from 0, in the whole original file.
// It returns the line on which the record starts, counted from 1, and its
// first 200 bytes. For files and paths it returns neither.
func Locate(file io.ReaderAt, split task.Split, record int64) (line int64, start []byte, err error) {
	if split.Format == task.Files || split.Format == task.Paths {
		return 0, nil, nil
	}
	r := NewReader()
	defer r.Close()
	r.reset(file, task.Split{Source: split.Source, Length: split.Offset}, scanStepFor(split.Offset))
	for r.scan.line() {
	}
	if err := r.Err(); err != nil {
		return 0, nil, err
	}
	above := r.scan.lines

	split.At = split.Offset
	if err := r.start(file, split, scanStepFor(split.Length)); err != nil {
		return 0, nil, err
	}
	for range record + 1 {
		var ok bool
		if start, ok = r.Next(); !ok {
			if err := r.Err(); err != nil {
				return 0, nil, err
			}
			return 0, nil, fmt.Errorf("%s no longer has the record; it changed after it was read", split.Source)
		}
	}
	line = r.scan.lines
	if split.Format == task.CSV {
		line = r.rowLine
	}
	return above + line, bytes.Clone(start[:min(len(start), 200)]), nil
}
