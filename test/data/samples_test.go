package data

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

// sample is what a job in configs needs, and what it gives.
type sample struct {
	image func(testing.TB) string
	check func(*testing.T, *harness.Project)
}

var samples = map[string]sample{
	"wordcount": {check: words("the\t10\n", "ferry\t3\n")},
	"python":    {image: testenv.PythonImage, check: words("the\t10\n", "ferry\t3\n")},
	"lab":       {check: words("the 10\n", "ferry 3\n")},
	"indexer":   {check: words("ferry 2 data/text/harbour.txt,data/text/orchard.txt\n", "gulls 1 data/text/harbour.txt\n")},
	"sort":      {check: exactly("apple\t1\napple\t2\ndamson\t13\nfig\t5\npear\t3\nquince\t8\n")},
	"sessions":  {check: exactly(`{"key":"u1","value":2}` + "\n" + `{"key":"u2","value":1}` + "\n")},
	"join":      {check: exactly("key,value\nHarbour Cafe,12\nHarbour Cafe,7\n\"Orchard, Ltd\",30\n")},
	"topk":      {check: exactly("the\t10\nferry\t3\nat\t2\n")},
	"gzip":      {image: func(t testing.TB) string { return testenv.BusyboxImage(t) }, check: checkGzipped},
}

func TestSampleJobs(t *testing.T) {
	testenv.Docker(t)
	jobs, err := filepath.Glob(harness.Checkout("configs", "*.yaml"))
	must(t, err)
	equal(t, "the number of sample jobs", len(jobs), len(samples))
	for _, job := range jobs {
		name := strings.TrimSuffix(filepath.Base(job), ".yaml")
		t.Run(name, func(t *testing.T) {
			s, ok := samples[name]
			if !ok {
				t.Fatal("this sample job has no expected result")
			}
			p, flags := harness.New(t, nil), []string{"--config", job, "--output", "out", "--work-dir", "work"}
			if s.image != nil {
				flags = append(flags, "--image", s.image(t))
			}
			p.Succeed(flags...)
			s.check(t, p)
		})
	}
}

func exactly(want string) func(*testing.T, *harness.Project) {
	return func(t *testing.T, p *harness.Project) { equal(t, "the output", strings.Join(p.Parts("out"), ""), want) }
}

func sampleText(t *testing.T, name string) string {
	content, err := os.ReadFile(harness.Checkout("configs", "data", "text", name))
	must(t, err)
	return string(content)
}

// words demands one line for each word of the sample text, and these among them.
func words(some ...string) func(*testing.T, *harness.Project) {
	return func(t *testing.T, p *harness.Project) {
		want := strings.Fields(sampleText(t, "harbour.txt") + sampleText(t, "orchard.txt"))
		slices.Sort(want)
		var got []string
		lines := slices.Collect(strings.Lines(p.Sorted("out")))
		for _, line := range lines {
			got = append(got, strings.Fields(line)[0])
		}
		equal(t, "the words", strings.Join(got, " "), strings.Join(slices.Compact(want), " "))
		for _, line := range some {
			if !slices.Contains(lines, line) {
				t.Errorf("the output lacks %q: %q", line, lines)
			}
		}
	}
}

func checkGzipped(t *testing.T, p *harness.Project) {
	for _, name := range []string{"harbour.txt", "orchard.txt"} {
		unpacked, err := gzip.NewReader(strings.NewReader(p.Read("out/files/" + name + ".gz")))
		must(t, err)
		content, err := io.ReadAll(unpacked)
		must(t, err)
		equal(t, name, string(content), sampleText(t, name))
	}
}
