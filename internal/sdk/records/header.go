package records

import (
	"bytes"
	"strings"
)

// separators are those that can be told from a file. Of two that fit equally
// well the earlier wins, since a comma is the likeliest to be part of the text.
const separators = "\t;,"

// openTable reads a CSV file's start through its header row: from the split
// itself, or from the copy that a later split carries.
func (r *Reader) openTable() {
	if len(r.split.Separator) > 1 || strings.ContainsAny(r.split.Separator, "\"\r\n") {
		r.scan.fail(r.inputError(0, "csv_separator is %q, but must be one ASCII character, and no quote or line break", r.split.Separator))
		return
	}
	var ok bool
	if r.split.Offset == 0 {
		ok = r.readHeader(&r.scan)
	} else {
		carried := scannerOver([]byte(strings.TrimPrefix(string(r.split.Header), markUTF8)))
		if ok = r.readHeader(&carried); !ok {
			r.scan.fail(r.inputError(0, "the split at byte %d has no CSV header", r.split.Offset))
		}
		r.emptyRows = 0
	}
	if !ok {
		r.table = table{}
	}
	r.row.reset(nil)
}

// readHeader reports false after an error, and for a file with no text.
func (r *Reader) readHeader(s *scanner) bool {
	candidates, found := r.skipToHeader(s)
	if !found {
		return false
	}
	r.row.padded = false
	sample := s.peek(sampleBytes + 1)
	separator, title := examine(&r.row, sample, candidates)
	r.row.separator = separator
	before := s.lines
	if !r.readRow(s) {
		return false
	}
	switch {
	case title > 0:
		r.scan.fail(r.inputError(before+1, "this looks like a title and not the header: it has %s, which the rows below do not fit. "+
			"If the header is line %d, set csv_skip_lines: %d; otherwise name every column, or set csv_separator",
			describeColumns(r.row.cells()), before+title+1, before+title))
		return false
	case r.row.stray:
		r.scan.fail(r.inputError(before+1, "the header has text after a closing quote; set csv_separator, or csv_skip_lines if this is a title"))
		return false
	case bytes.IndexByte(r.row.text, 0) >= 0:
		r.scan.fail(r.inputError(before+1, "the header has a zero byte, so this is not CSV, or is UTF-16 with no byte-order mark; save it as CSV in UTF-8"))
		return false
	}
	r.row.padded = r.row.looksPadded()
	r.table.setHeader(&r.row)
	return true
}

// skipToHeader passes the lines that the job skips, blank rows, and Excel's
// sep= line. It returns the separators that the file may have.
func (r *Reader) skipToHeader(s *scanner) (candidates string, found bool) {
	candidates = r.split.Separator
	skippedText := false
	for s.line() {
		line := s.record()
		named, isDirective := separatorDirective(line)
		switch {
		case isDirective && candidates == "":
			candidates = named
		case isDirective:
		case s.lines <= int64(r.split.SkipLines):
			skippedText = skippedText || len(line) > 0
		case len(bytes.Trim(line, " "+separators+candidates)) == 0:
			r.emptyRows++
		default:
			s.unread()
			if candidates == "" {
				candidates = separators
			}
			return candidates, true
		}
	}
	if skippedText {
		r.scan.fail(r.inputError(0, "no header is left after csv_skip_lines: %d", r.split.SkipLines))
	}
	return "", false
}

// separatorDirective reads a line such as sep=; which may be quoted or padded.
func separatorDirective(line []byte) (separator string, ok bool) {
	const prefix = "sep="
	line = bytes.TrimPrefix(line, []byte{'"'})
	if len(line) <= len(prefix) || !bytes.EqualFold(line[:len(prefix)], []byte(prefix)) {
		return "", false
	}
	c, rest := line[len(prefix)], line[len(prefix)+1:]
	return string(rune(c)), c != '"' && c < 0x80 && isBlank(bytes.TrimPrefix(rest, []byte{'"'}), c)
}
