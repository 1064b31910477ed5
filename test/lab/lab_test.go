// Package lab holds the seven tests of the MIT 6.824 MapReduce lab, on Docker,
// and checks by the engine's own account that each attempt has one container.
// If MRCTL_TEST_BOOKS names the folder of the course's eight books, the results
// on those are compared with the course's.
package lab

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

const (
	mapTasks, reduceTasks = 8, 10

	wordCount = "plugins/lab/wc.go"
	indexer   = "test/lab/testdata/indexer.go"
	antics    = "test/lab/testdata/antics.go"
)

// texts stands in for the books.
var texts = func() map[string]string {
	rng := rand.New(rand.NewPCG(6, 824))
	ranks := rand.NewZipf(rng, 1.1, 2, 5000)
	letters, gaps := []rune("etaoinTAéßЖ語"), []string{" ", " ", " ", ", ", "\r\n", "\n\n", "'", " 42 ", "—"}
	texts := map[string]string{}
	for book := range mapTasks {
		var text strings.Builder
		for range 2000 + rng.IntN(8000) {
			for rank := int(ranks.Uint64()) + 1; rank > 0; rank /= len(letters) {
				text.WriteRune(letters[rank%len(letters)])
			}
			text.WriteString(gaps[rng.IntN(len(gaps))])
		}
		texts[fmt.Sprintf("pg-%d.txt", book)] = text.String()
	}
	return texts
}()

// newLab returns a project with the lab's job over books, which it names without a folder.
func newLab(t *testing.T, function string, books map[string]string) *harness.Project {
	testenv.Docker(t)
	t.Parallel()
	p := harness.New(t, books)
	p.Write("job.yaml", fmt.Sprintf("function: %s\ninput: pg-*.txt\noutput: out\nsplit_size: 1\nreducers: %d\n", harness.Checkout(function), reduceTasks))
	return p
}

// sequential lists each word with what value makes of the names of the files it is in, one for each time.
func sequential(value func(files []string) string) string {
	places := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		for _, word := range strings.FieldsFunc(texts[name], func(r rune) bool { return !unicode.IsLetter(r) }) {
			places[word] = append(places[word], name)
		}
	}
	var lines []string
	for word, files := range places {
		lines = append(lines, word+" "+value(files)+"\n")
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func sequentialCount() string {
	return sequential(func(files []string) string { return fmt.Sprint(len(files)) })
}

func sequentialAntics() string {
	names, seen, sizes := slices.Sorted(maps.Keys(texts)), "", ""
	for _, name := range names {
		seen, sizes = seen+name+" seen\n", sizes+fmt.Sprint(" ", len(texts[name]))
	}
	return "names " + strings.Join(names, " ") + "\n" + seen + "sizes" + sizes + "\n"
}

// expect runs the job, and checks its shape and its output.
func expect(p *harness.Project, want string, flags ...string) harness.Outcome {
	p.T.Helper()
	o := p.Succeed(flags...)
	if o.Run.Runtime != "docker" || len(o.Run.Tasks) != mapTasks+reduceTasks || len(p.Parts("out")) != reduceTasks {
		p.T.Errorf("%d tasks ran on %s, and gave %d parts", len(o.Run.Tasks), o.Run.Runtime, len(p.Parts("out")))
	}
	if got := p.Sorted("out"); got != want {
		p.T.Errorf("the output is\n%.500s\nwant\n%.500s", got, want)
	}
	return o
}

func TestCrash(t *testing.T) {
	o := expect(newLab(t, antics, texts), sequentialAntics(), "--env", "ANTIC=crash", "--max-attempts", "100", "--parallelism", "10")
	if !slices.ContainsFunc(o.Attempts(), func(a history.Attempt) bool { return a.Outcome == task.Crashed }) {
		t.Error("no attempt crashed")
	}
}

// With a slot for every map, the quick ones leave room for backups of the slow.
func TestJobCount(t *testing.T) {
	o := expect(newLab(t, antics, texts), sequentialAntics(), "--env", "ANTIC=slow-maps", "--parallelism", "8")
	for _, one := range o.Run.Tasks {
		if one.Kind == task.Map && len(one.Attempts) != 1 {
			t.Errorf("%s has the attempts %+v", one.Name(), one.Attempts)
		}
	}
}

func TestWordCountAndEarlyExit(t *testing.T) {
	p := newLab(t, wordCount, texts)
	stop := p.Watch("out")
	expect(p, sequentialCount())
	atExit := harness.Snapshot(t, p.Path("out"))
	if left := p.OwnContainers(); left != nil {
		t.Errorf("these could still change the output: %v", left)
	}
	if views := stop(); len(views) != 2 || views[0] != nil || !maps.Equal(views[1], atExit) {
		t.Errorf("the output had %d states, want none and then the final one", len(views))
	}
}

func TestIndexer(t *testing.T) {
	expect(newLab(t, indexer, texts), sequential(func(files []string) string {
		files = slices.Compact(files)
		return fmt.Sprint(len(files), " ", strings.Join(files, ","))
	}))
}

func TestMapAndReduceParallelism(t *testing.T) {
	o := expect(newLab(t, antics, texts), sequentialAntics(), "--env", "ANTIC=dawdle", "--parallelism", "2")
	for _, kind := range []task.Kind{task.Map, task.Reduce} {
		var attempts []history.Attempt
		for _, one := range o.Run.Tasks {
			if one.Kind == kind {
				attempts = append(attempts, one.Attempts...)
			}
		}
		var mostWorking, mostStarted int
		for _, a := range attempts {
			var working, started int
			for _, b := range attempts {
				if !b.Started.After(a.Started) && b.Ended.After(a.Started) {
					started++
				}
				if !b.Working.IsZero() && !b.Working.After(a.Working) && b.Ended.After(a.Working) {
					working++
				}
			}
			mostWorking, mostStarted = max(mostWorking, working), max(mostStarted, started)
		}
		if mostWorking != 2 || mostStarted != 2 {
			t.Errorf("%s: at most %d attempts had started and %d were working at once, want 2", kind, mostStarted, mostWorking)
		}
	}
}

func TestBooks(t *testing.T) {
	folder := os.Getenv("MRCTL_TEST_BOOKS")
	if folder == "" {
		t.Skip("optional: MRCTL_TEST_BOOKS does not name the folder of the course's books")
	}
	t.Parallel()
	books := harness.Snapshot(t, folder)
	const (
		counts = "08d25f8329d8b7054a8330033736775249ffd98ca861f12e24e0cda079322c19"
		index  = "cfb90d39e9c75809a08b22498ed4e5d4af12a8fb5b5a149e6d1ef0160aba6c51"
	)
	for _, c := range []struct {
		function, hash string
		flags          []string
	}{
		{wordCount, counts, nil},
		{indexer, index, nil},
		{"plugins/indexer", index, []string{"--output-separator", " ", "--split-size", "auto", "--reducers", "auto"}},
	} {
		t.Run(filepath.Base(c.function), func(t *testing.T) {
			p := newLab(t, c.function, books)
			p.Succeed(append(c.flags, "--config", "job.yaml")...)
			if got := fmt.Sprintf("%x", sha256.Sum256([]byte(p.Sorted("out")))); got != c.hash {
				t.Errorf("the sorted output's hash is %s, want %s", got, c.hash)
			}
		})
	}
}
