package report

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// simulation makes up a run on a number of slots.
type simulation struct {
	run    history.Run
	random *rand.Rand
	free   []time.Time
}

// simulate returns a finished run in which every 97th map fails once, and the third reducer has a hot key.
func simulate(maps, reduces, slots int) *history.Run {
	start := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	s := simulation{random: rand.New(rand.NewPCG(1, 2)), free: slices.Repeat([]time.Time{start.Add(100 * time.Millisecond)}, slots)}
	s.run = history.Run{
		ID: "20260301-120000-0000abcd", Status: history.Succeeded, Started: start, Runtime: "docker",
		JobFile: "/data/job.yaml", Output: "/data/out", Counters: map[string]int64{"lines": 1234567, "empty lines": 89},
	}
	faults := []task.Outcome{task.Failed, task.OutOfMemory, task.Crashed, task.TimedOut, task.Lost}
	for i := range maps {
		t := history.Task{Kind: task.Map, Index: i, Input: fmt.Sprintf("logs/2026/part-%05d.gz", i)}
		if i%97 == 3 {
			s.try(&t, faults[i%len(faults)], time.Second)
		}
		s.finish(t, 64<<20, time.Second)
	}
	s.free = slices.Repeat([]time.Time{s.run.Ended}, slots)
	for i := range reduces {
		size, work := 20<<20+s.random.Int64N(8<<20), time.Second
		if i == 2 {
			size, work = 8*size, 8*work
		}
		s.finish(history.Task{Kind: task.Reduce, Index: i}, size, work)
	}
	return &s.run
}

func (s *simulation) try(t *history.Task, outcome task.Outcome, work time.Duration) {
	slot := slices.Index(s.free, slices.MinFunc(s.free, time.Time.Compare))
	a := history.Attempt{
		Number: len(t.Attempts) + 1, Worker: fmt.Sprintf("%064x", s.random.Uint64()), Outcome: outcome, Started: s.free[slot],
		MemoryLimit: 512 << 20, PeakMemory: 50<<20 + s.random.Int64N(250<<20),
	}
	a.Working = a.Started.Add(time.Duration(120+s.random.IntN(60)) * time.Millisecond)
	a.Ended = a.Working.Add(work + time.Duration(s.random.IntN(600))*time.Millisecond)
	if a.Failed() {
		a.Error = "the function gave up on line 17"
	}
	s.free[slot], t.Attempts = a.Ended, append(t.Attempts, a)
	s.run.Ended = slices.MaxFunc(s.free, time.Time.Compare)
}

func (s *simulation) finish(t history.Task, size int64, work time.Duration) {
	s.try(&t, task.Succeeded, work)
	t.Stats = &task.Stats{RecordsIn: size / 100, RecordsOut: size / 300, BytesIn: size, BytesOut: size / 3}
	if t.Kind == task.Reduce {
		t.Stats.HotKeys = []task.KeyCount{{Key: task.Text(fmt.Sprint("user-", t.Index)), Count: size - 19<<20}}
	}
	s.run.Tasks = append(s.run.Tasks, t)
}

// failedRun records a run in which every text that a function or a file name can set holds the given one.
func failedRun(t *testing.T, text string) (localDir string, run *history.Run) {
	t.Helper()
	localDir, run = t.TempDir(), simulate(6, 3, 2)
	stage := "stage" + strings.ToValidUTF8(text, "")
	recorder, err := history.Begin(localDir, history.Run{})
	if err != nil {
		t.Fatal(err)
	}
	recorder.Log(stage, task.Reduce, 2, 1, []byte("log"+text+"\n"))
	run.ID = recorder.End(history.Failed, "").ID
	run.Status, run.Error, run.JobFile, run.Output = history.Failed, "run error"+text, "job"+text, "output"+text
	run.Counters["counter"+text] = 1
	for i := range run.Tasks {
		run.Tasks[i].Stage, run.Tasks[i].Input = stage, "input"+text
	}
	run.Tasks[0].Skipped = []history.Skipped{{Source: task.Text("source" + text), Line: 7, Record: task.Text("record" + text), Reason: "reason" + text}}
	run.Tasks[6].Stats.HotKeys[0].Key = task.Text("key" + text)
	last := &run.Tasks[8]
	last.Stats, last.Attempts[0].Outcome, last.Attempts[0].Error = nil, task.Crashed, "attempt error"+text
	return localDir, run
}

func render(t *testing.T, localDir string, run *history.Run) string {
	t.Helper()
	var page bytes.Buffer
	if err := Write(&page, localDir, run); err != nil {
		t.Fatal(err)
	}
	return page.String()
}
