package display

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/cupwriter"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

func wantEqual(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func mapsDone(n int) history.Progress {
	return history.Progress{
		Kind: task.Map, Tasks: 16, Done: n, Running: 2, Retried: 1, Reused: 4,
		Bytes: 1 << 30, BytesDone: int64(n) << 26, BytesReused: 4 << 26,
	}
}

func TestPlainLinesAreOccasional(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		d := start(&plainLog{out: &out}, false)
		time.Sleep(redrawInterval / 2)
		d.Pulling("stored", 0, 0)
		d.Pulling("busybox", 1024, 1024)
		d.Pulling("busybox", 1024, 2048)
		d.Pulling("busybox", 2048, 2048)
		d.Note("a\x1b note\n")
		for n := 4; n < 16; n++ {
			d.Progress(mapsDone(n))
			time.Sleep(2 * time.Second)
		}
		d.Progress(mapsDone(16))
		d.Progress(mapsDone(16))
		d.Progress(history.Progress{Stage: "top", Kind: task.Reduce, Tasks: 2, Done: 1})
		d.Close()
		d.Close()
		wantEqual(t, out.String(), `pull busybox: 100%, 2.0 KiB
a\x1b note
map: 37%, 6/16 tasks, 384 MiB/1.0 GiB, 25 MiB/s, 26s left, 2 running, 1 retried, 4 reused
map: 68%, 11/16 tasks, 704 MiB/1.0 GiB, 30 MiB/s, 11s left, 2 running, 1 retried, 4 reused
map: 100%, 16/16 tasks, 1.0 GiB, 32 MiB/s, in 24s, 1 retried, 4 reused
top/reduce: 50%, 1/2 tasks, stopped
`)
	})
}

func TestAFileGetsPlainLinesUnlessQuiet(t *testing.T) {
	for quiet, want := range map[bool]string{false: "hello\nmap: 100%, 1/1 task\n", true: ""} {
		file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
		if err != nil {
			t.Fatal(err)
		}
		d := New(file, quiet)
		d.Note("hello")
		d.Progress(history.Progress{Kind: task.Map, Tasks: 1, Done: 1})
		d.Close()
		file.Close()
		got, _ := os.ReadFile(file.Name())
		wantEqual(t, string(got), want)
	}
}

func TestBarsAreRedrawnInPlace(t *testing.T) {
	var out strings.Builder
	var b board
	screen := terminal{out: cupwriter.New(&out, true), size: func() (int, int, error) { return 0, 0, nil }}
	now := time.Now()
	b.set("map", mapsDone(4), now)
	b.set("map", mapsDone(8), now)
	screen.show(b.take(), now.Add(time.Second))
	b.note("a note")
	b.set("map", mapsDone(16), now.Add(3*time.Second))
	screen.show(b.take(), now.Add(3*time.Second))
	wantEqual(t, out.String(), "map    [=====>-----]  50%  8/16 tasks  512 MiB/1.0 GiB  256 MiB/s  3s left\n"+
		"  2 running  1 retried  4 reused\n"+
		"\x1b[2A\x1b[J\ra note\n"+
		"map    [===========] 100%  16/16 tasks  1.0 GiB  256 MiB/s  in 3s  1 retried\n  4 reused\n")
}

func TestRowsFitEveryWidth(t *testing.T) {
	now := time.Now()
	r := row{Progress: mapsDone(8), name: "世界-of-a-long-stage/map", began: now.Add(-time.Second)}
	for width := 2; width < 200; width++ {
		lines := new(terminal).lines(r, width, now)
		for _, line := range lines {
			if runewidth.StringWidth(line) >= width {
				t.Fatalf("%q is too wide for %d columns", line, width)
			}
		}
		for _, fact := range r.facts(now) {
			if width >= 20 && !strings.Contains(strings.Join(lines, "\n"), fact) {
				t.Fatalf("%q is lost at %d columns", fact, width)
			}
		}
	}
}

// pausedScreen is a terminal after Ctrl-S.
type pausedScreen chan struct{}

func (p pausedScreen) show(frame, time.Time) { <-p }

func TestAPausedTerminalHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		resume := make(pausedScreen)
		d := start(resume, false)
		for n := range 17 {
			// If either waited for the screen, synctest would report a deadlock.
			d.Note("note")
			d.Progress(mapsDone(n))
			synctest.Wait()
		}
		close(resume)
		d.Close()
	})
}
