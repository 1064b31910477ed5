package reuse

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

// disguise rewrites a file and puts its modification time back.
func disguise(t *testing.T, p *harness.Project, name, content string) {
	t.Helper()
	info, err := os.Stat(p.Path(name))
	must(t, err)
	p.Write(name, content)
	must(t, os.Chtimes(p.Path(name), info.ModTime(), info.ModTime()))
}

func TestSameSizeAndTime(t *testing.T) {
	p := cachedProject(t)
	disguise(t, p, "in/b", "b3\nb4\n")
	p.Succeed()
	wantOutput(t, p, "a1\na2\nb3\nb4\nc1\nc2\n")
}

func TestChangedSettings(t *testing.T) {
	p := newProject(t, "echo $(cat side) $p $V", "cache: true\nfiles: [side]\n")
	p.Write("side", "1")
	flags := []string{"--params=p=1", "--env=V=1"}
	p.Succeed(flags...)
	disguise(t, p, "side", "2")
	for _, step := range []struct{ flag, why, line string }{
		{"--quiet", "side files changed", "2 1 1\n"},
		{"--params=p=2", "params changed", "2 2 1\n"},
		{"--env=V=2", "env changed", "2 2 2\n"},
		{"--mapper=echo new", "mapper changed", "new\n"},
		{"--reducers=3", "reducers changed from 2 to 3", "new\n"},
		{"--reducer=tr -d '\\t' | tr n N", "reducer changed", "New\n"},
	} {
		flags = append(flags, step.flag)
		wantPlan(t, p, step.why, flags...)
		p.Succeed(flags...)
		wantOutput(t, p, strings.Repeat(step.line, 3))
	}
}

func TestChangedFunction(t *testing.T) {
	source := func(word string) string {
		return `package main
import "github.com/mrctl/mrctl/plugins/mr"
func main() {
	mr.Serve(mr.Job[string]{Map: func(t *mr.Task[string], line []byte) error { t.Emit(line, "` + word + `"); return nil }})
}`
	}
	p := harness.New(t, map[string]string{
		"in": "a\n", "f/main.go": source("old"), "job.yaml": "function: f\ninput: in\noutput: out\nruntime: process\ncache: true\n",
	})
	p.Succeed()
	disguise(t, p, "f/main.go", source("new"))
	wantPlan(t, p, "function changed")
	p.Succeed()
	wantOutput(t, p, "a\tnew\n")
}

func TestSealedJobFollowsItsImage(t *testing.T) {
	first, second := testenv.BusyboxImage(t), testenv.BusyboxImage(t, "ENV EDITION=2")
	tag := "mrctl-test/moving:" + strings.ToLower(rand.Text())
	testenv.DockerOutput(t, "tag", first, tag)
	t.Cleanup(func() { testenv.DockerOutput(t, "rmi", tag) })
	p := harness.New(t, map[string]string{"in": "a\n", "job.yaml": "image: " + tag + "\nmapper: echo v$EDITION\ninput: in\noutput: out\nreducers: 0\n"})
	p.Succeed()
	wantRan(t, p.Succeed())
	wantPlan(t, p, "cache is off", "--cache=false")
	wantPlan(t, p, "network changed", "--network=true")
	testenv.DockerOutput(t, "tag", second, tag)
	wantPlan(t, p, "image changed")
	p.Succeed()
	wantOutput(t, p, "v2\n")
}

func TestEditedOutput(t *testing.T) {
	p := cachedProject(t)
	edited := strings.ToUpper(p.Read("out/mr-out-0"))
	disguise(t, p, "out/mr-out-0", edited)
	p.Expect(2, []string{"mr-out-0", "was edited"})
	if p.Read("out/mr-out-0") != edited {
		t.Fatal("the edit is gone")
	}
	must(t, os.RemoveAll(p.Path("out")))
	p.Succeed()
	wantOutput(t, p, sorted)
}

func TestOutputMovedAwayAndEdited(t *testing.T) {
	p := cachedProject(t)
	must(t, os.Rename(p.Path("out"), p.Path("mine")))
	edited := strings.ToUpper(p.Read("mine/mr-out-0"))
	disguise(t, p, "mine/mr-out-0", edited)
	p.Succeed()
	wantOutput(t, p, sorted)
	p.Write("mine/mr-out-1", "edited later\n")
	wantOutput(t, p, sorted)
	p.Succeed()
	wantOutput(t, p, sorted)
	if p.Read("mine/mr-out-0") != edited {
		t.Error("the moved output was changed")
	}
}
