package records

import (
	"errors"
	"io"

	"github.com/zeebo/xxh3"
)

var errShrunk = errors.New("the file is shorter than when the job was planned; run the job again once the file is complete")

// stored reads a range of a file, and hashes what it reads.
type stored struct {
	file            io.ReaderAt
	start, pos, end int64
	// limit is how far end may move to finish a line. With finishLine set,
	// Read moves it when it gets there.
	limit      int64
	finishLine bool
	// last is the last byte read.
	last  byte
	lines lineFinder
	hash  xxh3.Hasher
	// err tells a fault of the file from that of a decoder above it.
	err error
}

func (s *stored) reset(file io.ReaderAt, at, length, overrun int64) {
	s.file, s.start, s.pos, s.end = file, at, at, at+length
	s.limit = max(s.end, s.end+overrun)
	s.finishLine, s.last, s.err = false, 0, nil
	s.lines.reset(file)
	s.hash.Reset()
}

func (s *stored) Read(p []byte) (int, error) {
	if s.pos == s.end && s.finishLine {
		if s.finishLine = false; s.last != '\n' {
			s.extend(s.end)
		}
	}
	if s.err != nil {
		return 0, s.err
	}
	if s.pos == s.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), s.end-s.pos)]
	n, err := s.file.ReadAt(p, s.pos)
	s.pos += int64(n)
	_, _ = s.hash.Write(p[:n])
	if n > 0 {
		s.last = p[n-1]
	}
	if n < len(p) {
		s.err = shrunkIfEOF(err)
	}
	return n, s.err
}

// extend moves the range's end to the first line that starts at or after
// from, or as near as the limit and the file allow. It reports whether it moved.
func (s *stored) extend(from int64) bool {
	end, err := s.lines.next(from, s.limit)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
		return false
	}
	moved := end > s.end
	s.end = max(s.end, end)
	return moved
}

func shrunkIfEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return errShrunk
	}
	return err
}
