// Plainsessions counts each user's sessions, with a struct for a value and no care for allocations.
package main

import (
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/mrctl/mrctl/plugins/mr"
)

type visit struct {
	Time         int64
	Path, Status string
}

func main() {
	mr.Serve(mr.Job[visit]{
		Map: func(t *mr.Task[visit], line []byte) error {
			fields := strings.Split(string(line), "\t")
			second, err := strconv.ParseInt(fields[1], 10, 64)
			if err != nil {
				return err
			}
			t.Emit([]byte(fields[0]), visit{second, fields[2], fields[3]})
			return nil
		},
		Reduce: func(t *mr.Task[visit], user []byte, values *mr.Values[visit]) error {
			visits := slices.Collect(values.All())
			sort.Slice(visits, func(i, j int) bool { return visits[i].Time < visits[j].Time })
			sessions := 1
			for i := 1; i < len(visits); i++ {
				if visits[i].Time-visits[i-1].Time > 1800 {
					sessions++
				}
			}
			t.Write(user, fmt.Append(nil, sessions))
			return nil
		},
	})
}
