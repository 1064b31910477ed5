// Sessions counts each user's visits in a log whose lines start with a user, a
// tab and a Unix time. A pause of over half an hour starts a new visit.
package main

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/mrctl/mrctl/plugins/mr"
)

const longestPause = 1800

// times is reused from one user to the next.
var times []int64

var job = mr.Job[int64]{
	Map: func(t *mr.Task[int64], line []byte) error {
		if len(line) == 0 {
			return nil
		}
		user, rest, _ := bytes.Cut(line, []byte("\t"))
		field, _, _ := bytes.Cut(rest, []byte("\t"))
		time, err := strconv.Atoi(string(field))
		t.Emit(user, int64(time))
		return err
	},
	Reduce: func(t *mr.Task[int64], user []byte, values *mr.Values[int64]) error {
		times = times[:0]
		for time := range values.All() {
			times = append(times, time)
		}
		slices.Sort(times)
		sessions := int64(1)
		for i := 1; i < len(times); i++ {
			if times[i]-times[i-1] > longestPause {
				sessions++
			}
		}
		t.Emit(user, sessions)
		return nil
	},
}

func main() { mr.Serve(job) }
