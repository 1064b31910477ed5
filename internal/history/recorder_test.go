package history

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want one with %q", err, words)
	}
}

func TestWhatIsRecordedIsLoaded(t *testing.T) {
	dir, whole := t.TempDir(), time.Unix(1700000000, 0)
	r := must(Begin(dir, Run{JobFile: "job.yaml", Runtime: "docker", Output: "out", Started: whole}))
	r.Task(Task{Stage: "s", Kind: task.Map, Why: "new"})
	r.Attempt("s", task.Map, 0, Attempt{Number: 2, Started: whole})
	r.Attempt("s", task.Map, 0, Attempt{Number: 1, Started: whole})
	r.Attempt("s", task.Map, 0, Attempt{Number: 2, Started: whole, Ended: whole, Outcome: task.Succeeded})
	r.Task(Task{Stage: "s", Kind: task.Map, Stats: &task.Stats{HotKeys: []task.KeyCount{{Key: "\xff%\n"}}}})
	r.Task(Task{Stage: "s", Kind: task.Reduce, Reused: true})
	r.Counters(map[string]int64{"old": 1})
	r.Counters(map[string]int64{"n": 3})
	ended := r.End(Failed, "broke")
	r.Task(Task{Kind: task.Map, Index: 9})

	if diff := cmp.Diff(ended, must(Load(dir, ""))); diff != "" {
		t.Error(diff)
	}
	if a := ended.Tasks[0].Attempts; len(ended.Tasks) != 2 || len(a) != 2 || a[0].Number != 1 || a[1].Outcome != task.Succeeded {
		t.Errorf("tasks: %+v", ended.Tasks)
	}
	text := string(must(json.Marshal(ended)))
	if !strings.Contains(text, `"counters":{"n":3}`) || regexp.MustCompile(`null|T\d\d:\d\d:\d\d[^.]`).MatchString(text) {
		t.Errorf("wrong counters, a null, or a time with no fraction: %s", text)
	}
	if !regexp.MustCompile(`^[0-9][-0-9a-z]{22}[0-9a-z]$`).MatchString(r.ID()) {
		t.Errorf("ID %q", r.ID())
	}
}

func TestInMemory(t *testing.T) {
	t.Chdir(t.TempDir())
	r := must(Begin("", Run{}))
	r.Counters(nil)
	r.Log("", task.Map, 0, 1, []byte("x"))
	if text := string(must(json.Marshal(r.End(Planned, "")))); !strings.Contains(text, `"counters":{},"tasks":[]`) {
		t.Error(text)
	}
	if left := must(os.ReadDir(".")); len(left) > 0 || r.Err() != nil {
		t.Errorf("wrote %v, with error %v", left, r.Err())
	}
}

func TestCountersReachALiveJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		r := must(Begin(dir, Run{}))
		defer r.End(Succeeded, "")
		r.Counters(map[string]int64{"n": 3})
		time.Sleep(2 * counterDelay)
		if run := must(Load(dir, "")); run.Counters["n"] != 3 {
			t.Errorf("counters: %v", run.Counters)
		}
	})
}

func TestKilledRunIsInterrupted(t *testing.T) {
	if dir := os.Getenv("HISTORY_TEST_DIR"); dir != "" {
		r := must(Begin(dir, Run{}))
		r.Attempt("", task.Map, 3, Attempt{Number: 1, Started: time.Now()})
		fmt.Println("ready")
		must(io.ReadAll(os.Stdin))
		r.End(Succeeded, "")
		return
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "HISTORY_TEST_DIR="+dir)
	defer must(child.StdinPipe()).Close()
	stdout := bufio.NewReader(must(child.StdoutPipe()))
	must(0, child.Start())
	must(stdout.ReadString('\n'))
	if run := must(Load(dir, "")); run.Status != Running {
		t.Errorf("before the kill, the run is %s", run.Status)
	}
	must(0, child.Process.Kill())
	wantError(t, child.Wait(), "killed")
	run := must(Load(dir, ""))
	if run.Status != Interrupted || run.Ended.IsZero() || len(must(run.Find("map-3")).Attempts) != 1 {
		t.Errorf("after the kill: %+v", run)
	}
}

func TestWriteErrorsCostOnlyTheFile(t *testing.T) {
	r := must(Begin(t.TempDir(), Run{}))
	r.journal.file.Close()
	r.Task(Task{Kind: task.Map})
	if run := r.End(Succeeded, ""); len(run.Tasks) != 1 || run.Status != Succeeded || r.Err() == nil {
		t.Errorf("run %+v, error %v", run, r.Err())
	}
}

// recordMaps records maps from several goroutines, as a coordinator would.
func recordMaps(dir string, n int) {
	r := must(Begin(dir, Run{}))
	var group sync.WaitGroup
	for first := range 4 {
		group.Go(func() {
			for i := first; i < n; i += 4 {
				now := time.Now()
				r.Task(Task{Kind: task.Map, Index: i, Input: "logs/a.gz"})
				r.Attempt("", task.Map, i, Attempt{Number: 1, Started: now})
				r.Attempt("", task.Map, i, Attempt{Number: 1, Started: now, Working: now, Ended: now, Outcome: task.Succeeded})
				r.Task(Task{Kind: task.Map, Index: i, Input: "logs/a.gz", Stats: &task.Stats{RecordsIn: 2}})
				r.Counters(map[string]int64{"n": int64(i)})
			}
		})
	}
	group.Wait()
	r.End(Succeeded, "")
}

func TestConcurrentUse(t *testing.T) {
	dir := t.TempDir()
	recordMaps(dir, 1000)
	if got := must(Load(dir, "")).Totals(); got.Done != 1000 || got.Attempts != 1000 || got.RecordsIn != 2000 {
		t.Errorf("%+v", got)
	}
}

func Benchmark100000Tasks(b *testing.B) {
	dir := b.TempDir()
	recordMaps(dir, 100_000)
	for name, step := range map[string]func(){
		"record": func() { recordMaps(dir, 100_000) },
		"load":   func() { must(Load(dir, "")) },
		"list":   func() { must(List(dir)) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
		})
	}
}
