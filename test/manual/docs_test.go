package manual

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

var (
	fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	// named matches a block that is a whole file.
	named = regexp.MustCompile(`^(?:#|//) ([\w/]+\.(?:yaml|go))\n`)
	link  = regexp.MustCompile(`\]\(([^)#:]+)(?:#[^)]*)?\)`)
)

// page is the scripts and the whole files that a page shows.
type page struct {
	text    string
	scripts []string
	files   map[string]string
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	text, err := os.ReadFile(harness.Checkout(name))
	if err != nil {
		t.Fatal(err)
	}
	p := page{text: string(text), files: map[string]string{}}
	for _, block := range fenced.FindAllStringSubmatch(p.text, -1) {
		if file := named.FindStringSubmatch(block[2]); file != nil {
			p.files[file[1]] = block[2]
		} else if block[1] == "sh" {
			p.scripts = append(p.scripts, block[2])
		}
	}
	return p
}

func TestEveryPageIsRunAndItsLinksLeadSomewhere(t *testing.T) {
	// test/cloud runs the page about Kubernetes.
	run := []string{"README.md", "docs/functions.md", "docs/commands.md", "docs/benchmarks.md", "docs/kubernetes.md"}
	docs, _ := filepath.Glob(harness.Checkout("docs", "*.md"))
	names := []string{"README.md", "CONTRIBUTING.md", "CHANGELOG.md"}
	for _, path := range docs {
		names = append(names, "docs/"+filepath.Base(path))
	}
	for _, name := range names {
		p := readPage(t, name)
		if len(p.scripts)+len(p.files) > 0 && !slices.Contains(run, name) {
			t.Errorf("no test runs the commands and files of %s", name)
		}
		for _, target := range link.FindAllStringSubmatch(p.text, -1) {
			if _, err := os.Stat(harness.Checkout(filepath.Dir(name), target[1])); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestReadmeCommands(t *testing.T) {
	scripts, checkout, bin := readPage(t, "README.md").scripts, clone(t), t.TempDir()
	// The second is the test command, which is what runs this.
	if len(scripts) != 4 || !strings.HasPrefix(scripts[1], "go run gotest.tools/gotestsum") {
		t.Fatalf("the README's commands have changed: %q", scripts)
	}
	const counts = "cat configs/out/wordcount/mr-out-0"
	noEngine := "DOCKER_HOST=unix://" + filepath.Join(t.TempDir(), "none.sock")
	wantText(t, shell(t, checkout, scripts[0]+counts, noEngine), "runtime: process", "ferry\t3\n")
	wantText(t, shell(t, checkout, scripts[2]+scripts[3]+"test -s mrctl-report.html", "GOBIN="+bin, firstOnPath(bin)), "Job succeeded", "map-0 succeeded")

	testenv.Docker(t)
	wantText(t, shell(t, checkout, scripts[0]+counts), "runtime: docker", "ferry\t3\n")
}

func TestReadmeJob(t *testing.T) {
	testenv.Docker(t)
	var log bytes.Buffer
	zipped := gzip.NewWriter(&log)
	if _, err := zipped.Write([]byte("b a b\n")); err != nil || zipped.Close() != nil {
		t.Fatal("compressing failed")
	}
	p := harness.New(t, readPage(t, "README.md").files)
	p.Write("logs/1.gz", log.String())
	p.Succeed()
	if got := p.Sorted("out"); got != "a\t1\nb\t2\n" {
		t.Errorf("got %q", got)
	}
}

func TestFunctionsPage(t *testing.T) {
	files := readPage(t, "docs/functions.md").files
	p := harness.New(t, nil)
	if o := p.Mrctl("init", "."); o.Exit != 0 {
		t.Fatal(o.Stderr)
	}
	for name, content := range files {
		p.Write(name, content)
	}
	wantText(t, shell(t, p.Dir, "go test -v ./average"), "PASS: TestAverage")

	testenv.Docker(t)
	p.Write("readings.csv", "City;Degrees\r\nOslo;1\r\nRome;20\r\nOslo;4\r\n")
	p.Succeed()
	if got := p.Sorted("out"); got != "Oslo\t2.5\nRome\t20.0\n" {
		t.Errorf("got %q", got)
	}
}

func TestCommandsPage(t *testing.T) {
	script := strings.Join(readPage(t, "docs/commands.md").scripts, "")
	script = strings.ReplaceAll(script, "--image busybox", "--image "+testenv.BusyboxImage(t))
	wantText(t, shell(t, clone(t), script+"cat out/mr-out-0", firstOnPath(harness.Bin(t))), "3 ferry")
}

// The whole benchmark takes half an hour, so this runs one small row of it.
func TestBenchmarksPage(t *testing.T) {
	testenv.BusyboxImage(t)
	for _, script := range readPage(t, "docs/benchmarks.md").scripts {
		oneRow := strings.TrimSpace(script) + ` -run '^small/wordcount$' -rounds 1 -dir "$DIR"`
		wantText(t, shell(t, harness.Checkout(), oneRow, "DIR="+t.TempDir()), "wordcount: the SDK")
	}
}
