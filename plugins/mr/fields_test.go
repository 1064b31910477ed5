package mr

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func checkFields(t *testing.T, text []byte) {
	t.Helper()
	if got, want := slices.Collect(Fields(text)), bytes.Fields(text); !slices.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("Fields(%q) = %q, want %q", text, got, want)
	}
}

func TestFieldsMatchesTheStandardLibrary(t *testing.T) {
	pieces := []string{"a", " ", "word", "\t", "\n\v\f\r", "\x08\x0e\x1f!\x00\x7f", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "é", "\u00a0", "\u2003", "\x85", "\xff"}
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var text []byte
		kinds := 1 + r.IntN(len(pieces))
		for range r.IntN(150) {
			text = append(text, pieces[r.IntN(kinds)]...)
		}
		checkFields(t, text)
	}
}

func FuzzFields(f *testing.F) {
	f.Add([]byte("two words\u2003and a third "))
	f.Fuzz(checkFields)
}
