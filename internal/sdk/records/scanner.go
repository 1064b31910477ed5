package records

import (
	"bytes"
	"errors"
	"io"
)

// chunkSize keeps the bytes in the L2 cache from their read to their use.
const chunkSize = 128 << 10

var errTooLong = errors.New("a record is longer than 1 GiB, the limit")

// scanner finds lines in place. LF, CRLF and a lone CR each end one.
//
//	buf: | used | current record | line end | unread ...  CR ... | free |
//	            start            stop       pos           cr     end
//
// cr is the first unread CR, or end. Until then only LF need be looked for.
type scanner struct {
	src                       io.Reader
	buf                       []byte
	start, stop, pos, cr, end int
	// lines counts the lines taken, and dropped the bytes that came before buf.
	lines, dropped int64
	// step is the size of the next read. It doubles up to chunkSize.
	step int
	// limit is the size of the longest record.
	limit int
	eof   bool
	err   error
}

// scannerOver scans bytes that are in memory.
func scannerOver(data []byte) scanner {
	s := scanner{buf: data, end: len(data), limit: len(data), eof: true}
	s.findCR()
	return s
}

func (s *scanner) reset(src io.Reader, step int) {
	*s = scanner{src: src, buf: s.buf, step: step, limit: s.limit}
}

// record is clipped, so that appending to it cannot overwrite the next one.
func (s *scanner) record() []byte { return s.buf[s.start:s.stop:s.stop] }

// offset is the number of bytes before the first unread one.
func (s *scanner) offset() int64 { return s.dropped + int64(s.pos) }

// line makes the next line the current record.
func (s *scanner) line() bool {
	s.start = s.pos
	return s.addLine()
}

// addLine adds the next line to the current record.
func (s *scanner) addLine() bool {
	for {
		if i := bytes.IndexByte(s.buf[s.pos:s.cr], '\n'); i >= 0 {
			return s.take(s.pos+i, 1)
		}
		switch {
		case s.cr+1 < s.end && s.buf[s.cr+1] == '\n':
			return s.take(s.cr, 2)
		case s.cr+1 < s.end, s.cr < s.end && s.eof:
			return s.take(s.cr, 1)
		case !s.eof:
			s.fill()
		case s.pos < s.end:
			return s.take(s.end, 0)
		default:
			s.stop = s.pos
			return false
		}
	}
}

// take ends the current record at stop, and passes a line end of the given size.
func (s *scanner) take(stop, lineEnd int) bool {
	if stop-s.start > s.limit {
		s.fail(errTooLong)
		return false
	}
	s.stop, s.pos = stop, stop+lineEnd
	s.lines++
	if s.pos > s.cr {
		s.findCR()
	}
	return true
}

func (s *scanner) findCR() {
	s.cr = s.end
	if i := bytes.IndexByte(s.buf[s.pos:s.end], '\r'); i >= 0 {
		s.cr = s.pos + i
	}
}

// peek returns the next n unread bytes, or all that are left.
func (s *scanner) peek(n int) []byte {
	s.start, s.stop = s.pos, s.pos
	for s.end-s.pos < n && !s.eof {
		s.fill()
	}
	return s.buf[s.pos:min(s.pos+n, s.end)]
}

// fill moves the current record to the front and reads more. It reads as much
// again as it holds, so that searching a long record anew takes linear time.
func (s *scanner) fill() {
	held, most := s.end-s.start, s.limit+len("\r\n")
	if held >= most {
		s.fail(errTooLong)
		return
	}
	kept := s.buf[s.start:s.end]
	if len(s.buf) < min(held+s.step, most) {
		s.buf = make([]byte, min(held+max(held, 2*s.step), most))
	}
	copy(s.buf, kept)
	s.dropped += int64(s.start)
	s.start, s.stop, s.pos, s.end = 0, 0, s.pos-s.start, held

	for goal := min(held+max(held, s.step), len(s.buf)); s.end < goal && !s.eof; {
		n, err := s.src.Read(s.buf[s.end:goal])
		s.end += n
		s.eof = err != nil
		if s.eof && !errors.Is(err, io.EOF) {
			s.fail(err)
		}
	}
	if s.step < chunkSize {
		s.step *= 2
	}
	s.findCR()
}

// fail ends the scan. The first error is kept.
func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.start, s.stop, s.pos, s.cr, s.end, s.eof = 0, 0, 0, 0, 0, true
}

// unread puts back the line that was just taken.
func (s *scanner) unread() {
	s.pos, s.stop = s.start, s.start
	s.lines--
	s.findCR()
}
