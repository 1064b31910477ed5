package faults

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestKeysWithControlCharacters(t *testing.T) {
	p := misbehaving(t, "map odd\n")
	p.Expect(1, []string{`"a\nb"`, "jsonl", "csv"})
	p.Succeed("--output-format=jsonl")
	wantOutput(t, p, `{"key":"","value":1}
{"key":"a\nb","value":2}
{"key":"a\rb","value":1}
{"key":"a\tb","value":1}
{"key":"a\u0000b","value":1}
{"key":"map odd","value":1}
`)
	p.Succeed("--output-format=csv")
	if got := p.Read("out/mr-out-0"); !strings.Contains(got, "\"a\nb\",2") || !strings.Contains(got, "\"a\rb\",1") || !strings.Contains(got, "a\x00b,1") {
		t.Errorf("the CSV is %q", got)
	}
}

func TestSettingsArriveExactly(t *testing.T) {
	p := misbehaving(t, "map names\n")
	p.Write("job.yaml", p.Read("job.yaml")+"env: {MY_VAR: a, my_var: b}\nparams: {a.B: c, large: "+strings.Repeat("x", 5<<20)+"}\n")
	p.Succeed()
	wantOutput(t, p, "abc5242880\t1\nmap names\t1\n")
}

func TestTaskWithFiftyThousandPaths(t *testing.T) {
	p := misbehaving(t, "")
	must(t, os.Mkdir(p.Path("many"), 0o777))
	for i := range 50_000 {
		must(t, os.WriteFile(p.Path(fmt.Sprintf("many/%d", i)), nil, 0o666))
	}
	o := p.Succeed("--input=many", "--input-format=paths", "--split-size=1GiB", "--reducers=0")
	if len(o.Attempts()) != 1 || o.Run.Counters["lines"] != 50_000 {
		t.Errorf("%d attempts counted %v", len(o.Attempts()), o.Run.Counters)
	}
}

func TestValuesKeepInputOrderWhicheverMapEndsFirst(t *testing.T) {
	const input = "k\t3\nk\t1\nk\t2\n"
	p := contained(t, "[ $MRCTL_TASK != map-0 ] || sleep 0.3; cat")
	p.Write("in.txt", input)
	for _, runtime := range []string{"docker", "process"} {
		for _, parallelism := range []string{"1", "8"} {
			p.Succeed("--runtime="+runtime, "--parallelism="+parallelism, "--split-size=1", "--reducers=1", "--no-cache")
			if got := p.Read("out/mr-out-0"); got != input {
				t.Errorf("%s at parallelism %s wrote %q", runtime, parallelism, got)
			}
		}
	}
}
