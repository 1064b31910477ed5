package inputs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

func TestPatterns(t *testing.T) {
	for _, p := range bothPlaces(t, "d/a.txt", "d/a/b.txt", "d/a/c/d.gz", "d/B.txt", "d/.h.txt", "d/_tmp/e.txt", "d/empty/",
		"x[1].txt", "x1.txt", "y[1]/z.txt", "_x/part-0", "_x/_SUCCESS", "_x/.part-0.crc", "only/.hidden") {
		for patterns, want := range map[string]string{
			"d":              "d/B.txt d/a.txt d/a/b.txt d/a/c/d.gz",
			"d/":             "d/B.txt d/a.txt d/a/b.txt d/a/c/d.gz",
			"d/**":           "d/B.txt d/a.txt d/a/b.txt d/a/c/d.gz",
			"d/*.txt":        "d/B.txt d/a.txt",
			"d/**/*.txt":     "d/B.txt d/a.txt d/a/b.txt",
			"d/*/":           "d/a/b.txt d/a/c/d.gz",
			"d/?":            "d/a/b.txt d/a/c/d.gz",
			"**/*.{gz,zst}":  "d/a/c/d.gz",
			"x1.txt d/B.txt": "x1.txt d/B.txt",
			"x[1].txt":       "x[1].txt",
			"x[12].txt":      "x1.txt",
			"y[1]/*":         "y[1]/z.txt",
			"_x":             "_x/part-0",
			"_x/.part-0.crc": "_x/.part-0.crc",
			"d/.*":           "d/.h.txt",
			"*/_tmp/*":       "d/_tmp/e.txt",
			"d/empty":        "error: no file found",
			"d/*.csv":        "error: d/*.csv: no file found",
			"only":           "error: name those outright",
			"d/[a":           "error: not a valid glob",
			"d missing":      "error: missing",
		} {
			p.want(t, patterns, want)
		}
	}
}

func TestNotes(t *testing.T) {
	for _, p := range bothPlaces(t, "d/a", "d/.b", "d/_tmp/1", "d/_tmp/2", "e/a", "e/_SUCCESS", "e/.a.crc", "e/.DS_Store") {
		if notes := p.want(t, "d", "d/a"); !strings.Contains(notes, "skipped 2 ") {
			t.Errorf("hidden names: %q", notes)
		}
		if notes := p.want(t, "e", "e/a"); notes != "" {
			t.Errorf("markers: %q", notes)
		}
		if notes := p.want(t, "e/a e", "e/a"); !strings.Contains(notes, "read once") {
			t.Errorf("a repeat: %q", notes)
		}
	}
}

func TestAJobsOutputAsInput(t *testing.T) {
	places := bothPlaces(t, "o/mr-out-10.gz", "o/mr-out-2.gz", "o/_SUCCESS", "o/files/f", "half/mr-out-0", "plain/files/f")
	for _, p := range places {
		if notes := p.want(t, "o", "o/mr-out-2.gz o/mr-out-10.gz"); !strings.Contains(notes, "o/files") {
			t.Errorf("notes: %q", notes)
		}
		p.want(t, "o/mr-*", "o/mr-out-2.gz o/mr-out-10.gz")
		p.want(t, "o/files", "o/files/f")
		p.want(t, "*/files", "o/files/f plain/files/f")
		p.want(t, "plain", "plain/files/f")
	}
	places[0].want(t, "half", "half/mr-out-0")
	places[1].want(t, "half", "error: unfinished")
}

func TestOutputAndWorkFolder(t *testing.T) {
	for _, p := range bothPlaces(t, "d/a.txt", "d/work/w.txt", "d/out/old.log", "d/outer/b.txt") {
		p.want(t, "d/out", "error: is the input", "d/out")
		p.want(t, "d/out/old.log", "error: holds the input", "d/out/")
		p.want(t, "d/**/*.log", "error: holds the input", "d/out")
		p.want(t, "d", "error: lies in the input", "d/new/out")
		p.want(t, "d/*", "error: lies in the input", "d/new")
		p.want(t, "d/**/*.txt", "d/a.txt d/outer/b.txt", "d/out", "d/work")
		p.want(t, "d/work/w.txt", "error: work folder", "d/out", "d/work")
	}
	p := place{base: tree(t, "d/a", "alias -> d", "e/link -> ../d/a", "f/link -> ../d")}
	p.want(t, "d", "error: lies in the input", "alias/out")
	p.want(t, "e", "error: holds the input", "d")
	p.want(t, "f", "error: lies in the input", "d/out")
}

