package history

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

func TestAJournalCutAnywhereIsReadable(t *testing.T) {
	dir := t.TempDir()
	recordMaps(dir, 1)
	path := runFile(dir, must(Load(dir, "")).ID, journalFile)
	journal := must(os.ReadFile(path))
	for size := len(journal) - 1; size >= 0; size-- {
		must(0, os.Truncate(path, int64(size)))
		runs := must(List(dir))
		run, err := Load(dir, "")
		if size <= bytes.IndexByte(journal, '\n') {
			wantError(t, err, "no run is recorded")
		} else if err != nil || run.Status != Interrupted || runs[0].Status != Interrupted {
			t.Fatalf("cut at %d: %+v, %+v, %v", size, run, runs, err)
		}
	}
}

func TestUnreadableJournalsAreNamed(t *testing.T) {
	for journal, words := range map[string]string{
		`{"version":2}` + "\n":          "format 2",
		`{"version":1}` + "\n" + "{x\n": "damaged at byte 14",
	} {
		dir := t.TempDir()
		bad := must(Begin(dir, Run{})).End(Succeeded, "")
		good := must(Begin(dir, Run{})).End(Failed, strings.Repeat("long", 5000))
		must(0, os.WriteFile(runFile(dir, bad.ID, journalFile), []byte(journal), 0o644))
		_, err := Load(dir, bad.ID)
		wantError(t, err, words)
		runs, err := List(dir)
		wantError(t, err, words)
		if len(runs) != 1 || runs[0].Error != good.Error {
			t.Errorf("listed %d runs, want the good one with its error", len(runs))
		}
	}
}

func TestOldRunsGoButLiveOnesStay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		live := must(Begin(dir, Run{}))
		defer live.End(Succeeded, "")
		stranger := filepath.Join(runsDir(dir), "notes")
		must(0, os.Mkdir(stranger, 0o755))
		var last string
		for range keptRuns + 5 {
			time.Sleep(7 * time.Microsecond)
			last = must(Begin(dir, Run{})).End(Succeeded, "").ID
		}
		runs := must(List(dir))
		if len(runs) != keptRuns+1 || runs[0].ID != last || runs[keptRuns].ID != live.ID() || runs[keptRuns].Status != Running {
			t.Errorf("runs: %+v", runs)
		}
		if got := must(Load(dir, last[:20])).ID; got != last {
			t.Errorf("a prefix of %s found %s", last, got)
		}
		_, err := Load(dir, "2")
		wantError(t, err, "give more of the ID")
		_, err = Load(dir, "../x")
		wantError(t, err, "mrctl runs lists them")

		must(0, Clear(dir))
		must(0, Clear(filepath.Join(dir, "missing")))
		must(os.Stat(stranger))
		if runs := must(List(dir)); len(runs) != 1 || runs[0].ID != live.ID() {
			t.Errorf("after Clear: %+v", runs)
		}
	})
}

func TestFind(t *testing.T) {
	run := Run{Tasks: []Task{{Stage: "a", Kind: task.Map, Index: 1}, {Stage: "a", Kind: task.Map}, {Stage: "b", Kind: task.Map}}}
	for name, want := range map[string]string{"b/map-0": "b/map-0", "map-1": "a/map-1"} {
		if got := must(run.Find(name)).Name(); got != want {
			t.Errorf("%s found %s", name, got)
		}
	}
	_, err := run.Find("map-0")
	wantError(t, err, "a/map-0, b/map-0")
	_, err = run.Find("b/map-1")
	wantError(t, err, "a/map-0 to a/map-1, b/map-0")
}
