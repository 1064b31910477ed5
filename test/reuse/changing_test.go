package reuse

import (
	"os"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/test/harness"
)

// changeDuring runs a job over a, log and z, and calls change while the map of the file held waits.
func changeDuring(t *testing.T, held string, change func(*harness.Project)) (*harness.Project, harness.Outcome) {
	t.Helper()
	p := harness.New(t, map[string]string{
		"in/a": "aaaaaaa\n", "in/log": "one\ntwo\nthr", "in/z": "zzzzzzz\n",
		"job.yaml": "input: in\noutput: out\nruntime: process\nsplit_size: 8\nparallelism: 1\nsecrets: [HELD]\nmapper: |\n" +
			"  if [ $map_input_file = $HELD ]; then " + harness.HoldScript + "; fi; cat\n",
	})
	p.Env = []string{"HELD=" + held}
	run := p.Start("run", "--json")
	hold := p.AwaitHold()
	change(p)
	hold.Release()
	p.Env = []string{"HELD=nothing"}
	return p, run.Finish()
}

func TestGrowingLog(t *testing.T) {
	for held, want := range map[string]string{"in/a": "three", "in/z": "thr"} {
		p, o := changeDuring(t, held, func(p *harness.Project) {
			log, err := os.OpenFile(p.Path("in/log"), os.O_WRONLY|os.O_APPEND, 0)
			must(t, err)
			defer log.Close()
			_, err = log.WriteString("ee\nfour\n")
			must(t, err)
		})
		if o.Exit != 0 {
			t.Fatal(o.Stderr)
		}
		wantOutput(t, p, "aaaaaaa\none\n"+want+"\ntwo\nzzzzzzz\n")
		p.Succeed()
		wantOutput(t, p, "aaaaaaa\nfour\none\nthree\ntwo\nzzzzzzz\n")
	}
}

func TestReplacedInputIsNeverHalfRead(t *testing.T) {
	for name, c := range map[string]struct {
		content string
		rotate  bool
	}{
		"same size": {content: "b\nccccccc\nd"},
		"longer":    {content: "bbb\nccc\nddd\neee\nfff"},
		"shorter":   {content: "b"},
		"rotated":   {content: "bbb\nccc\nddd\neee\nfff", rotate: true},
	} {
		for when, held := range map[string]string{"before": "in/a", "after": "in/z"} {
			t.Run(name+" "+when+" it is read", func(t *testing.T) {
				p, o := changeDuring(t, held, func(p *harness.Project) {
					if c.rotate {
						must(t, os.Rename(p.Path("in/log"), p.Path("log.1")))
					}
					p.Write("in/log", c.content)
				})
				if o.Exit != 1 || !strings.Contains(o.Stderr, "in/log changed while the job was reading it") || exists(p, "out") {
					t.Fatalf("exit status %d:\n%s", o.Exit, o.Stderr)
				}
				if again := p.Succeed(); !again.Run.Tasks[0].Reused {
					t.Error("the work on another file was not kept")
				}
				wantOutput(t, p, "aaaaaaa\n"+c.content+"\nzzzzzzz\n")
			})
		}
	}
}

func TestRemovedInput(t *testing.T) {
	_, o := changeDuring(t, "in/a", func(p *harness.Project) { must(t, os.Remove(p.Path("in/log"))) })
	if o.Exit != 1 || !strings.Contains(o.Stderr, "in/log changed") {
		t.Fatalf("exit status %d:\n%s", o.Exit, o.Stderr)
	}
}

func TestTouchedInputIsNoFault(t *testing.T) {
	p, o := changeDuring(t, "in/a", func(p *harness.Project) { must(t, os.Chmod(p.Path("in/log"), 0o600)) })
	if o.Exit != 0 {
		t.Fatal(o.Stderr)
	}
	wantOutput(t, p, "aaaaaaa\none\nthr\ntwo\nzzzzzzz\n")
}

func TestAnInputThatComesBackIsReadAgain(t *testing.T) {
	p, o := changeDuring(t, "in/a", func(p *harness.Project) {
		must(t, os.Rename(p.Path("in"), p.Path("old")))
		for name, content := range map[string]string{"in/a": "aaaaaaa\n", "in/log": "ONE\nTWO\nTHREE\n", "in/z": "Z\nZ\nZ\nZ\nZ\n"} {
			p.Write(name, content)
		}
	})
	if o.Exit != 1 {
		t.Fatalf("exit status %d:\n%s", o.Exit, o.Stderr)
	}
	must(t, os.RemoveAll(p.Path("in")))
	must(t, os.Rename(p.Path("old"), p.Path("in")))
	p.Succeed()
	wantOutput(t, p, "aaaaaaa\none\nthr\ntwo\nzzzzzzz\n")
}
