package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

func TestBadRecord(t *testing.T) {
	for _, phase := range []string{"map", "reduce"} {
		for kind, c := range map[string]struct {
			outcome       task.Outcome
			reason, stall string
		}{
			"error": {task.Failed, "cannot parse this", "none"},
			"panic": {task.Crashed, "panic: this is too much", "none"},
			"exit":  {task.Crashed, "exited with status 3", "none"},
			"stall": {task.TimedOut, "no progress", "2s"},
		} {
			bad := phase + " " + kind
			t.Run(bad, func(t *testing.T) {
				t.Parallel()
				p := misbehaving(t, "aaaaaaa\na\n"+bad+"\nz\n")
				place, want := fmt.Sprintf("in.txt, line 3: %q", bad), history.Skipped{Source: "in.txt", Line: 3, Record: task.Text(bad)}
				if phase == "reduce" {
					place, want = fmt.Sprintf("key:    %q", bad), history.Skipped{Record: task.Text(bad)}
				}
				flags := []string{"--max-attempts=1", "--split-size=8", "--parallelism=1", "--stall-timeout=" + c.stall}
				attempts := p.Expect(1, []string{place, c.reason}, flags...).Attempts()
				wantOutcomes(t, attempts[len(attempts)-1:], c.outcome)

				p.Expect(0, []string{"1 record set aside"}, append(flags, "--skip-bad-records=1")...)
				wantOutput(t, p, "a\t1\naaaaaaa\t1\nz\t1\n")
				got := p.Skipped("out")
				if want.Reason = got[0].Reason; len(got) != 1 || got[0] != want || !strings.Contains(want.Reason, c.reason) {
					t.Errorf("_SKIPPED lists %+v", got)
				}
			})
		}
	}
}

func TestHundredsOfBadRecordsTakeFewAttempts(t *testing.T) {
	p := misbehaving(t, "")
	var input strings.Builder
	for i := range 200 {
		fmt.Fprintf(&input, "good\nmap error %d\nmap panic %d\nreduce panic %d\n", i, i, i)
	}
	p.Write("in.txt", input.String())
	p.Expect(1, []string{"the 599 that skip_bad_records allows"}, "--skip-bad-records=599", "--no-cache")
	o := p.Succeed("--skip-bad-records=600", "--max-attempts=1", "--no-cache", "--cache")
	wantOutput(t, p, "good\t200\n")
	if n := len(p.Skipped("out")); n != 600 || len(o.Attempts()) != 6 || o.Run.Counters["lines"] != 400 {
		t.Errorf("%d records set aside in %d attempts, with the counters %v", n, len(o.Attempts()), o.Run.Counters)
	}
	if again := p.Expect(0, []string{"600 records set aside"}, "--skip-bad-records=600", "--cache"); again.Ran() != nil || len(p.Skipped("out")) != 600 {
		t.Errorf("a second run ran %q, or lost the list", again.Ran())
	}
	p.Expect(1, []string{"line 2"}, "--cache", "--max-attempts=1")
}

func TestLimitIsForTheWholeJob(t *testing.T) {
	p := misbehaving(t, "map exit 1\nmap error 2\nmap exit 3\n")
	p.Expect(1, []string{"the 2 that skip_bad_records allows"}, "--skip-bad-records=2", "--split-size=1", "--parallelism=3")
	p.Succeed("--skip-bad-records=3", "--max-attempts=1")
	if got := p.Skipped("out"); len(got) != 3 {
		t.Errorf("_SKIPPED lists %+v", got)
	}
}

func TestRecordThatFailsOnceIsKept(t *testing.T) {
	p := misbehaving(t, "map panic 0 once\n")
	p.Succeed("--skip-bad-records=1")
	wantOutput(t, p, "map panic 0 once\t1\n")
}
