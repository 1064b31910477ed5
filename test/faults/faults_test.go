// Package faults tests, through the real mrctl, how a job fails, what it then
// says, and which faults it gets past.
package faults

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

// misbehaving returns a job whose Go function obeys the lines of its input.
func misbehaving(t *testing.T, input string) *harness.Project {
	t.Helper()
	return harness.New(t, map[string]string{
		"in.txt":   input,
		"job.yaml": "function: " + harness.Checkout("test/faults/testdata/misbehave") + "\ninput: in.txt\noutput: out\nruntime: process\n",
	})
}

// scripted returns a map-only job of one task that runs a shell script.
func scripted(t *testing.T, script string) *harness.Project {
	t.Helper()
	return harness.New(t, map[string]string{
		"in.txt":   "a\n",
		"job.yaml": "input: in.txt\noutput: out\nreducers: 0\nruntime: process\nmapper: |\n  " + script + "\n",
	})
}

// contained is scripted in a container.
func contained(t *testing.T, script string) *harness.Project {
	t.Helper()
	p := scripted(t, script)
	p.Env = []string{"MRCTL_RUNTIME=docker", "MRCTL_IMAGE=" + testenv.BusyboxImage(t)}
	return p
}

func wantOutcomes(t *testing.T, attempts []history.Attempt, want ...task.Outcome) {
	t.Helper()
	if !slices.EqualFunc(attempts, want, func(a history.Attempt, outcome task.Outcome) bool { return a.Outcome == outcome }) {
		t.Fatalf("the attempts are %+v, want %q", attempts, want)
	}
}

func wantOutput(t *testing.T, p *harness.Project, want string) {
	t.Helper()
	if got := p.Sorted("out"); got != want {
		t.Fatalf("the output is %.200q, want %.200q", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFailedJobSaysWhy(t *testing.T) {
	p := misbehaving(t, "fine\nmap error\n")
	o := p.Expect(1, []string{"map-0 failed on attempt 4", "input:  in.txt", "cannot parse this", "| last words", "skip_bad_records", "mrctl debug"})
	wantOutcomes(t, o.Attempts(), task.Failed, task.Failed, task.Failed, task.Failed)
	if o.Run.Status != history.Failed || !strings.Contains(o.Run.Error, "cannot parse this") || len(o.Run.Counters) > 0 {
		t.Errorf("--json printed %s", o.Stdout)
	}
	if _, err := os.Stat(p.Path("out")); err == nil {
		t.Error("there is an output")
	}
}

func TestJobThatCannotStart(t *testing.T) {
	p := scripted(t, "cat")
	p.Write("broken/main.go", "package main\n\nfunc main() { nonsense() }\n")
	p.Env = []string{"MRCTL_CONFIG=job.yaml", "DOCKER_HOST=unix://" + p.Path("absent")}
	for flag, words := range map[string][]string{
		"--input=missing.txt": {"missing.txt"},
		"--input=*.gz":        {"*.gz", "no file"},
		"--function=broken":   {"main.go:3", "undefined: nonsense"},
		"--runtime=docker":    {"--runtime process"},
		"--files=missing.txt": {"missing.txt"},
		"--memory=1000TiB":    {"memory", "only"},
		"--no-such-flag":      {"no-such-flag"},
	} {
		if o := p.Expect(2, words, flag); o.Run.Status != history.Failed || o.Run.Error == "" || len(o.Attempts()) > 0 {
			t.Errorf("%s: --json printed %s", flag, o.Stdout)
		}
	}
}

func TestFunctionThatMisbehavesAtItsStart(t *testing.T) {
	p := misbehaving(t, "a\n")
	p.Succeed("--env=START=print")
	wantOutput(t, p, "a\t1\n")
	if logs := p.Mrctl("logs"); !strings.Contains(logs.Stdout, "hello from init") {
		t.Errorf("the log is %q", logs.Stdout+logs.Stderr)
	}
	p.Expect(1, []string{"crashed", "panic: init went wrong", "main.go:"}, "--env=START=panic", "--max-attempts=1")
	p.Expect(1, []string{"exited with status 0", "mr.Serve"}, "--env=START=return", "--max-attempts=1")
}

func TestAttemptThatDiesCountsForNothing(t *testing.T) {
	p := misbehaving(t, "a\nmap exit 0 once\nreduce exit 0 once\n")
	o := p.Succeed()
	wantOutcomes(t, o.Attempts(), task.Crashed, task.Succeeded, task.Crashed, task.Succeeded)
	wantOutput(t, p, "a\t1\nmap exit 0 once\t1\nreduce exit 0 once\t1\n")
	if o.Run.Counters["lines"] != 3 {
		t.Errorf("the counters are %v", o.Run.Counters)
	}
}

func TestRetryAfter(t *testing.T) {
	p := misbehaving(t, "map busy 3\n")
	attempts := p.Succeed("--max-attempts=1", "--skip-bad-records=1").Run.Tasks[0].Attempts
	wantOutcomes(t, attempts, task.Lost, task.Lost, task.Lost, task.Succeeded)
	wantOutput(t, p, "map busy 3\t1\n")
	if pause := attempts[1].Started.Sub(attempts[0].Ended); pause.Milliseconds() < 100 {
		t.Errorf("it paused for %v", pause)
	}
}

func TestStragglerGetsABackup(t *testing.T) {
	t.Parallel()
	p := misbehaving(t, "a\nb\nmap stall 0 once\n")
	attempts := p.Succeed("--speculate", "--split-size=1", "--parallelism=2").Run.Tasks[2].Attempts
	wantOutcomes(t, attempts, task.Superseded, task.Succeeded)
	wantOutput(t, p, "a\t1\nb\t1\nmap stall 0 once\t1\n")
	if !attempts[1].Backup {
		t.Error("the second attempt is no backup")
	}
}

func TestTheRecordHidesEnvFlags(t *testing.T) {
	o := scripted(t, "exit 3").Expect(1, []string{"--env KEY=hunter2"}, "--env=KEY=hunter2", "--max-attempts=1")
	if strings.Contains(o.Stdout, "hunter2") || !strings.Contains(o.Run.Error, "--env KEY=...") {
		t.Errorf("the record is %s", o.Stdout)
	}
}
