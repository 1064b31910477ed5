// Stopwords counts the words that the side file stopwords.txt does not list.
package main

import (
	"os"

	"github.com/mrctl/mrctl/plugins/mr"
)

func main() {
	stop := map[string]bool{}
	mr.Serve(mr.Job[int64]{
		Setup: func(*mr.Task[int64]) error {
			list, err := os.ReadFile("stopwords.txt")
			for word := range mr.Fields(list) {
				stop[string(word)] = true
			}
			return err
		},
		Map: func(t *mr.Task[int64], line []byte) error {
			for word := range mr.Fields(line) {
				if !stop[string(word)] {
					t.Emit(word, 1)
				}
			}
			return nil
		},
		Combine: func(a, b int64) int64 { return a + b },
	})
}
