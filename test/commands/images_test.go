package commands

import (
	"compress/gzip"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

func TestOneLinerNeedsNoJobFileAndNoGo(t *testing.T) {
	image := testenv.BusyboxImage(t)
	p := harness.New(t, map[string]string{"logs/1.log": "GET /a\nPUT /b\n", "logs/old/2.log": "GET /c\n"})
	p.Env = []string{"PATH=" + t.TempDir(), "GOROOT=", "XDG_CACHE_HOME=" + t.TempDir()}
	p.Succeed("--image", image, "--input", "logs/**", "--mapper", "cut -d ' ' -f 1", "--reducer", `uniq -c | awk '{ print $2, $1 }'`, "--output", "out")
	equal(t, "the output", p.Sorted("out"), "GET 2\nPUT 1\n")
}

func TestSideFiles(t *testing.T) {
	p := inImage(t, testenv.BusyboxImage(t), `
files: [scripts/keep.sh, tables]
max_attempts: 1
mapper: keep.sh
reducer: [keep.sh]`, map[string]string{
		"in": "apple\nthe\npear\n", "tables/stop/words": "the\n", "scripts/neighbour": "",
		"scripts/keep.sh": `#!/bin/sh
chmod u+w tables/stop/words
if echo pear >>tables/stop/words || touch tables/new || test -e neighbour; then exit 9; fi
grep -v -f tables/stop/words
`})
	p.Succeed()
	equal(t, "the output", p.Sorted("out"), "apple\t\npear\t\n")
	equal(t, "the side file", p.Read("tables/stop/words"), "the\n")

	p.Write("tables/stop/words", "apple\n")
	p.Succeed()
	equal(t, "the output after an edit", p.Sorted("out"), "pear\t\nthe\t\n")
}

func TestPythonScriptsAgreeWithAPipeline(t *testing.T) {
	text := strings.Repeat("the café by the harbour\n\tZoë  sells 10 or 9 apples\n\n", 500) + "the end"
	p := inImage(t, testenv.PythonImage(t), "mapper: python3 mapper.py\nreducer: python3 reducer.py\nsplit_size: 16KiB\nreducers: 2", map[string]string{"in": text})
	scripts := harness.Checkout("plugins", "python")
	pipeline := exec.Command("sh", "-c", "cat | /usr/bin/python3 mapper.py | LC_ALL=C sort | /usr/bin/python3 reducer.py")
	pipeline.Dir, pipeline.Stdin = scripts, strings.NewReader(text)
	want, err := pipeline.Output()
	if err != nil || !strings.Contains(string(want), "the\t1001\n") {
		t.Fatalf("the pipeline printed %q: %v", want, err)
	}
	files := []string{"--files", scripts + "/mapper.py", "--files", scripts + "/reducer.py"}
	o := p.Succeed(files...)
	equal(t, "the output", p.Sorted("out"), string(want))
	equal(t, "the counter", o.Run.Counters["wordcount.lines"], 1501)

	p.Succeed(append(files, "--mapper", "mapper.py", "--combiner", "reducer.py", "--reducer", "reducer.py")...)
	equal(t, "the output with the scripts named as for Hadoop", p.Sorted("out"), string(want))
}

func TestGoFunctionCallsTheToolsOfItsBaseImage(t *testing.T) {
	base, function := testenv.BusyboxImage(t), harness.Checkout("test", "commands", "testdata", "tool")
	p := harness.New(t, map[string]string{"in/a.txt": "first\n", "in/b.txt": "second\n"})
	check := func(output string, flags ...string) {
		t.Helper()
		p.Succeed(append(flags, "--input", "in", "--input-format", "paths", "--output", output, "--no-cache")...)
		equal(t, "the output", p.Sorted(output), "a.txt.gz\nb.txt.gz\n")
		unpacked, err := gzip.NewReader(strings.NewReader(p.Read(output + "/files/b.txt.gz")))
		if err != nil {
			t.Fatal(err)
		}
		content, _ := io.ReadAll(unpacked)
		equal(t, "the tool's file", string(content), "second\n")
	}
	check("direct", "--function", function, "--image", base)

	built := p.Mrctl("build", function, "--image", base)
	if built.Exit != 0 {
		t.Fatal(built.Stderr)
	}
	p.Env = []string{"PATH=" + t.TempDir()}
	check("built", "--image", strings.TrimSpace(built.Stdout))
}

func TestAnImageAloneMustHoldAFunction(t *testing.T) {
	inImage(t, testenv.BusyboxImage(t), "", map[string]string{"in": "a\n"}).Expect(2, []string{"mrctl build"})
}
