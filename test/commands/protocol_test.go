package commands

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

func TestProtocol(t *testing.T) {
	// show prints its input with | for a line feed, > for a tab and < for a carriage return.
	const show = `tr '\n\t\r' '|><'`
	for _, c := range []struct{ name, job, in, want string }{
		{"a mapper reads each line and a line feed", "reducers: 0\nmapper: " + show, "\xef\xbb\xbfa\nb\r\nc\rd", "a|b|c|d|\n"},
		{"a printed line ends at LF, CRLF or CR", "mapper: printf 'd\\nc\\r\\nb\\ra'\nreducer: " + show, "x\n", "a>|b>|c>|d>|\n"},
		{"the key ends at the first tab", "mapper: cat\nreducer: " + show, "k\tz\t1\nk\ta\t2\n", "k>z>1|k>a>2|\n"},
		{"the key ends at the Nth tab", "key_fields: 2\nmapper: cat\nreducer: " + show, "k\tz\t1\nk\ta\t2\nk\ta\t1\nk\tb\n", "k>a>2|k>a>1|k>b>|k>z>1|\n"},
		{"a reducer always reads a tab", "mapper: cat\nreducer: " + show, "a\n\n", ">|a>|\n"},
		{"keys are in byte order", "mapper: cat", "é\nb\nB\n10\n9\n\xff\na b\na\n", "10\n9\nB\na\na b\nb\né\n\xff\n"},
		{"with no reducer records pass through sorted", "mapper: cat", "b\t2\na\t9\nb\t1\n", "a\t9\nb\t2\nb\t1\n"},
		{"with no mapper lines pass through", "reducer: " + show, "b\t2\na\n", "a>|b>2|\n"},
		{"a reducer's lines are written as printed", "mapper: cat\nreducer: printf 'a\\nb\\t\\n\\nc'", "x\n", "a\nb\t\n\nc\n"},
		{"a mapper's final lines are written as printed", "reducers: 0\nmapper: cat", "b\t\na\n\n", "b\t\na\n\n"},
		{"a mapper may stop reading", "mapper: head -n 1", strings.Repeat("line\n", 150_000), "line\n"},
		{"a reducer may stop reading", "mapper: cat\nreducer: head -n 1", strings.Repeat("k\tv\n", 150_000), "k\tv\n"},
		{"a list is run with no shell", `mapper: [printf, '%s\n', '$HOME; *']`, "x\n", "$HOME; *\n"},
		{"a CSV row is a line of JSON", "input_format: csv\nmapper: cat", "name,n\n\"Lee,\nA\",1\n", `{"name":"Lee,\nA","n":"1"}` + "\n"},
		{"a whole file comes as it is", "input_format: files\nmapper: " + show, "a\r\nb", "a<|b\n"},
		{"params and env are variables", "params: {my.limit: 7}\nenv: {Mode: fast}\nmapper: echo $my_limit $Mode", "x\n", "7 fast\n"},
		{"ok_exit_codes accepts no match", "mapper: grep zzz\nok_exit_codes: [1]", "a\n", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := inProcesses(t, c.job, map[string]string{"in": c.in})
			p.Succeed()
			equal(t, "the output", strings.Join(p.Parts("out"), ""), c.want)
		})
	}
}

