package data

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/test/harness"
)

// stagesRun names the stages that had a task to run.
func stagesRun(o harness.Outcome) string {
	var names []string
	for _, t := range o.Run.Tasks {
		if !t.Reused {
			names = append(names, t.Stage)
		}
	}
	return strings.Join(slices.Compact(names), " ")
}

func TestEditingAStageRunsOnlyWhatFollowsFromIt(t *testing.T) {
	const job = `
input: in
cache: true
stages:
  - {name: words, mapper: %q, reducer: uniq -c | tr -s ' ' | cut -c 2-}
  - {name: pass, function: PROBE, params: {do: pairs}, reducers: 2, partition: range}
  - {name: last, mapper: %q, reducers: 1}`
	const split = `tr ' ' '\n'`
	p := newProject(t, fmt.Sprintf(job, split, "cat"), map[string]string{"in": "b a b\nc b a\n"})
	planned := p.Succeed("--dry-run")
	equal(t, "the status of a dry run", planned.Run.Status, history.Planned)
	equal(t, "the stages planned", stagesRun(planned), "words pass last")
	if _, err := os.Stat(p.Path("out")); err == nil || len(planned.Attempts()) > 0 {
		t.Error("a dry run did some work")
	}
	equal(t, "the output", output(p), "1 c\n2 a\n3 b\n")
	equal(t, "the stages run with no edit", stagesRun(p.Succeed()), "")

	writeJob(p, fmt.Sprintf(job, split, "tr a-z A-Z"))
	equal(t, "the stages planned after editing the last", stagesRun(p.Succeed("--dry-run")), "last")
	equal(t, "the stages run after editing the last", stagesRun(p.Succeed()), "last")
	equal(t, "the output", p.Sorted("out"), "1 C\n2 A\n3 B\n")

	writeJob(p, fmt.Sprintf(job, "cat | "+split, "tr a-z A-Z"))
	equal(t, "the stages run after an edit with no effect", stagesRun(p.Succeed()), "words")

	p.Write("in", "d\n")
	equal(t, "the output of new input", output(p), "1 D\n")
}

func TestAFailedJobResumesAtTheStageThatFailed(t *testing.T) {
	const job = "input: in\nmax_attempts: 1\nstages: [{name: first, mapper: cat}, {name: second, mapper: %s}]"
	p := newProject(t, fmt.Sprintf(job, "exit 3"), map[string]string{"in": "a\n"})
	p.Expect(1, []string{"second/map-0"})
	writeJob(p, fmt.Sprintf(job, "cat"))
	equal(t, "the stages run", stagesRun(p.Succeed()), "second")
	equal(t, "the output", p.Sorted("out"), "a\n")
}

func TestAnyBytesPassBetweenStages(t *testing.T) {
	odd := []string{"", "\ufeffmark", "\xff\xfe", "a\tb", "a\nb", "a\rb", "a\r\n", "a\x00b", `a\n`, `\`, "\t", strings.Repeat("\n\\", 40)}
	var lines []string
	for _, key := range odd {
		for _, value := range odd {
			lines = append(lines, fmt.Sprintf("%q %q\n", key, value))
		}
	}
	slices.Sort(lines)
	p := newProject(t, `
input: in
function: PROBE
stages:
  - {name: make, params: {do: unquote}, reducers: 3}
  - {name: copy, params: {do: pairs}, reducers: 0, split_size: 700}
  - {name: order, params: {do: pairs}, reducers: 2, partition: range, compress_shuffle: true}
  - {name: show, params: {do: quote}}`, map[string]string{"in": strings.Join(lines, "")})
	equal(t, "the pairs", output(p), strings.Join(lines, ""))

	writeJob(p, "input: in\nstages: [{name: make, function: PROBE, params: {do: unquote}}, {name: command, mapper: cat}]")
	p.Expect(1, []string{"make/mr-out-0", "line break"})
}

func TestAStageIsJoinedWithAFile(t *testing.T) {
	p := newProject(t, `
stages:
  - name: totals
    input: orders
    mapper: cat
    reducer: |
      awk '{ sum[$1] += $2 } END { for (id in sum) print id "\t" sum[id] }'
  - {name: unrelated, input: users, mapper: head -n 1}
  - name: join
    input: {name: users, total: {stage: totals}}
    key_fields: 2
    partition_fields: 1
    reducers: 2
    mapper: awk -v OFS='\t' '{ print $1, ENVIRON["MRCTL_INPUT_NAME"], $2 }'
    reducer: |
      awk '$2 == "name" { name = $3 } $2 == "total" { print name, $3 }'`,
		map[string]string{"orders": "2\t30\n1\t12\n1\t7\n", "users": "1\tHarbour\n2\tOrchard\n3\tQuay\n"})
	p.Succeed()
	equal(t, "the output", p.Sorted("out"), "Harbour 19\nOrchard 30\n")
}

func TestAnEmptyStageFeedsTheNext(t *testing.T) {
	p := newProject(t, "input: in\nstages: [{name: none, mapper: 'true', reducers: 0}, {name: count, mapper: cat, reducer: grep -c . || true}]", map[string]string{"in": "a\n"})
	equal(t, "the output", output(p), "0\n")
}
