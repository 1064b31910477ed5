// Sleeper counts words, and sleeps on each record for as long as the param
// sleep says. The first attempt at the task that the param hang names never ends.
package main

import (
	"os"
	"time"

	"github.com/mrctl/mrctl/plugins/mr"
)

func main() {
	mr.Serve(mr.Job[int64]{
		Map: func(t *mr.Task[int64], record []byte) error {
			pause, err := time.ParseDuration(t.Param("sleep"))
			if err != nil {
				return err
			}
			if os.Getenv("MRCTL_TASK") == t.Param("hang") && os.Getenv("MRCTL_ATTEMPT") == "1" {
				pause = time.Hour
			}
			time.Sleep(pause)
			for word := range mr.Fields(record) {
				t.Emit(word, 1)
			}
			return nil
		},
		Combine: func(a, b int64) int64 { return a + b },
	})
}
