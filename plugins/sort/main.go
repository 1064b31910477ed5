// Sort orders lines by the key before their first tab, and writes them back
// unchanged. With partition: range, the parts in order are one sorted whole.
package main

import (
	"bytes"

	"github.com/mrctl/mrctl/plugins/mr"
)

var job = mr.Job[[]byte]{
	Map: func(t *mr.Task[[]byte], line []byte) error {
		end := bytes.IndexByte(line, '\t')
		if end < 0 {
			end = len(line)
		}
		// The value keeps its tab, so that "a" and "a\t" stay apart.
		t.Emit(line[:end], line[end:])
		return nil
	},
	Reduce: func(t *mr.Task[[]byte], key []byte, rests *mr.Values[[]byte]) error {
		for rest := range rests.All() {
			if len(rest) > 1 {
				t.Write(key, rest[1:])
			} else {
				t.Write(append(bytes.Clone(key), rest...), nil)
			}
		}
		return nil
	},
}

func main() { mr.Serve(job) }
