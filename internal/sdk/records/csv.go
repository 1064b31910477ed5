package records

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

const quoteAdvice = `inside quotes, write a quote as ""`

var (
	errNotCSV = errors.New("the input has no named fields; set input_format: csv")
	errNoRow  = errors.New("there is no current CSV row")
	errStray  = errors.New("the row has text after a closing quote; " + quoteAdvice)
)

func (r *Reader) nextRow() bool {
	r.misfit = nil
	for r.readRow(&r.scan) {
		switch {
		case isBlank(r.row.text, r.row.separator):
			r.emptyRows++
			continue
		case r.row.stray:
			r.misfit = errStray
		case r.row.width != len(r.table.names):
			r.misfit = fmt.Errorf("the row has %s, but the header has %s",
				describeColumns(r.row.cells()), describeColumns(r.table.names))
		}
		return true
	}
	return false
}

// readRow reads any row, and fails the split if a quote is never closed.
func (r *Reader) readRow(s *scanner) bool {
	r.rowLine = s.lines + 1
	ok, open := r.row.read(s, r.overrunLine)
	if open && s.err == nil {
		r.scan.fail(r.unclosedQuote(r.rowLine))
	} else if open && errors.Is(s.err, errTooLong) {
		s.err = r.inputError(r.rowLine, "a quote in this row is still open after 1 GiB, the limit for a record; %s", quoteAdvice)
	}
	return ok
}

func (r *Reader) unclosedQuote(line int64) error {
	return r.inputError(line, "a quote in this row is never closed; %s", quoteAdvice)
}

// overrunLine lets the scanner have one more line from past the range, if there is one.
func (r *Reader) overrunLine() bool {
	r.scan.eof = !r.mayOverrun || !r.stored.extend(r.stored.end+1)
	return !r.scan.eof
}

// Misfit is not nil if the current record is a CSV row that does not fit the header.
func (r *Reader) Misfit() error { return r.misfit }

// EmptyRows counts the split's CSV rows that were left out because they hold only separators and space.
func (r *Reader) EmptyRows() int64 { return r.emptyRows }

// Columns returns the names in the CSV header, without surrounding space.
func (r *Reader) Columns() []string {
	if r.split.Format != task.CSV {
		return nil
	}
	return slices.Clone(r.table.names)
}

// Field returns a cell of the current CSV row, which is valid as long as the
// record is. Letter case and surrounding space in name matter only if they tell two columns apart.
func (r *Reader) Field(name string) ([]byte, error) {
	if r.misfit != nil || r.row.width == 0 {
		return nil, r.whyNoRow()
	}
	index, err := r.table.column(name)
	if err != nil {
		return nil, r.inputError(0, "%v", err)
	}
	return r.cell(index), nil
}

// AppendJSON appends the current CSV row as an object of strings, by header name.
func (r *Reader) AppendJSON(dst []byte) ([]byte, error) {
	if r.misfit != nil || r.row.width == 0 {
		return dst, r.whyNoRow()
	}
	const advice = "is not valid UTF-8, which JSON requires; convert the file to UTF-8"
	labels, ok := r.table.jsonLabels()
	if !ok {
		return dst, r.inputError(0, "the header %s", advice)
	}
	if !utf8.Valid(r.row.text) {
		return dst, r.inputError(r.rowLine, "the row %s %s", excerpt(r.row.text), advice)
	}
	dst = append(dst, '{')
	first := len(dst)
	for i, label := range labels {
		cell := r.cell(i)
		if len(cell) == 0 && r.table.names[i] == "" {
			continue // Spreadsheets pad rows with such cells.
		}
		if len(dst) > first {
			dst = append(dst, ',')
		}
		dst = appendJSONString(append(dst, label...), cell)
	}
	return append(dst, '}'), nil
}

func (r *Reader) cell(index int) []byte {
	cell := r.row.cell(index)
	if r.table.guarded {
		return withoutGuard(cell)
	}
	return cell
}

func (r *Reader) whyNoRow() error {
	switch {
	case r.misfit != nil:
		return r.misfit
	case r.split.Format != task.CSV:
		return errNotCSV
	}
	return errNoRow
}