func TestLinks(t *testing.T) {
	p := place{base: tree(t, "real/a", "real/sub/b", "d/1 -> ../real/a", "d/2 -> ../real/a", "d/3 -> ../real/sub", "d/4 -> 3",
		"broken/a.txt", "broken/l -> nowhere", "self/l -> l", "up/l -> /", "ping/l -> ../pong", "pong/l -> ../ping")}
	must(t, os.Link(p.base+"/real/a", p.base+"/hard"))
	if notes := p.want(t, "d hard", "d/1 d/3/b hard"); !strings.Contains(notes, "and 1 more") {
		t.Errorf("notes: %q", notes)
	}
	files, _, err := p.find("./d/3/b")
	must(t, err)
	if file := files[0]; file.Source != "d/3/b" || file.Address != p.base+"/real/sub/b" || file.Size != 10 || file.Changed.IsZero() {
		t.Errorf("got %+v", file)
	}
	p.want(t, p.base+"/real/*/b", p.base+"/real/sub/b")
	p.want(t, "broken", "error: the link broken/l is broken")
	p.want(t, "broken/l/x", "error: broken/l is broken")
	p.want(t, "broken/*.txt", "broken/a.txt")
	p.want(t, "self", "error: the link self/l makes a loop")
	p.want(t, "up", "error: the link up/l makes a loop")
	p.want(t, "ping", "error: the link ping/l/l makes a loop")
}

func TestOddFiles(t *testing.T) {
	p := place{base: tree(t, "d/a\x01:'é", "pipes/a.txt", "locked/a")}
	p.want(t, "d/*", "d/a\x01:'é")
	if runtime.GOOS == "linux" {
		place{base: tree(t, "\xff/\xfe")}.want(t, "*/*", "\xff/\xfe")
	}
	must(t, syscall.Mkfifo(p.base+"/pipes/p", 0o600))
	p.want(t, "pipes", "error: pipes/p is a pipe")
	p.want(t, "pipes/p", "error: pipes/p is a pipe")
	p.want(t, "pipes/*.txt", "pipes/a.txt")
	if os.Geteuid() != 0 {
		must(t, os.Chmod(p.base+"/locked/a", 0))
		p.want(t, "locked", "error: cannot read locked/a")
	}
}

func TestFolderHoldsOnlySelectedFiles(t *testing.T) {
	p := place{base: tree(t, "top/all/a", "top/all/sub/b", "some/a.txt", "some/b.log", "some/sub/c.txt",
		"marked/a", "marked/_SUCCESS", "linked/a", "linked/l -> ../top/all/a")}
	for _, test := range []struct{ patterns, work, want string }{
		{"top", "w", "top,top"},
		{"top/all/*", "w", "top/all,top/all"},
		{"top/all/a top/all/sub/b", "w", "top/all,top/all/sub"},
		{"top/all/a", "w", ""},
		{"top", "top/all/.work", ",top/all/sub"},
		{"some/**/*.txt", "w", ",some/sub"},
		{"marked", "w", ""},
		{"linked", "w", ","},
	} {
		files, _, err := p.find(test.patterns, "out", test.work)
		must(t, err)
		var folders []string
		for _, file := range files {
			folders = append(folders, strings.TrimPrefix(file.Folder, p.base+"/"))
		}
		if got := strings.Join(folders, ","); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestNamedInputsMayShareAFile(t *testing.T) {
	left := configs.Input{Base: tree(t, "a"), Patterns: []string{"a"}, Reading: task.Reading{Input: "left"}}
	right := left
	right.Reading.Input = "right"
	files, notes, err := Find(t.Context(), nil, []configs.Input{left, right}, nil)
	if len(files) != 2 || files[0].Reading != left.Reading || files[1].Reading != right.Reading || notes != nil {
		t.Errorf("got %+v, %q, %v", files, notes, err)
	}
}

func TestFileLimit(t *testing.T) {
	f := &finder{maxFiles: 2}
	if err := f.addPattern(t.Context(), tree(t, "a", "b", "c"), "."); !errors.Is(err, errTooMany) {
		t.Errorf("got %v", err)
	}
}

func TestSettle(t *testing.T) {
	const ms = time.Millisecond
	now := time.Unix(1000, int64(500*ms))
	for age, want := range map[time.Duration]time.Duration{
		5 * ms: 15 * ms, 25 * ms: 0, 500 * ms: 1500 * ms, 2500 * ms: 0, -5 * ms: 20 * ms, -time.Hour: 0,
	} {
		if got := timeToSettle([]File{{Changed: now.Add(-age)}, {}}, now); got != want {
			t.Errorf("age %v: wait %v, want %v", age, got, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Settle(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkFind(b *testing.B) {
	var names []string
	for i := range 20_000 {
		names = append(names, fmt.Sprintf("d/%05d.txt", i))
	}
	p := place{base: tree(b, names...)}
	for b.Loop() {
		_, _, err := p.find("d", "out", "work")
		must(b, err)
	}
}
