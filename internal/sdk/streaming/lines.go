package streaming

import (
	"bytes"
	"os"
	"slices"
	"strconv"
)

// lineSplitter cuts a command's output into lines. As under Hadoop, LF, CRLF and CR each end one.
type lineSplitter struct {
	handle func(line []byte)
	// overflow gets the start of a line that is longer than longest.
	overflow func(start []byte)
	longest  int
	// partial is the start of a line, and the rest of its capacity is where the next read goes.
	partial []byte
	afterCR bool
}

// space returns where to read to.
func (s *lineSplitter) space() []byte {
	s.partial = slices.Grow(s.partial, pipeSize/2)
	return s.partial[len(s.partial):cap(s.partial)]
}

// took handles the n bytes that were read into space.
func (s *lineSplitter) took(n int) {
	scanned := len(s.partial)
	rest := s.partial[:scanned+s.normalize(s.partial[scanned:scanned+n])]
	for {
		end := bytes.IndexByte(rest[scanned:], '\n')
		if end < 0 {
			break
		}
		s.handle(rest[:scanned+end])
		rest, scanned = rest[scanned+end+1:], 0
	}
	if len(rest) > s.longest {
		s.overflow(rest)
		rest = nil
	}
	if scanned > 0 && rest != nil {
		s.partial = rest
		return
	}
	s.partial = append(s.partial[:0], rest...)
}

// normalize turns CRLF and CR into LF, and returns the new length.
func (s *lineSplitter) normalize(data []byte) int {
	if !s.afterCR && bytes.IndexByte(data, '\r') < 0 {
		return len(data)
	}
	out := data[:0]
	for _, b := range data {
		if b == '\r' {
			out = append(out, '\n')
		} else if b != '\n' || !s.afterCR {
			out = append(out, b)
		}
		s.afterCR = b == '\r'
	}
	return len(out)
}

// finish handles a last line that has no end.
func (s *lineSplitter) finish() {
	if len(s.partial) > 0 {
		s.handle(s.partial)
	}
	s.reset()
}

// reset drops a line that has no end.
func (s *lineSplitter) reset() { s.partial, s.afterCR = s.partial[:0], false }

// reports reads a command's stderr: it takes counters out, and passes the rest on to the log.
type reports struct {
	lineSplitter
	count func(name string, n int64)
	// last is the last line that was no report.
	last string
	log  []byte
}

func (r *reports) init(count func(name string, n int64)) {
	r.count = count
	r.lineSplitter = lineSplitter{handle: r.read, longest: pipeSize, overflow: func(start []byte) { r.log = append(r.log, start...) }}
}

func (r *reports) read(line []byte) {
	if name, n, ok := parseCounter(line); ok {
		r.count(name, n)
		return
	}
	r.log = append(append(r.log, line...), '\n')
	if line = bytes.TrimSpace(line); len(line) > 0 && !bytes.HasPrefix(line, []byte("reporter:status:")) {
		const longest = 200
		r.last = string(line[:min(len(line), longest)])
	}
}

func (r *reports) flush() {
	if len(r.log) > 0 {
		_, _ = os.Stderr.Write(r.log)
		r.log = r.log[:0]
	}
}

// parseCounter reads reporter:counter:GROUP,NAME,AMOUNT as the counter GROUP.NAME.
func parseCounter(line []byte) (name string, n int64, ok bool) {
	report, ok := bytes.CutPrefix(line, []byte("reporter:counter:"))
	if !ok {
		return "", 0, false
	}
	fields := bytes.Split(bytes.TrimSpace(report), []byte(","))
	if len(fields) != 3 {
		return "", 0, false
	}
	n, err := strconv.ParseInt(string(bytes.TrimSpace(fields[2])), 10, 64)
	return string(fields[0]) + "." + string(fields[1]), n, err == nil
}
