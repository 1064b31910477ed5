package reuse

import (
	"os"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/test/harness"
)

func TestOutputHoldsNothingFromAnEarlierRun(t *testing.T) {
	p := newProject(t, "touch $MRCTL_OUTPUT_DIR/$MRCTL_TASK; cat", "")
	p.Succeed("--reducers=4")
	if list := p.Read("out/_SUCCESS"); !strings.Contains(list, "mr-out-3") || !strings.Contains(list, "files/map-2") {
		t.Errorf("_SUCCESS is %s", list)
	}
	p.Write("out/.DS_Store", "")
	p.Succeed("--mapper=cat")
	if entries, _ := os.ReadDir(p.Path("out")); len(entries) != 3 {
		t.Errorf("the output holds %v", entries)
	}
	p.Expect(1, nil, "--mapper=false", "--max-attempts=1")
	wantOutput(t, p, sorted)
}

func TestOutputWithFilesOfTheUserIsRefused(t *testing.T) {
	for name, add := range map[string]func(*harness.Project){
		"notes":      func(p *harness.Project) { p.Write("out/notes", "") },
		".hidden":    func(p *harness.Project) { p.Write("out/.hidden", "") },
		"deep/notes": func(p *harness.Project) { p.Write("out/deep/notes", "") },
		"link":       func(p *harness.Project) { must(t, os.Symlink("nowhere", p.Path("out/link"))) },
		"shortcut":   func(p *harness.Project) { must(t, os.Symlink(t.TempDir(), p.Path("out/shortcut"))) },
	} {
		p := cachedProject(t)
		add(p)
		p.Expect(2, []string{name, "did not write"}, "--mapper=tac")
		if !exists(p, "out/"+name) {
			t.Errorf("%s is gone", name)
		}
	}
}

func TestFileAddedToTheOutputDuringTheRunIsKept(t *testing.T) {
	p := newProject(t, "if [ $map_input_file = in/c ]; then "+harness.HoldScript+"; fi; cat", "")
	run := p.Start("run")
	hold := p.AwaitHold()
	p.Write("out/notes", "mine")
	hold.Release()
	if o := run.Finish(); o.Exit != 1 || p.Read("out/notes") != "mine" {
		t.Fatalf("exit status %d:\n%s", o.Exit, o.Stderr)
	}
	must(t, os.Remove(p.Path("out/notes")))
	wantRan(t, p.Succeed())
	wantOutput(t, p, sorted)
}

func TestOutputThatHoldsTheInputIsRefused(t *testing.T) {
	p := newProject(t, "cat", "")
	must(t, os.Symlink("in", p.Path("alias")))
	for _, output := range []string{"in", ".", "in/a", "in/out", "alias"} {
		p.Expect(2, []string{"output"}, "--output="+output)
	}
	if p.Read("in/a") != "a1\na2\n" || exists(p, ".mrctl") {
		t.Error("something was changed")
	}
}

func TestOutputPlaces(t *testing.T) {
	p := newProject(t, "cat", "")
	must(t, os.Mkdir(p.Path("empty"), 0o777))
	must(t, os.Mkdir(p.Path("target"), 0o777))
	must(t, os.Symlink("target", p.Path("link")))
	for _, c := range [][2]string{{"new/deep/out", "new/deep/out"}, {"empty", "empty"}, {"link", "target"}} {
		p.Succeed("--output=" + c[0])
		if got := p.Sorted(c[1]); got != sorted {
			t.Errorf("%s holds %q", c[1], got)
		}
	}
}
