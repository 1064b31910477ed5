// Package cloud tests whole jobs on Kubernetes and with data in S3. All but the
// simulation need the test cluster: run them under test/cluster/run.
package cloud

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/storage"
	"github.com/mrctl/mrctl/test/cluster"
	"github.com/mrctl/mrctl/test/harness"
)

// bucket is a test's own folder in S3, reached with no proxy.
type bucket struct {
	t    *testing.T
	s3   *storage.S3
	root string
}

func newBucket(t *testing.T, files harness.Files) *bucket {
	t.Helper()
	b := &bucket{t: t, root: cluster.Prefix(t)}
	var err error
	b.s3, err = storage.NewS3()
	check(t, err)
	for name, content := range files {
		b.put(name, content)
	}
	return b
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *bucket) at(name string) string { return storage.Join(b.root, name) }

func (b *bucket) put(name, content string) {
	b.t.Helper()
	_, err := b.s3.Put(b.t.Context(), b.at(name), strings.NewReader(content), int64(len(content)))
	check(b.t, err)
}

func (b *bucket) get(name string) string {
	b.t.Helper()
	content, err := storage.ReadFile(b.t.Context(), b.s3, b.at(name))
	check(b.t, err)
	return string(content)
}

func (b *bucket) remove(name string) {
	b.t.Helper()
	check(b.t, b.s3.Remove(b.t.Context(), b.at(name)))
}

// find names the objects under a folder whose names contain text.
func (b *bucket) find(folder, text string) (names []string) {
	b.t.Helper()
	objects, err := b.s3.List(b.t.Context(), b.at(folder))
	check(b.t, err)
	for _, object := range objects {
		if name := strings.TrimPrefix(object.Address, b.at("")); strings.Contains(name, text) {
			names = append(names, name)
		}
	}
	return names
}

// stored names the one object in the work folder whose name contains text.
func (b *bucket) stored(text string) string {
	b.t.Helper()
	names := b.find("work", text)
	if len(names) != 1 {
		b.t.Fatalf("the work folder has %q, want one object with %q", names, text)
	}
	return names[0]
}

// spoil changes the last byte of an object.
func (b *bucket) spoil(name string) {
	b.t.Helper()
	content := []byte(b.get(name))
	content[len(content)-1] ^= 1
	b.put(name, string(content))
}

func (b *bucket) snapshot(folder string) harness.Files {
	b.t.Helper()
	files := harness.Files{}
	for _, name := range b.find(folder, "") {
		files[strings.TrimPrefix(name, folder+"/")] = b.get(name)
	}
	return files
}

// paths is the part of a job file that keeps everything in the bucket.
func (b *bucket) paths() string {
	return fmt.Sprintf("input: %s\noutput: %s\nwork_dir: %s\n", b.at("in"), b.at("out"), b.at("work"))
}

// wantSame compares two finished outputs, but for the text of _SUCCESS, which in S3 also lists ETags.
func wantSame(t *testing.T, got, want harness.Files) {
	t.Helper()
	if names, wanted := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)); !slices.Equal(names, wanted) || got["_SUCCESS"] == "" {
		t.Fatalf("the output has %q, want %q", names, wanted)
	}
	for name := range want {
		if name != "_SUCCESS" && got[name] != want[name] {
			t.Errorf("%s is %.200q, want %.200q", name, got[name], want[name])
		}
	}
}

const textSize = 8000

// texts returns so many input files of textSize bytes each.
func texts(count int) harness.Files {
	random, files := rand.New(rand.NewPCG(1, 2)), harness.Files{}
	for i := range count {
		var text []byte
		for words := 1; len(text) < textSize; words++ {
			text = append(text, byte('a'+random.IntN(26)), byte('a'+random.IntN(9)), byte('a'+random.IntN(3)), "\n    "[words%5])
		}
		files[fmt.Sprint("in/", i)] = string(text)
	}
	return files
}

func newProject(t *testing.T, job string, files ...harness.Files) *harness.Project {
	t.Helper()
	p := harness.New(t, map[string]string{"job.yaml": job})
	for _, some := range files {
		for name, content := range some {
			p.Write(name, content)
		}
	}
	return p
}

// localOutput runs a job with all its data on disk.
func localOutput(t *testing.T, job string, files ...harness.Files) harness.Files {
	t.Helper()
	p := newProject(t, "input: in\noutput: out\n"+job, files...)
	p.Succeed()
	return harness.Snapshot(t, p.Path("out"))
}

func wantRan(t *testing.T, o harness.Outcome, want ...string) {
	t.Helper()
	if got := o.Ran(); !slices.Equal(got, want) {
		t.Errorf("%q ran, want %q\n%s", got, want, o.Stderr)
	}
}

// attemptsOf returns a task's attempts so far in the project's only run.
func attemptsOf(p *harness.Project, name string) []history.Attempt {
	p.T.Helper()
	runs, err := history.List(p.Path(".mrctl"))
	if err != nil || len(runs) != 1 {
		p.T.Fatalf("the history has %d runs: %v", len(runs), err)
	}
	run, err := history.Load(p.Path(".mrctl"), runs[0].ID)
	if err != nil {
		p.T.Fatal(err)
	}
	for _, t := range run.Tasks {
		if t.Name() == name {
			return t.Attempts
		}
	}
	return nil
}
