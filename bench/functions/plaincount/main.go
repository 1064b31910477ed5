// Plaincount counts words with the standard library's splitter.
package main

import (
	"bytes"

	"github.com/mrctl/mrctl/plugins/mr"
)

func main() {
	mr.Serve(mr.Job[int]{
		Map: func(t *mr.Task[int], line []byte) error {
			for word := range bytes.FieldsSeq(line) {
				t.Emit(word, 1)
			}
			return nil
		},
		Combine: func(a, b int) int { return a + b },
	})
}
