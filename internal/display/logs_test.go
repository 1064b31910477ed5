package display

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

func TestLogs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		r, err := history.Begin(dir, history.Run{})
		if err != nil {
			t.Fatal(err)
		}
		r.Task(history.Task{Kind: task.Reduce, Reused: true})
		logs := func(name string, attempt int, follow bool) string {
			var out strings.Builder
			if err := Logs(t.Context(), &out, dir, "", name, attempt, follow); err != nil {
				out.WriteString("error: " + err.Error())
			}
			return strings.ReplaceAll(out.String(), r.ID(), "ID")
		}
		go func() {
			for _, e := range []struct {
				index int
				text  string
			}{{0, "one\ncaf\xc3"}, {1, "\x1b[2J\n"}, {0, "\xa9\nend"}} {
				time.Sleep(time.Second)
				r.Attempt("", task.Map, e.index, history.Attempt{Number: 1})
				r.Log("", task.Map, e.index, 1, []byte(e.text))
			}
			r.End(history.Succeeded, "")
		}()
		awaited := make(chan string)
		go func() { awaited <- logs("map-1", 1, true) }()
		const first, other = "==> map-0, attempt 1 <==\n", "\n==> map-1, attempt 1 <==\n\\x1b[2J\n"
		wantEqual(t, logs("", 0, true), first+"one\n"+other+"\n"+first+"café\nend\n")
		wantEqual(t, <-awaited, "\\x1b[2J\n")
		wantEqual(t, logs("", 0, false), first+"one\ncafé\nend\n"+other)
		wantEqual(t, logs("map-0", 0, true), first+"one\ncafé\nend\n")
		wantEqual(t, logs("map-0", 1, false), "one\ncafé\nend\n")
		wantEqual(t, logs("map-0", 2, false), "error: map-0 has no attempt 2 in run ID; it has 1 attempt")
		wantEqual(t, logs("reduce-0", 0, false), "reduce-0 was reused, so it has no output in run ID.\n")
		wantEqual(t, logs("map-7", 0, false), `error: run ID has no task "map-7"; it has map-0 to map-1, reduce-0`)
	})
}
