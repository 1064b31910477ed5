package faults

import (
	"strconv"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/testenv"
)

func TestOutOfMemoryGetsMore(t *testing.T) {
	testenv.Docker(t)
	p := misbehaving(t, "a\nmap allocate 150\n")
	flags := []string{"--runtime=docker", "--memory=64MiB", "--reducers=0"}
	o := p.Expect(1, []string{"out-of-memory", "line 2", "64 MiB", "raise memory or max_attempts"}, append(flags, "--max-attempts=1")...)
	wantOutcomes(t, o.Attempts(), task.OutOfMemory)

	attempts := p.Succeed(flags...).Attempts()
	wantOutcomes(t, attempts, task.OutOfMemory, task.OutOfMemory, task.Succeeded)
	for i, a := range attempts {
		if a.MemoryLimit != 64<<20<<i {
			t.Errorf("attempt %d had %d bytes", a.Number, a.MemoryLimit)
		}
	}

	attempts = p.Succeed(append(flags, "--max-memory=80MiB", "--skip-bad-records=1", "--no-cache")...).Attempts()
	wantOutput(t, p, "a\t1\n")
	if last := attempts[len(attempts)-1]; last.MemoryLimit != 80<<20 {
		t.Errorf("the last attempt had %d bytes", last.MemoryLimit)
	}
}

func TestKilledChildOfAPipelineThatSucceeds(t *testing.T) {
	p := contained(t, `awk 'BEGIN { for (s = "x"; ; s = s s); }' | cat`)
	o := p.Expect(1, []string{"out-of-memory", "raise memory or max_memory"}, "--memory=48MiB", "--max-memory=48MiB", "--max-attempts=1")
	wantOutcomes(t, o.Attempts(), task.OutOfMemory)
}

func TestOtherKillsGetNoMoreMemory(t *testing.T) {
	t.Parallel()
	for script, c := range map[string]struct {
		outcome task.Outcome
		timeout string
	}{
		"sleep 1000": {task.TimedOut, "500ms"},
		"kill -9 $$": {task.Crashed, "none"},
		"exit 137":   {task.Crashed, "none"},
	} {
		attempts := contained(t, script).Expect(1, []string{string(c.outcome)}, "--memory=64MiB", "--max-attempts=2", "--timeout="+c.timeout).Attempts()
		wantOutcomes(t, attempts, c.outcome, c.outcome)
		if attempts[1].MemoryLimit != 64<<20 {
			t.Errorf("%s: the second attempt had %d bytes", script, attempts[1].MemoryLimit)
		}
	}
}

func TestLimitsTogetherFitTheEngine(t *testing.T) {
	p := contained(t, "cat")
	p.Write("in.txt", "a\nb\n")
	total, err := strconv.Atoi(testenv.DockerOutput(t, "info", "--format", "{{.MemTotal}}"))
	must(t, err)
	attempts := p.Succeed("--split-size=1", "--parallelism=2", "--memory="+strconv.Itoa(total*2/3)).Attempts()
	if attempts[1].Started.Before(attempts[0].Ended) {
		t.Errorf("the attempts overlap: %+v", attempts)
	}
}

func TestOneKeyLargerThanMemory(t *testing.T) {
	p := contained(t, `yes "k$(printf '\t%01000d' 0)" | head -n 256000`)
	o := p.Succeed("--memory=64MiB", "--reducers=1", "--reducer=wc -l")
	wantOutcomes(t, o.Attempts(), task.Succeeded, task.Succeeded)
	wantOutput(t, p, "256000\n")
}
