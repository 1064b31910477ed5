// Command misbehave counts lines. A line such as "map panic 7" or "reduce exit"
// is also an order: a phase, and what to do there.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/mrctl/mrctl/plugins/mr"
)

type task = mr.Task[int]

func init() {
	switch os.Getenv("START") {
	case "print":
		fmt.Println("1|2|3|hello from init")
	case "panic":
		panic("init went wrong")
	}
}

func main() {
	if os.Getenv("START") == "return" {
		return
	}
	mr.Serve(mr.Job[int]{
		Map: func(t *task, line []byte) error {
			t.Emit(line, 1)
			t.Count("lines", 1)
			return obey(t, "map", line)
		},
		Reduce: func(t *task, key []byte, values *mr.Values[int]) error {
			sum := 0
			for n := range values.All() {
				sum += n
			}
			t.Emit(key, sum)
			return obey(t, "reduce", key)
		},
	})
}

var hoard [][]byte

func obey(t *task, phase string, line []byte) error {
	words := append(strings.Fields(string(line)), "", "", "")
	if words[0] != phase {
		return nil
	}
	n, _ := strconv.Atoi(words[2])
	attempt, _ := strconv.Atoi(os.Getenv("MRCTL_ATTEMPT"))
	if words[3] == "once" && attempt > 1 {
		return nil
	}
	switch words[1] {
	case "error":
		fmt.Fprintln(os.Stderr, "last words")
		return errors.New("cannot parse this")
	case "panic":
		panic("this is too much")
	case "exit":
		os.Exit(3)
	case "stall":
		time.Sleep(time.Hour)
	case "busy":
		if attempt <= n {
			return mr.RetryAfter(100*time.Millisecond, errors.New("HTTP 429"))
		}
	case "allocate":
		for range n {
			hoard = append(hoard, bytes.Repeat([]byte{1}, 1<<20))
		}
	case "count":
		for i := range n {
			t.Count(strconv.Itoa(i), 1)
		}
	case "odd":
		for _, key := range []string{"a\tb", "a\nb", "a\rb", "a\x00b", "", "a\nb"} {
			t.Emit([]byte(key), 1)
		}
	case "names":
		t.Emit([]byte(os.Getenv("MY_VAR")+os.Getenv("my_var")+t.Param("a.B")+strconv.Itoa(len(t.Param("large")))), 1)
	case "giant":
		t.Emit(make([]byte, 1<<30+1), 1)
	case "escape":
		const clear = "\x1b[2J\a\u009b"
		fmt.Println(clear)
		t.Count(clear, 1)
		if n > 0 {
			return errors.New(clear)
		}
	}
	return nil
}