func TestFailuresAreExplained(t *testing.T) {
	for _, c := range []struct {
		name, job string
		outcome   task.Outcome
		words     []string
	}{
		{"an exit status", "mapper: echo no such column >&2; exit 3", task.Failed, []string{"mapper ended with exit status 3", "no such column"}},
		{"no match", "mapper: grep zzz", task.Failed, []string{"exit status 1", "ok_exit_codes: [1]"}},
		{"a reducer", "mapper: cat\nreducer: printf 'bad sum' >&2; exit 4", task.Failed, []string{"reducer ended with exit status 4: bad sum"}},
		{"a combiner", "mapper: cat\ncombiner: echo bad part >&2; exit 5", task.Failed, []string{"combiner ended with exit status 5: bad part"}},
		{"a signal", "mapper: kill -SEGV $$", task.Crashed, []string{"signal 11"}},
		{"a missing program", "mapper: no-such-program", task.Failed, []string{"exit status 127", "`files`"}},
		{"a missing program in a list", "mapper: [no-such-program]", task.Failed, []string{"no-such-program", "`files`"}},
		{"a script with Windows line ends", "files: crlf.sh\nmapper: ./crlf.sh", task.Failed, []string{"CRLF"}},
		{"such a script in a list", "files: crlf.sh\nmapper: [./crlf.sh]", task.Failed, []string{"CRLF"}},
		{"silence", "mapper: sleep 600\nstall_timeout: 1s", task.TimedOut, []string{"stall_timeout"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			// The input is larger than a pipe, so feeding it fails too.
			p := inProcesses(t, c.job, map[string]string{"in": strings.Repeat("a\n", 400_000), "crlf.sh": "#!/bin/sh\r\ncat\r\n"})
			o := p.Expect(1, c.words, "--max-attempts", "1")
			if !slices.Contains(outcomes(o), c.outcome) || strings.Contains(o.Stderr, "broken pipe") {
				t.Errorf("the outcomes are %v, want %s and no broken pipe:\n%s", outcomes(o), c.outcome, o.Stderr)
			}
		})
	}
}

func TestMapOnlyWritesAPartForEachMap(t *testing.T) {
	p := inProcesses(t, "mapper: cat\nreducers: 0\nsplit_size: 4", map[string]string{"in/1": "z\ny\n", "in/2": "b\na\n"})
	p.Succeed()
	equal(t, "the parts", strings.Join(p.Parts("out"), "|"), "z\ny\n|b\na\n")
}

func TestLongLinesStayWhole(t *testing.T) {
	text := strings.Repeat("a", 65_535) + "\n" + strings.Repeat("b", 65_536) + "\n" + strings.Repeat("c", 5<<20) + "\nend\n"
	p := inProcesses(t, "mapper: cat\nreducer: cut -f 1\nsplit_size: 1GiB", map[string]string{"in": text})
	p.Succeed()
	equal(t, "the output", strings.Join(p.Parts("out"), ""), text)

	p.Succeed("--mapper", "cat >&2")
	if log := p.Mrctl("logs", "map-0").Stdout; !strings.Contains(log, text) {
		t.Errorf("the log has %d bytes, and not the %d that were printed", len(log), len(text))
	}
	p.Expect(1, []string{"exit status 3", ": end"}, "--mapper", "cat >&2; exit 3", "--max-attempts", "1")
}

func TestReports(t *testing.T) {
	p := inProcesses(t, `
mapper: |
  cat
  printf 'reporter:counter:rows,seen,2\nreporter:counter:rows,seen,-1\r\nreporter:status:half way\n' >&2
  printf 'reporter:counter:broken\na warning\nreporter:counter:rows,last one,5' >&2
  test "$MRCTL_ATTEMPT" -gt 1
reducer: echo reporter:counter:rows,seen,10 >&2`, map[string]string{"in": "a\n"})
	o := p.Succeed()
	equal(t, "the counters", fmt.Sprint(o.Run.Counters), "map[rows.last one:5 rows.seen:11]")
	log := p.Mrctl("logs", "map-0").Stdout
	for _, line := range []string{"half way", "reporter:counter:broken", "a warning"} {
		if !strings.Contains(log, line) {
			t.Errorf("the log lacks %q:\n%s", line, log)
		}
	}
}

func TestStderrIsProgress(t *testing.T) {
	p := inProcesses(t, `
stall_timeout: 3s
max_attempts: 1
mapper: for i in $(seq 20); do echo reporter:status:working >&2; sleep 0.2; done; cat`, map[string]string{"in": "a\n"})
	p.Succeed()
	equal(t, "the output", p.Sorted("out"), "a\n")
}

func TestVariables(t *testing.T) {
	const common = "$mapreduce_task_ismap $mapreduce_task_partition $mapreduce_job_reduces $mapreduce_job_id $mapreduce_task_attempt_id $MRCTL_TASK $MRCTL_ATTEMPT"
	p := inProcesses(t, fmt.Sprintf(`
reducers: 2
split_size: 1MiB
mapper: echo $mapreduce_map_input_file $map_input_file $(cat) %s
reducer: cut -f 1; echo "[$map_input_file]" %[1]s`, common), map[string]string{"in/a": "one\n", "in/b": "two\n"})
	o := p.Succeed()
	equal(t, "the output", strings.ReplaceAll(p.Sorted("out"), o.Run.ID, "RUN"), `[] false 0 2 job_RUN attempt_RUN_r_000000_0 reduce-0 1
[] false 1 2 job_RUN attempt_RUN_r_000001_0 reduce-1 1
in/a in/a one true 0 2 job_RUN attempt_RUN_m_000000_0 map-0 1
in/b in/b two true 0 2 job_RUN attempt_RUN_m_000000_0 map-0 1
`)
}

