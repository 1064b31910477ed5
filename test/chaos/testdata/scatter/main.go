// Scatter lists each line under its first word. With the param random it lists
// each under a key of chance, so that no two attempts at a map agree.
package main

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/mrctl/mrctl/plugins/mr"
)

func main() {
	mr.Serve(mr.Job[[]byte]{
		// The pause leaves time to kill the container.
		Setup: func(*mr.Task[[]byte]) error { time.Sleep(80 * time.Millisecond); return nil },
		Map: func(t *mr.Task[[]byte], line []byte) error {
			key, _, _ := bytes.Cut(line, []byte(" "))
			if t.Param("random") == "true" {
				key = strconv.AppendInt(nil, rand.Int64N(100), 10)
			}
			t.Emit(key, line)
			t.Count("lines", 1)
			return nil
		},
	})
}
