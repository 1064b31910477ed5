package mr_test

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/mrctl/mrctl/plugins/mr"
	"github.com/mrctl/mrctl/plugins/mrtest"
)

// A word count. A real function's main passes the job to mr.Serve.
func Example() {
	job := mr.Job[int64]{
		Map: func(t *mr.Task[int64], line []byte) error {
			for word := range mr.Fields(line) {
				t.Emit(word, 1)
			}
			return nil
		},
		Combine: func(a, b int64) int64 { return a + b },
	}

	result, err := mrtest.Try(job, mrtest.Text("to be or not to be"))
	fmt.Println(result.Pairs, err)
	// Output: [{be 2} {not 1} {or 1} {to 2}] <nil>
}

// A secondary sort gives Reduce each player's scores from the highest down.
func ExampleOrderInt() {
	job := mr.Job[int64]{
		Map: func(t *mr.Task[int64], _ []byte) error {
			score, err := strconv.ParseInt(string(t.Field("score")), 10, 64)
			t.Emit(t.Field("player"), score)
			return err
		},
		Order: func(dst []byte, score int64) []byte { return mr.OrderInt(dst, ^score) },
		Reduce: func(t *mr.Task[int64], player []byte, scores *mr.Values[int64]) error {
			t.Write(player, fmt.Append(nil, slices.Collect(scores.All())))
			return nil
		},
	}

	result, err := mrtest.Try(job, mrtest.Format("csv"), mrtest.Text("player,score\np1,9\np2,4\np1,-3\np1,10\n"))
	fmt.Println(result.Pairs, err)
	// Output: [{p1 [10 9 -3]} {p2 [4]}] <nil>
}
