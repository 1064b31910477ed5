package records

import "bytes"

// A CSV file is judged by this much of it, from its first row on.
const (
	sampleBytes = 64 << 10
	sampleRows  = 12
)

// shape sums up a row of the sample.
type shape struct {
	// above is the number of the sample's lines before the row.
	above int64
	// width counts all cells, filled those with text, and used those up to the last with text.
	width, filled, used int
	hasFirst, hasNumber bool
}

// examine picks the separator among candidates. If the first row is a title,
// it also returns the number of lines above the likely header.
func examine(w *row, sample []byte, candidates string) (separator byte, title int64) {
	var storage [sampleRows]shape
	var anyTitle int64
	separator = candidates[len(candidates)-1]
	bestFits, bestWidth, settled := -1, 1, false
	for _, candidate := range []byte(candidates) {
		w.separator = candidate
		rows := appendShapes(storage[:0], w, sample)
		if len(rows) == 0 {
			continue
		}
		above := titleLines(rows)
		if above > 0 {
			anyTitle = above
		}
		width, fits := rows[0].width, 0
		for _, other := range rows[1:] {
			if other.width == width {
				fits++
			}
		}
		if width > 1 && (fits > bestFits || fits == bestFits && width > bestWidth) {
			separator, title, bestFits, bestWidth = candidate, above, fits, width
			settled = fits > 0 || len(rows) == 1
		}
	}
	if !settled {
		title = anyTitle
	}
	return separator, title
}

// appendShapes describes the first rows that are not blank.
func appendShapes(rows []shape, w *row, sample []byte) []shape {
	s := scannerOver(sample)
	for len(rows) < sampleRows {
		next := shape{above: s.lines}
		ok, _ := w.read(&s, nil)
		cutOff := s.stop >= sampleBytes
		if !ok || cutOff && len(rows) > 0 {
			break
		}
		if isBlank(w.text, w.separator) {
			continue
		}
		next.width = w.width
		for i := range w.width {
			if cell := bytes.TrimSpace(w.cell(i)); len(cell) > 0 {
				next.filled, next.used = next.filled+1, i+1
				next.hasFirst = next.hasFirst || i == 0
				next.hasNumber = next.hasNumber || isNumber(cell)
			}
		}
		rows = append(rows, next)
	}
	return rows
}

// titleLines returns the number of lines above the header if the first row is a
// title, and otherwise 0. Evidence only adds up as rows are added, so the first
// split of a file that passed as a whole passes too.
func titleLines(rows []shape) int64 {
	first := rows[0]
	// Data frames are saved with no name over their first column.
	unnamed := first.width - first.filled
	if !first.hasFirst {
		unnamed--
	}
	for i := 1; i < len(rows); i++ {
		next := rows[i]
		// A title of one cell may be followed by more such lines.
		if i > 1 && first.filled > 1 {
			break
		}
		wider := next.used > first.width && i+1 < len(rows) && rows[i+1].width == next.width
		namesMore := next.filled > 1 && first.filled == 1 || next.filled == first.width && !next.hasNumber
		if wider || unnamed > 0 && namesMore {
			return next.above
		}
	}
	return 0
}