func TestCombiner(t *testing.T) {
	// It fails on input that is not sorted.
	const sum = `LC_ALL=C awk -F '\t' 'NR > 1 && $1 < k { exit 9 } NR > 1 && $1 != k { print k "\t" n; n = 0 } { k = $1; n += $2 } END { if (NR) print k "\t" n }'`
	p := inProcesses(t, fmt.Sprintf("mapper: cat\ncombiner: |\n  echo reporter:counter:combiner,runs,1 >&2; %s\nreducer: |\n  %[1]s\nmemory: 32MiB\nsplit_size: 1GiB", sum),
		map[string]string{"in": strings.Repeat("b\t1\na\t2\nc\t3\n", 200_000)})
	o := p.Succeed()
	equal(t, "the output", p.Sorted("out"), "a\t400000\nb\t200000\nc\t600000\n")
	if runs, shuffled := o.Run.Counters["combiner.runs"], o.Run.Tasks[0].Stats.RecordsOut; runs < 2 || shuffled > 3*runs {
		t.Errorf("the combiner ran %d times and left %d records, want several runs that leave 3 each", runs, shuffled)
	}
}

func TestSecondarySort(t *testing.T) {
	const users, visits = 30, 20
	var in strings.Builder
	for i := range users * visits {
		fmt.Fprintf(&in, "u%d\t%02d\tpage\n", i%users, i/users*7%visits)
	}
	for _, partition := range []string{"hash", "range"} {
		p := inProcesses(t, `
key_fields: 2
partition_fields: 1
reducers: 3
split_size: 2000
mapper: cat
reducer: |
  awk -F '\t' '$1 != user { printf "%s%s", (NR > 1 ? "\n" : ""), $1; user = $1 } { printf " %s", $2 }'`, map[string]string{"in": in.String()})
		p.Succeed("--partition", partition)
		lines := slices.Collect(strings.Lines(p.Sorted("out")))
		equal(t, "the number of users", len(lines), users)
		for _, line := range lines {
			if times := strings.Fields(line)[1:]; len(times) != visits || !slices.IsSorted(times) {
				t.Errorf("%s: a user's visits are not together and in order: %s", partition, line)
			}
		}
		if slices.Contains(p.Parts("out"), "") {
			t.Errorf("%s: a reducer got no user", partition)
		}
	}
}

func TestExit75UsesUpNoAttemptAndBlamesNoFile(t *testing.T) {
	for _, format := range []string{"lines", "files"} {
		p := inProcesses(t, "max_attempts: 1\nskip_bad_records: 5\nmapper: cat; test $MRCTL_ATTEMPT -gt 1 || exit 75", map[string]string{"in": "a\n"})
		o := p.Succeed("--input-format", format)
		equal(t, "the outcomes", fmt.Sprint(outcomes(o)), "[lost succeeded succeeded]")
		equal(t, "the output", p.Sorted("out"), "a\n")
	}
}

func TestBadRowsCostFewAttempts(t *testing.T) {
	rows := "k,v\n" + strings.Repeat("a,1\nb,2,3\n", 10)
	p := inProcesses(t, "input_format: csv\nmapper: cat\nreducers: 0\nsplit_size: 1MiB", map[string]string{"in/1.csv": rows, "in/2.csv": rows})
	p.Expect(1, []string{"in/1.csv", "skip_bad_records"}, "--skip-bad-records", "19")
	o := p.Succeed("--skip-bad-records", "20")
	equal(t, "the output", p.Sorted("out"), strings.Repeat(`{"k":"a","v":"1"}`+"\n", 20))
	equal(t, "the rows set aside", len(p.Skipped("out")), 20)
	equal(t, "the attempts", len(o.Attempts()), 3)
}
