// Wordcount counts the words of its input, split at white space.
package main

import "github.com/mrctl/mrctl/plugins/mr"

var job = mr.Job[int64]{
	Map: func(t *mr.Task[int64], line []byte) error {
		for word := range mr.Fields(line) {
			t.Emit(word, 1)
		}
		return nil
	},
	Combine: func(a, b int64) int64 { return a + b },
}

func main() { mr.Serve(job) }
