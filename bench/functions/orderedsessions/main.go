// Orderedsessions counts each user's sessions, and leaves the sorting of their times to the shuffle.
package main

import (
	"bytes"
	"strconv"

	"github.com/mrctl/mrctl/plugins/mr"
)

func main() {
	mr.Serve(mr.Job[int64]{
		Map: func(t *mr.Task[int64], line []byte) error {
			user, rest, _ := bytes.Cut(line, []byte{'\t'})
			field, _, _ := bytes.Cut(rest, []byte{'\t'})
			second, err := strconv.ParseInt(string(field), 10, 64)
			if err != nil {
				return err
			}
			t.Emit(user, second)
			return nil
		},
		Order: mr.OrderInt,
		Reduce: func(t *mr.Task[int64], user []byte, seconds *mr.Values[int64]) error {
			var sessions, last int64
			for second := range seconds.All() {
				if sessions == 0 || second-last > 1800 {
					sessions++
				}
				last = second
			}
			t.Emit(user, sessions)
			return nil
		},
	})
}
