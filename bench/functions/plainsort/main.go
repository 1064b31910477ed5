// Plainsort sorts lines by their first field, with strings and no care for allocations.
package main

import (
	"strings"

	"github.com/mrctl/mrctl/plugins/mr"
)

func main() {
	mr.Serve(mr.Job[string]{
		Map: func(t *mr.Task[string], line []byte) error {
			key, value, _ := strings.Cut(string(line), "\t")
			t.Emit([]byte(key), value)
			return nil
		},
		Reduce: func(t *mr.Task[string], key []byte, values *mr.Values[string]) error {
			for value := range values.All() {
				t.Emit(key, value)
			}
			return nil
		},
	})
}
