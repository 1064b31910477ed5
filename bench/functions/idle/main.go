// Idle does nothing, so that a task costs only what surrounds it.
package main

import "github.com/mrctl/mrctl/plugins/mr"

func main() {
	mr.Serve(mr.Job[int64]{Map: func(*mr.Task[int64], []byte) error { return nil }})
}
