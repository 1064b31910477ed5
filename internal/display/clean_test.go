package display

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"plain\té 世界 \ufffd\n":  "plain\té 世界 \ufffd\n",
		"\x1b[2J\x00\a\r\x7f":   `\x1b[2J\x00\x07\r\x7f`,
		"\u009b\u202e\u2066":    `\u009b\u202e\u2066`,
		"\xff\xe4\xb8 \x9b\xc3": `\xff\xe4\xb8 \x9b\xc3`,
	} {
		wantEqual(t, Clean(text), want)
	}
	wantEqual(t, Line("a\nb\t", 10), `a\nb\t`)
	wantEqual(t, Line("äbcdefghijklmnö", 9), "äbc...mnö")
}

func FuzzCleanWriter(f *testing.F) {
	for size := range uint8(5) {
		f.Add([]byte("a世😀\u202e\xf0\x9f\x1b\xe4\xb8"), size)
	}
	f.Fuzz(func(t *testing.T, text []byte, size uint8) {
		var out strings.Builder
		w := NewCleanWriter(&out)
		for piece := range slices.Chunk(text, int(size)+1) {
			if n, err := w.Write(piece); n != len(piece) || err != nil {
				t.Fatal(n, err)
			}
		}
		w.Close()
		wantEqual(t, out.String(), Clean(string(text)))
		isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if !utf8.ValidString(out.String()) || strings.ContainsFunc(out.String(), isControl) {
			t.Errorf("%q is not clean", &out)
		}
	})
}
