package display

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean makes text safe for a terminal. Control characters other than newline
// and tab, those that reorder text, and invalid UTF-8 become escapes such as \x1b.
func Clean(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r >= ' ' && r <= '~' || r == '\n' || r == '\t':
			out.WriteByte(text[0])
		case r == '\r':
			out.WriteString(`\r`)
		case size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// Line is Clean for a name or a table's cell: it escapes newlines and tabs
// too, and leaves out the middle of text longer than limit characters.
func Line(text string, limit int) string {
	text = strings.ReplaceAll(strings.ReplaceAll(Clean(text), "\n", `\n`), "\t", `\t`)
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	const gap = "..."
	runes, kept := []rune(text), max(0, limit-len(gap))
	return string(runes[:kept-kept/2]) + gap + string(runes[len(runes)-kept/2:])
}

// CleanWriter applies Clean to a stream, in which a character may span two writes.
type CleanWriter struct {
	out  io.Writer
	held []byte
}

// NewCleanWriter returns a writer that must be closed at the end of the stream.
func NewCleanWriter(out io.Writer) *CleanWriter { return &CleanWriter{out: out} }

// Write implements io.Writer.
func (w *CleanWriter) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	whole := len(w.held)
	for at := max(0, whole-utf8.UTFMax+1); at < whole; at++ {
		if !utf8.FullRune(w.held[at:]) {
			whole = at
		}
	}
	if err := w.flush(whole); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close writes what there is of an unfinished character. It leaves the underlying writer open.
func (w *CleanWriter) Close() error { return w.flush(len(w.held)) }

func (w *CleanWriter) flush(n int) error {
	_, err := io.WriteString(w.out, Clean(string(w.held[:n])))
	w.held = append(w.held[:0], w.held[n:]...)
	return err
}
