package history

import (
	"bytes"
	"context"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

func collect(logs map[string]string) func(LogEntry) error {
	return func(e LogEntry) error {
		logs[e.Task] += string(e.Text)
		return nil
	}
}

func TestNoFileForNoOutput(t *testing.T) {
	dir := t.TempDir()
	r := must(Begin(dir, Run{}))
	r.Log("", task.Map, 0, 1, nil)
	_, err := os.Stat(runFile(dir, r.End(Succeeded, "").ID, logsFile))
	wantError(t, err, "no such file")
}

func TestFollowEndsWithTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, logs := t.TempDir(), map[string]string{}
		r := must(Begin(dir, Run{}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantError(t, Follow(ctx, dir, r.ID(), collect(logs)), "deadline")
		go func() {
			r.Log("", task.Map, 0, 1, []byte("one\xff%"))
			time.Sleep(time.Second)
			r.Log("", task.Map, 0, 1, []byte("two"))
			r.End(Succeeded, "")
		}()
		must(0, Follow(t.Context(), dir, r.ID(), collect(logs)))
		if logs["map-0"] != "one\xff%two" {
			t.Errorf("%q", logs)
		}
	})
}

func TestFullLogsStillKeepTheEndOfAFailure(t *testing.T) {
	dir, logs := t.TempDir(), map[string]string{}
	r := must(Begin(dir, Run{}))
	for i, outcome := range []task.Outcome{task.Succeeded, task.Crashed} {
		r.Attempt("", task.Map, i, Attempt{Number: 1})
		r.Log("", task.Map, i, 1, bytes.Repeat([]byte("x"), logBudget+1))
		r.Log("", task.Map, i, 1, []byte("last words"))
		r.Attempt("", task.Map, i, Attempt{Number: 1, Outcome: outcome})
	}
	must(0, ReadLogs(dir, r.End(Failed, "").ID, collect(logs)))
	if kept := logs["map-1"]; len(logs) != 1 || len(kept) > 2*logTail || !strings.HasSuffix(kept, "xlast words") {
		t.Errorf("kept %d logs, and %d bytes of the failure's", len(logs), len(kept))
	}
	if !must(Load(dir, "")).LogsCut {
		t.Error("the run does not say that its logs were cut")
	}
}
