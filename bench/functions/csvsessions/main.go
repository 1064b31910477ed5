// Csvsessions counts each user's sessions in CSV with the columns user and time.
package main

import (
	"slices"
	"strconv"

	"github.com/mrctl/mrctl/plugins/mr"
)

func main() {
	var seconds []int64
	mr.Serve(mr.Job[int64]{
		Map: func(t *mr.Task[int64], _ []byte) error {
			second, err := strconv.ParseInt(string(t.Field("time")), 10, 64)
			if err != nil {
				return err
			}
			t.Emit(t.Field("user"), second)
			return nil
		},
		Reduce: func(t *mr.Task[int64], user []byte, values *mr.Values[int64]) error {
			seconds = slices.AppendSeq(seconds[:0], values.All())
			slices.Sort(seconds)
			sessions := int64(1)
			for i := 1; i < len(seconds); i++ {
				if seconds[i]-seconds[i-1] > 1800 {
					sessions++
				}
			}
			t.Emit(user, sessions)
			return nil
		},
	})
}
