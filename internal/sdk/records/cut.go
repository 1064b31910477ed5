package records

import (
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// A file may be an object in S3, where each read is a request. So cuts are
// sought several at once, and a scan reads in large steps.
const (
	concurrentPeeks = 16
	scanStep        = 8 << 20
)

// Cut divides a file of the given size into adjacent splits, at the first
// record that starts at or after each multiple of every. It returns whole if
// the file cannot be cut. CSV can be only by reading all of it, which scan allows;
// every split then has the separator that was found, and all but the first the header.
func Cut(file io.ReaderAt, size int64, whole task.Split, every int64, scan bool) ([]task.Split, error) {
	isTable := scan && whole.Format == task.CSV && compressionOf(whole) == ""
	if every <= 0 || size <= every || !Cuttable(whole) && !isTable {
		return []task.Split{whole}, nil
	}
	wide, err := startsWide(file, 0, whole)
	switch {
	case err != nil:
		return nil, fileError(whole, err)
	case wide:
		return []task.Split{whole}, nil
	case isTable:
		return cutTable(file, size, whole, every)
	}
	cuts, err := findLineCuts(file, size, every)
	if err != nil {
		return nil, fileError(whole, err)
	}
	return splitAt(whole, cuts, size), nil
}

// findLineCuts gives each searcher a stretch of the file. None looks past its
// own: a line that runs on is found by the next, so no byte is searched twice.
func findLineCuts(file io.ReaderAt, size, every int64) ([]int64, error) {
	multiples := (size - 1) / every
	stretch := (multiples + concurrentPeeks - 1) / concurrentPeeks * every
	var found [concurrentPeeks][]int64
	var searchers errgroup.Group
	for i, from := 0, every; from < size; i, from = i+1, from+stretch {
		searchers.Go(func() (err error) {
			found[i], err = searchStretch(file, from, min(from+stretch, size), every)
			return err
		})
	}
	err := searchers.Wait()
	return slices.Concat(found[:]...), err
}

func searchStretch(file io.ReaderAt, from, limit, every int64) (cuts []int64, err error) {
	lines := lineFinder{file: file}
	for from < limit {
		cut, err := lines.next(from, limit)
		if err != nil || cut == limit {
			return cuts, err
		}
		cuts, from = append(cuts, cut), multipleAfter(cut, every)
	}
	return cuts, nil
}

func multipleAfter(offset, every int64) int64 { return (offset/every + 1) * every }

func cutTable(file io.ReaderAt, size int64, whole task.Split, every int64) ([]task.Split, error) {
	r := NewReader()
	if err := r.start(file, task.Split{Reading: whole.Reading, Source: whole.Source, Length: size}, scanStepFor(size)); err != nil {
		return nil, err
	}
	s, separator := &r.scan, r.row.separator
	headerEnd := s.offset()
	var cuts []int64
	open, rowLine := false, s.lines+1
	for from := every; s.line(); {
		if open = endsInQuotes(s.record(), separator, open); open {
			continue
		}
		rowLine = s.lines + 1
		if cut := s.offset(); cut >= from && cut < size {
			cuts, from = append(cuts, cut), multipleAfter(cut, every)
		}
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	if open && !hasGrown(file, size) {
		return nil, r.unclosedQuote(rowLine)
	}
	if len(cuts) == 0 {
		return []task.Split{whole}, nil
	}
	header := make([]byte, headerEnd)
	if n, err := file.ReadAt(header, 0); n < len(header) {
		return nil, fileError(whole, err)
	}
	whole.Separator, whole.Header = string([]byte{separator}), task.Text(header)
	splits := splitAt(whole, cuts, size)
	splits[0].Header = ""
	return splits, nil
}

// hasGrown reports whether there are bytes past size, with which a task may finish the last row.
func hasGrown(file io.ReaderAt, size int64) bool {
	n, _ := file.ReadAt(make([]byte, 1), size)
	return n > 0
}

func scanStepFor(size int64) int { return int(min(size+1, scanStep)) }

func splitAt(whole task.Split, cuts []int64, size int64) []task.Split {
	splits := make([]task.Split, 0, len(cuts)+1)
	split := whole
	split.Overrun = 0
	for _, end := range append(cuts, size) {
		split.Length = end - split.Offset
		splits = append(splits, split)
		split.Offset = end
	}
	splits[len(cuts)].Overrun = whole.Overrun
	return splits
}
