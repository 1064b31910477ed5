// Package reuse tests, through the real mrctl, what a run takes from earlier
// ones and what it must not.
package reuse

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/test/harness"
)

// sorted is the output of newProject's job. Each of its files fills one map.
const sorted = "a1\na2\nb1\nb2\nc1\nc2\n"

var allTasks = []string{"map-0", "map-1", "map-2", "reduce-0", "reduce-1"}

func newProject(t *testing.T, mapper, settings string) *harness.Project {
	t.Helper()
	p := harness.New(t, map[string]string{
		"in/a": "a1\na2\n", "in/b": "b1\nb2\n", "in/c": "c1\nc2\n",
		"job.yaml": "input: in\noutput: out\nruntime: process\nreducers: 2\nsplit_size: 6\nparallelism: 1\nmapper: |\n  " + mapper + "\n" + settings,
	})
	// A flag that names a mapper would otherwise stand for the whole job.
	p.Env = []string{"MRCTL_CONFIG=job.yaml"}
	return p
}

// cachedProject has had one run, and may reuse its results.
func cachedProject(t *testing.T) *harness.Project {
	t.Helper()
	p := newProject(t, "cat", "cache: true\n")
	wantRan(t, p.Succeed(), allTasks...)
	return p
}

func wantRan(t *testing.T, o harness.Outcome, tasks ...string) {
	t.Helper()
	if !slices.Equal(o.Ran(), tasks) {
		t.Fatalf("ran %q, want %q\n%s", o.Ran(), tasks, o.Stderr)
	}
}

func wantOutput(t *testing.T, p *harness.Project, want string) {
	t.Helper()
	if got := p.Sorted("out"); got != want {
		t.Fatalf("the output is %q, want %q", got, want)
	}
}

func wantPlan(t *testing.T, p *harness.Project, words string, flags ...string) {
	t.Helper()
	o := p.Mrctl(append([]string{"run", "--dry-run"}, flags...)...)
	if o.Exit != 0 || !strings.Contains(o.Stdout, words) {
		t.Fatalf("the dry run does not say %q:\n%s%s", words, o.Stdout, o.Stderr)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stored lists the work folder's files that match a pattern under a stage's folder.
func stored(p *harness.Project, pattern string) []string {
	paths, _ := filepath.Glob(p.Path(".mrctl/results/*/stage-/" + pattern))
	return paths
}

func exists(p *harness.Project, name string) bool {
	_, err := os.Lstat(p.Path(name))
	return err == nil
}

func TestResumeAfterKill(t *testing.T) {
	p := newProject(t, "if [ $map_input_file = in/c ] && [ -z $QUICK ]; then "+harness.HoldScript+"; fi; cat", "secrets: [QUICK]\n")
	p.Env = []string{"QUICK="}
	run := p.Start("run")
	p.AwaitHold()
	must(t, run.Process.Kill())
	run.Finish()
	if exists(p, "out") {
		t.Fatal("a killed run left an output")
	}
	p.Env = []string{"QUICK=yes"}
	wantPlan(t, p, "the last run did not finish it")
	wantRan(t, p.Succeed(), "map-2", "reduce-0", "reduce-1")
	wantOutput(t, p, sorted)
}

func TestUnchangedJobRunsNothing(t *testing.T) {
	p := cachedProject(t)
	wantPlan(t, p, "0 of 5 tasks would run, 5 would be reused")
	o := p.Expect(0, []string{"0 run, 5 reused (--no-cache runs all again)"})
	if len(o.Attempts()) > 0 {
		t.Errorf("it made attempts: %+v", o.Attempts())
	}
	must(t, os.RemoveAll(p.Path("out")))
	wantRan(t, p.Succeed())
	wantOutput(t, p, sorted)
	wantPlan(t, p, "--no-cache", "--no-cache")
	wantRan(t, p.Succeed("--no-cache"), allTasks...)
}

func TestOnlyTouchedTasksRun(t *testing.T) {
	p := cachedProject(t)
	before := p.Parts("out")
	p.Write("in/aa", "a1\n")
	wantPlan(t, p, "in/aa is new")
	wantOutput(t, p, sorted)
	o := p.Succeed()
	touched := "reduce-0"
	if p.Parts("out")[0] == before[0] {
		touched = "reduce-1"
	}
	wantRan(t, o, "map-1", touched)
	wantOutput(t, p, "a1\n"+sorted)

	// The same bytes in a new file give the reducers the same input.
	p.Write("in/b", "b1\nb2\n")
	wantPlan(t, p, "in/b changed")
	wantRan(t, p.Succeed(), "map-2")

	must(t, os.Remove(p.Path("in/aa")))
	wantRan(t, p.Succeed(), touched)
	wantOutput(t, p, sorted)
}

func TestDryRunChangesNothing(t *testing.T) {
	p := newProject(t, "cat", "")
	wantPlan(t, p, "no earlier run is stored")
	if exists(p, "out") || exists(p, ".mrctl") {
		t.Error("the dry run wrote files")
	}
}

func TestRaisingLimitsKeepsWork(t *testing.T) {
	p := cachedProject(t)
	wantRan(t, p.Succeed("--memory=1GiB", "--max-memory=2GiB", "--timeout=1h", "--stall-timeout=1h", "--cpus=1",
		"--max-attempts=9", "--skip-bad-records=3", "--parallelism=4", "--split-size=3"))
}

func TestFailedRunKeepsWork(t *testing.T) {
	p := newProject(t, "[ $map_input_file$MRCTL_ATTEMPT != in/c1 ] && cat", "")
	p.Expect(1, nil, "--max-attempts=1")
	wantRan(t, p.Succeed("--max-attempts=2"), "map-2", "reduce-0", "reduce-1")
	wantOutput(t, p, sorted)
}

func TestUnsealedJobReusesOnlyIfTold(t *testing.T) {
	p := newProject(t, "cat", "")
	p.Succeed()
	if left := stored(p, "maps/*"); left != nil {
		t.Errorf("results are kept that no run may use: %q", left)
	}
	wantPlan(t, p, "not sealed")
	wantRan(t, p.Succeed(), allTasks...)
	p.Succeed("--cache")
	wantRan(t, p.Succeed("--cache"))
	wantRan(t, p.Succeed(), allTasks...)
}

func TestMapsNeverShareAnIndex(t *testing.T) {
	p := newProject(t, `echo $MRCTL_TASK | tee $MRCTL_OUTPUT_DIR/$MRCTL_TASK >&2; cat`, "cache: true\n")
	p.Succeed("--reducers=0")
	p.Write("in/0", "01\n02\n")
	wantRan(t, p.Succeed("--reducers=0"), "map-0")
	if !exists(p, "out/files/map-4") || p.Read("out/mr-out-0") != "01\n02\n" {
		t.Errorf("the output is %q", harness.Snapshot(t, p.Path("out")))
	}
	if o := p.Mrctl("debug", "map-0", "--reducers=0"); !strings.Contains(o.Stderr, "map-4\n") {
		t.Errorf("debug gave the map another index:\n%s", o.Stderr)
	}
	p.Write("in/1", "11\n12\n")
	wantRan(t, p.Succeed("--reducers=0"), "map-1")
}
