package report

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from %.300q", want, got)
		}
	}
}

func TestSucceededRun(t *testing.T) {
	page := render(t, "", simulate(12, 6, 4))
	wantText(t, page, "default-src &#39;none&#39;", "8,053,056", "reduce-2 worked alone", "user-2", "of 512 MiB", "1,234,567", "another succeeded")
	if link := regexp.MustCompile(`(?i)\b(src|href)=|url\(|@import|https?:`).FindString(page); link != "" {
		t.Errorf("the page refers to something outside it with %q", link)
	}
}

func TestRunsThatDidNotFinish(t *testing.T) {
	for status, state := range map[history.Status]string{history.Running: "running", history.Interrupted: "unfinished"} {
		run := simulate(2, 0, 2)
		run.Status, run.Tasks[1].Stats = status, nil
		run.Tasks[1].Attempts = []history.Attempt{{Number: 1, Started: run.Started}}
		if status == history.Running {
			run.Ended = time.Time{}
		}
		wantText(t, render(t, t.TempDir(), run), "map-1, attempt 1: "+state, "(run unfinished)")
	}
}

func TestRunsWithNoAttempts(t *testing.T) {
	now := time.Now()
	run := &history.Run{Status: history.Failed, Error: "no engine", Started: now, Ended: now}
	wantText(t, render(t, "", run), "no engine", "No attempt was started.")
	run.Tasks = []history.Task{{Kind: task.Reduce, Reused: true, Stats: &task.Stats{}}}
	wantText(t, render(t, "", run), "every task was reused")
}

func TestControlCharactersAreShown(t *testing.T) {
	localDir, run := failedRun(t, "\x1b\u202e\xff")
	page := render(t, localDir, run)
	wantText(t, page, `log\x1b\u202e\xff`, `key\x1b\u202e\xff`)
	if strings.Contains(page, "\x1b") || strings.Contains(page, "\u202e") {
		t.Error("a control character is on the page")
	}
}

func TestSizeIsBoundedAndNoFailureIsHidden(t *testing.T) {
	page := render(t, "", simulate(99_000, 1000, 8))
	if len(page) > 5<<20 {
		t.Errorf("100,000 tasks take %d bytes", len(page))
	}
	if got, want := strings.Count(page, ` loud"`), 99_000/97+1; got != want {
		t.Errorf("%d failures are drawn, want %d", got, want)
	}
}

func TestLanesNeverOverlap(t *testing.T) {
	run := simulate(500, 20, 7)
	lanes := pack(attemptsOf(run, run.Ended))
	if len(lanes) != 7 {
		t.Errorf("%d lanes for 7 slots", len(lanes))
	}
	for _, lane := range lanes {
		for i := 1; i < len(lane); i++ {
			if lane[i].Started.Before(lane[i-1].Ended) {
				t.Fatalf("%s overlaps %s", lane[i].Task.Name(), lane[i-1].Task.Name())
			}
		}
	}
}

func TestALongLogKeepsBothEnds(t *testing.T) {
	var whole, kept string
	for i := range 100 {
		piece := strings.Repeat(fmt.Sprintln(i), 200)
		whole, kept = whole+piece, shorten(kept+piece)
	}
	if kept != whole[:maxText/2]+gap+whole[len(whole)-maxText/2:] {
		t.Errorf("kept %d bytes that are not the two ends", len(kept))
	}
}
