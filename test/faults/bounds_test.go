package faults

import (
	"os"
	"strings"
	"testing"
)

func TestLogIsBounded(t *testing.T) {
	p := scripted(t, "{ echo first words; yes $(printf %0999d 0) | head -n 50000; echo last words; } >&2; exit 9")
	o := p.Expect(1, []string{"| last words"}, "--max-attempts=1")
	log := p.Mrctl("logs").Stdout
	if len(o.Stderr) > 16<<10 || len(log) > 7<<20 {
		t.Errorf("the message has %d bytes, and the log %d", len(o.Stderr), len(log))
	}
	for _, words := range []string{"first words", "bytes left out", "last words"} {
		if !strings.Contains(log, words) {
			t.Errorf("the log lacks %q", words)
		}
	}
}

func TestCountersAreBounded(t *testing.T) {
	counters := misbehaving(t, "map count 50000\n").Succeed().Run.Counters
	var sum int64
	for _, count := range counters {
		sum += count
	}
	if len(counters) > 1001 || sum != 50001 {
		t.Errorf("%d counters add up to %d", len(counters), sum)
	}
}

func TestRecordOverTheLimit(t *testing.T) {
	p := misbehaving(t, "map giant\n")
	if o := p.Expect(1, []string{"limit is 1073741824"}); len(o.Attempts()) != 1 {
		t.Errorf("it was tried %d times", len(o.Attempts()))
	}
	for _, format := range []string{"files", "lines"} {
		p.Write("in.txt", "")
		must(t, os.Truncate(p.Path("in.txt"), 1<<30+100))
		o := p.Mrctl("run", "--json", "--input-format="+format)
		if o.Exit == 0 || len(o.Attempts()) > 1 || !strings.Contains(o.Stderr, "in.txt") || !strings.Contains(o.Stderr, "limit") {
			t.Errorf("%s: exit status %d after %d attempts:\n%s", format, o.Exit, len(o.Attempts()), o.Stderr)
		}
	}
}

func TestControlCharactersDoNotReachTheTerminal(t *testing.T) {
	p := misbehaving(t, "map escape 0\n")
	shown := p.Mrctl("run").Stderr
	p.Write("in.txt", "map escape 1 \x1b[2J\n")
	for _, text := range []string{shown, p.Mrctl("run", "--max-attempts=1").Stderr, p.Mrctl("logs").Stdout} {
		if strings.ContainsAny(text, "\x1b\a\u009b") || !strings.Contains(text, `\x1b[2J`) {
			t.Errorf("mrctl printed %q", text)
		}
	}
	if record := p.Expect(1, nil, "--max-attempts=1").Stdout; strings.ContainsAny(record, "\x1b\a\u009b") {
		t.Errorf("--json printed %q", record)
	}
}
