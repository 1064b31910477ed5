package records

import (
	"bytes"
	"slices"
)

// row cuts one CSV row into cells. A quote opens a cell only as its first
// byte, and is literal elsewhere; in a quoted cell, two quotes stand for one.
type row struct {
	separator byte
	// padded is true in a file whose writer puts a space after each separator.
	padded bool
	text   []byte
	// ends holds where each cell ends. A row with no quotes is not cut until a cell is wanted.
	ends  []int32
	width int
	// stray is true if text follows a closing quote.
	stray bool
	// unquoted holds cells that had doubled quotes, each at its place in text,
	// so that asking for one cell does not overwrite another.
	unquoted []byte
}

func (w *row) reset(text []byte) {
	w.text, w.ends, w.width, w.stray = text, w.ends[:0], 0, false
}

// read takes the scanner's next row. If the input ends inside quotes, it asks
// more, which may be nil, for further input, and failing that reports open.
func (w *row) read(s *scanner, more func() bool) (ok, open bool) {
	if !s.line() {
		w.reset(nil)
		return false, false
	}
	w.reset(s.record())
	if bytes.IndexByte(w.text, '"') < 0 {
		w.width = bytes.Count(w.text, []byte{w.separator}) + 1
		return true, false
	}
	if w.cutQuoted() {
		return true, false
	}
	for open = true; open; {
		scanned := s.pos - s.start
		if s.addLine() {
			open = endsInQuotes(s.record()[scanned:], w.separator, true)
		} else if s.err != nil || more == nil || !more() {
			w.reset(nil)
			return false, true
		}
	}
	w.reset(s.record())
	return w.cutQuoted(), false
}

// cutQuoted finds the cells of a row with quotes in it. It reports false if one is left open.
func (w *row) cutQuoted() bool {
	text := w.text
	for pos := 0; pos <= len(text); pos++ {
		quoted := pos < len(text) && text[pos] == '"'
		if quoted {
			if pos = afterClosingQuote(text, pos+1); pos < 0 {
				return false
			}
		}
		if pos < len(text) && text[pos] != w.separator {
			rest := text[pos:]
			if i := bytes.IndexByte(rest, w.separator); i >= 0 {
				rest = rest[:i]
			}
			w.stray = w.stray || quoted && !isBlank(rest, ' ')
			pos += len(rest)
		}
		w.ends = append(w.ends, int32(pos))
	}
	w.width = len(w.ends)
	return true
}

// afterClosingQuote returns the index after the quote that ends the cell which is open at pos, or -1.
func afterClosingQuote(text []byte, pos int) int {
	for {
		i := bytes.IndexByte(text[pos:], '"')
		if i < 0 {
			return -1
		}
		if pos += i + 1; pos == len(text) || text[pos] != '"' {
			return pos
		}
		pos++
	}
}

// endsInQuotes reports whether a quoted cell is open at the end of a line, given whether one is at its start.
func endsInQuotes(line []byte, separator byte, open bool) bool {
	for pos := 0; ; {
		if open {
			if pos = afterClosingQuote(line, pos); pos < 0 {
				return true
			}
		}
		i := bytes.IndexByte(line[pos:], '"')
		if i < 0 {
			return false
		}
		pos += i + 1
		open = pos == 1 || line[pos-2] == separator
	}
}

// isBlank reports whether text holds only separators, spaces and tabs.
func isBlank(text []byte, separator byte) bool {
	for _, c := range text {
		if c != separator && c != ' ' && c != '\t' {
			return false
		}
	}
	return true
}

// cell returns the text of a cell, without its quotes.
func (w *row) cell(index int) []byte {
	if len(w.ends) == 0 {
		w.ends = append(appendIndexes(w.ends, w.text, w.separator), int32(len(w.text)))
	}
	if index >= len(w.ends) {
		return nil // The function has written over the record.
	}
	start, end := 0, int(w.ends[index])
	if index > 0 {
		start = int(w.ends[index-1]) + 1
	}
	if w.padded && index > 0 && start < end && w.text[start] == ' ' {
		start = end - len(bytes.TrimLeft(w.text[start:end], " "))
		if afterClosingQuote(w.text[:end], min(start+1, end)) != end {
			return w.text[start:end:end]
		}
	}
	if start == end || w.text[start] != '"' {
		return w.text[start:end:end]
	}
	return w.unquote(start+1, end)
}

// looksPadded reports whether each separator of the row has a space after it.
func (w *row) looksPadded() bool {
	return w.width > 1 && w.separator != ' ' && bytes.Count(w.text, []byte{w.separator, ' '}) == bytes.Count(w.text, []byte{w.separator})
}

// unquote returns text[start:end] up to its closing quote.
func (w *row) unquote(start, end int) []byte {
	rest := w.text[start:end]
	if i := bytes.IndexByte(rest, '"'); i >= 0 && i == len(rest)-1 {
		return rest[:i:i]
	}
	w.unquoted = slices.Grow(w.unquoted[:0], len(w.text))
	cell := w.unquoted[start:start:end]
	for {
		before, after, _ := bytes.Cut(rest, []byte{'"'})
		cell = append(cell, before...)
		if len(after) == 0 || after[0] != '"' {
			return slices.Clip(cell)
		}
		cell, rest = append(cell, '"'), after[1:]
	}
}

// cells returns a copy of every cell, without surrounding space.
func (w *row) cells() []string {
	cells := make([]string, w.width)
	for i := range cells {
		cells[i] = string(bytes.TrimSpace(w.cell(i)))
	}
	return cells
}
