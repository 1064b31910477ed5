package reuse

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/test/harness"
	"github.com/zeebo/xxh3"
)

func TestReplacedResultsAreDropped(t *testing.T) {
	p := cachedProject(t)
	for round := range 3 {
		p.Write("in/b", fmt.Sprintf("b%d\nb9\n", round))
		p.Succeed(fmt.Sprintf("--env=ROUND=%d", round/2))
		if maps, reduces, records := stored(p, "maps/*"), stored(p, "reduces/*"), stored(p, "records/*"); len(maps) != 3 || len(reduces) != 2 || len(records) != 5 {
			t.Fatalf("stored: %q, %q and %q", maps, reduces, records)
		}
	}
}

func TestResultsOverCacheSizeAreNotKept(t *testing.T) {
	p := newProject(t, "cat", "cache: true\ncache_size: 10\n")
	p.Expect(0, []string{"cache_size"})
	if left := stored(p, "*s/*"); left != nil {
		t.Errorf("still stored: %q", left)
	}
	wantOutput(t, p, sorted)
	wantPlan(t, p, "were not kept")
}

func TestLeastRecentJobIsEvicted(t *testing.T) {
	p := newProject(t, "seq 10000", "cache: true\n")
	var size int64
	for _, task := range p.Succeed("--output=first").Run.Tasks {
		size += task.Stats.BytesOut
	}
	limit := fmt.Sprintf("--cache-size=%d", size*5/2)
	for _, output := range []string{"second", "first", "third"} {
		p.Succeed("--output="+output, limit)
	}
	wantPlan(t, p, "0 of 5", "--output=first")
	wantPlan(t, p, "0 of 5", "--output=third")
	wantPlan(t, p, "5 of 5", "--output=second")
	if p.Sorted("second") != p.Sorted("first") {
		t.Error("eviction changed an output")
	}
}

func TestClean(t *testing.T) {
	p := cachedProject(t)
	p.Write(".mrctl/results/notes/mine", "mine")
	if o := p.Mrctl("clean", "--keep-images"); o.Exit != 0 || !strings.Contains(o.Stderr, "of 1 job") {
		t.Fatal(o.Stderr)
	}
	if left := stored(p, "*"); left != nil || !exists(p, ".mrctl/results/notes/mine") {
		t.Errorf("it left %q, or removed a file of the user's", left)
	}
	wantOutput(t, p, sorted)
	wantRan(t, p.Succeed(), allTasks...)
}

func TestKeepIntermediate(t *testing.T) {
	p := newProject(t, "cat", "")
	o := p.Succeed("--keep-intermediate")
	for x := range 3 {
		for y := range 2 {
			files := stored(p, fmt.Sprintf("maps/*/mr-%d-%d", x, y))
			if len(files) != 1 || !strings.Contains(o.Stderr, filepath.Dir(filepath.Dir(files[0]))) {
				t.Errorf("mr-%d-%d is at %q:\n%s", x, y, files, o.Stderr)
			}
		}
	}
}

func TestStateOfAnotherVersion(t *testing.T) {
	p := cachedProject(t)
	const body = `{"version":99}` + "\n"
	must(t, os.WriteFile(stored(p, "state")[0], fmt.Appendf(nil, "%016x %s", xxh3.HashStringSeed(body, xxh3.HashString("state")), body), 0o666))
	p.Expect(2, []string{"version 99", "mrctl clean"})
	wantOutput(t, p, sorted)
	p.Mrctl("clean", "--keep-images")
	wantRan(t, p.Succeed(), allTasks...)
}

func TestDamagedStateIsAMiss(t *testing.T) {
	p := cachedProject(t)
	must(t, os.WriteFile(stored(p, "state")[0], []byte("garbage"), 0o666))
	wantRan(t, p.Succeed(), allTasks...)
}

func TestSecondRunLeavesTheFirstAlone(t *testing.T) {
	p := newProject(t, "if [ $map_input_file = in/c ]; then "+harness.HoldScript+"; fi; cat", "")
	first := p.Start("run")
	hold := p.AwaitHold()
	p.Expect(2, []string{"work folder", "another"})
	p.Succeed("--output=other", "--mapper=cat", "--cache-size=1")
	p.Succeed("--work-dir=elsewhere", "--mapper=tr a-z A-Z", "--reducers=3")
	p.Mrctl("clean", "--keep-images")
	hold.Release()
	if o := first.Finish(); o.Exit != 0 {
		t.Fatal(o.Stderr)
	}
	wantOutput(t, p, sorted)
}

func TestRunsRacingForOneOutput(t *testing.T) {
	p := newProject(t, "cat", "")
	for range 3 {
		var runs []*harness.Process
		for i := range 4 {
			runs = append(runs, p.Start("run", fmt.Sprintf("--work-dir=work%d", i), fmt.Sprintf("--mapper=sed s/^/%d/", i), fmt.Sprintf("--reducers=%d", i+1)))
		}
		for _, run := range runs {
			if o := run.Finish(); o.Exit != 0 {
				t.Error(o.Stderr)
			}
		}
		winner := fmt.Sprint(len(p.Parts("out")) - 1)
		wantOutput(t, p, winner+strings.Replace(sorted, "\n", "\n"+winner, 5))
	}
}

func TestAnUnfinishedJobIsNotEvicted(t *testing.T) {
	p := newProject(t, "grep -v bad", "cache: true\nmax_attempts: 1\n")
	p.Succeed()
	p.Write("in/d", "bad\n")
	p.Expect(1, nil)
	p.Succeed("--output=other", "--mapper=cat", "--cache-size=1")
	p.Write("in/d", "d1\n")
	if !p.Succeed().Run.Tasks[0].Reused {
		t.Error("the unfinished job lost its results")
	}
}
