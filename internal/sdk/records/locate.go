package records

import (
	"cmp"
	"fmt"
	"io"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Place is the line on which a record starts, counted from 1, and its first 200 bytes.
type Place struct {
	Line  int64
	Start string
}

// Locate finds a split's records, counted from 0 and in rising order, in the
// whole original file. For files and paths their places are zero.
func Locate(file io.ReaderAt, split task.Split, records ...int64) ([]Place, error) {
	places := make([]Place, len(records))
	if split.Format == task.Files || split.Format == task.Paths {
		return places, nil
	}
	r := NewReader()
	defer r.Close()
	r.reset(file, task.Split{Source: split.Source, Length: split.Offset}, scanStepFor(split.Offset))
	for r.scan.line() {
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	above := r.scan.lines

	split.At = split.Offset
	if err := r.start(file, split, scanStepFor(split.Length)); err != nil {
		return nil, err
	}
	var start []byte
	read := int64(0)
	for i, record := range records {
		for ; read <= record; read++ {
			var ok bool
			if start, ok = r.Next(); !ok {
				return nil, cmp.Or(r.Err(), fmt.Errorf("%s no longer has the record; it changed after it was read", split.Source))
			}
		}
		line := r.scan.lines
		if split.Format == task.CSV {
			line = r.rowLine
		}
		places[i] = Place{above + line, string(start[:min(len(start), 200)])}
	}
	return places, nil
}
