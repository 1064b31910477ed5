package mrtest_test

import (
	"fmt"

	"github.com/mrctl/mrctl/plugins/mr"
	"github.com/mrctl/mrctl/plugins/mrtest"
)

// In a test, Run takes the place of Try, and ends the test if the job fails.
func ExampleTry() {
	bytesPerFile := mr.Job[int]{
		Map: func(t *mr.Task[int], line []byte) error {
			t.Count("lines", 1)
			t.Emit([]byte(t.Source()), len(line))
			return nil
		},
		Combine: func(a, b int) int { return a + b },
	}

	result, err := mrtest.Try(bytesPerFile, mrtest.File("a.txt", "one\ntwo\n"), mrtest.File("b.txt", "three\n"))
	fmt.Println(result.Map(), result.Counters, err)
	// Output: map[a.txt:6 b.txt:5] map[lines:3] <nil>
}
