// Package chaos runs jobs on Docker while it kills their containers, kills
// mrctl and damages stored files. For a long run:
//
//	go test ./test/chaos -v -timeout 0 -rounds 200
package chaos

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

var (
	rounds    = flag.Int("rounds", 6, "the number of rounds")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first round; each round adds one")
)

const mapTasks, reduceTasks, linesPerFile = 3, 2, 400

// newProject returns a job over lines that all differ, and those lines in order.
func newProject(t *testing.T, random bool) (p *harness.Project, lines []string) {
	p = harness.New(t, map[string]string{"job.yaml": fmt.Sprintf(
		"function: %s\ninput: in\noutput: out\nsplit_size: %d\nreducers: %d\nparallelism: 2\nparams: {random: %t}\n",
		harness.Checkout("test/chaos/testdata/scatter"), linesPerFile*len("w00 0-000\n"), reduceTasks, random)})
	for file := range mapTasks {
		for line := range linesPerFile {
			lines = append(lines, fmt.Sprintf("w%02d %d-%03d", line*7%50, file, line))
		}
		p.Write(fmt.Sprintf("in/%d.txt", file), strings.Join(lines[file*linesPerFile:], "\n")+"\n")
	}
	slices.Sort(lines)
	return p, lines
}

func TestChaos(t *testing.T) {
	testenv.Docker(t)
	p, lines := newProject(t, false)
	p.Succeed("in/0.txt")
	old := harness.Snapshot(t, p.Path("out"))
	p.Succeed()
	calm := harness.Snapshot(t, p.Path("out"))
	if !holdsEachOnce(calm, lines) || maps.Equal(old, calm) {
		t.Fatalf("the calm run's output is wrong: %q", calm)
	}
	landed := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+uint64(*rounds); seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { playRound(t, seed, old, calm, landed) })
	}
	for _, name := range slices.Sorted(maps.Keys(landed)) {
		t.Logf("%5d %s", landed[name], name)
	}
}

// playRound runs a job to its end under faults. Every third has a map that is not deterministic, and every second replaces old.
func playRound(t *testing.T, seed uint64, old, calm harness.Files, landed map[string]int) {
	random := seed%3 == 0
	p, lines := newProject(t, random)
	isWhole := func(files harness.Files) bool { return maps.Equal(files, calm) }
	if random {
		landed["rounds with a random map"]++
		isWhole = func(files harness.Files) bool { return holdsEachOnce(files, lines) }
	}
	if seed%2 == 0 {
		for name, content := range old {
			p.Write("out/"+name, content)
		}
	}
	before := harness.Snapshot(t, p.Path("out"))
	stopWatching := p.Watch("out")
	s := &storm{Project: p, rng: rand.New(rand.NewPCG(seed, 0)), landed: landed, seen: map[string]bool{}}
	outcome := s.weather()
	views := stopWatching()

	if final := views[len(views)-1]; !isWhole(final) {
		t.Errorf("the output is wrong: %q", final)
	}
	for i, view := range views {
		if !isWhole(view) && (i > 0 || !maps.Equal(view, before)) {
			t.Errorf("view %d of the output was partial: %q", i, view)
		}
	}
	if got := outcome.Run.Counters["lines"]; got != int64(len(lines)) {
		t.Errorf("counted %d lines, want %d", got, len(lines))
	}
	entries, err := os.ReadDir(p.Dir)
	if err != nil || slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), ".out") }) {
		t.Errorf("a staged output is left: %v, %v", entries, err)
	}
	p.AwaitNoContainers()
}

// holdsEachOnce reports whether files are a complete output whose values are just lines.
func holdsEachOnce(files harness.Files, lines []string) bool {
	var values []string
	for part := range reduceTasks {
		for line := range strings.Lines(files[fmt.Sprint("mr-out-", part)]) {
			_, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return len(files) == reduceTasks+1 && files["_SUCCESS"] != "" && slices.Equal(values, lines)
}
