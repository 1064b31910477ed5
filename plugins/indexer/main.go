// Indexer writes, for each word, the number of files that hold it and their
// names. A word is a run of letters.
package main

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/mrctl/mrctl/plugins/mr"
)

var job = mr.Job[string]{
	Map: func(t *mr.Task[string], text []byte) error {
		for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
			t.Emit(word, t.Source())
		}
		return nil
	},
	Reduce: func(t *mr.Task[string], word []byte, sources *mr.Values[string]) error {
		files := map[string]bool{}
		for source := range sources.All() {
			files[source] = true
		}
		t.Emit(word, fmt.Sprintf("%d %s", len(files), strings.Join(slices.Sorted(maps.Keys(files)), ",")))
		return nil
	},
}

func main() { mr.Serve(job) }
