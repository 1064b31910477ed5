package records

import (
	"bytes"
	"io"
	"slices"
)

const (
	firstPeek   = 4 << 10
	largestPeek = 4 << 20
)

// lineFinder finds where lines start in a file, with few and small reads.
type lineFinder struct {
	file io.ReaderAt
	// window holds the file's bytes from the offset at.
	window []byte
	at     int64
}

func (f *lineFinder) reset(file io.ReaderAt) {
	f.file, f.window, f.at = file, f.window[:0], 0
}

// next returns the start of the first line in [from, limit), or else limit.
// If the file ends first, it returns that place and io.EOF.
func (f *lineFinder) next(from, limit int64) (int64, error) {
	if from == 0 {
		return 0, nil
	}
	afterCR := false
	for pos := from - 1; pos < limit; {
		data, err := f.peek(pos, limit)
		if err != nil {
			return pos, err
		}
		if afterCR {
			if data[0] == '\n' {
				pos++
			}
			return pos, nil
		}
		i := bytes.IndexAny(data, "\r\n")
		if i < 0 {
			pos += int64(len(data))
			continue
		}
		pos += int64(i) + 1
		if data[i] == '\n' {
			return pos, nil
		}
		afterCR = true
	}
	return limit, nil
}

// peek returns at least one of the bytes in [pos, limit). Reads grow while they follow each other.
func (f *lineFinder) peek(pos, limit int64) ([]byte, error) {
	if end := f.at + int64(len(f.window)); pos < f.at || pos >= end {
		size := firstPeek
		if pos >= end && pos < end+firstPeek {
			size = min(max(4*len(f.window), firstPeek), largestPeek)
		}
		size = int(min(int64(size), limit-pos))
		f.window = slices.Grow(f.window[:0], size)[:size]
		n, err := f.file.ReadAt(f.window, pos)
		f.window, f.at = f.window[:n], pos
		if n == 0 {
			return nil, err
		}
	}
	return f.window[pos-f.at : min(int64(len(f.window)), limit-f.at)], nil
}
