package publish

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
	"github.com/mrctl/mrctl/test/harness"
)

// site is a folder with stored files and an output.
type site struct {
	*harness.Project
	*Output
}

func newSite(t *testing.T) site {
	s := site{Project: harness.New(t, nil)}
	var err error
	s.Output, err = Open(&storage.Stores{}, s.Path("deep/out"))
	s.must(err)
	return s
}

func (s site) must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

func (s site) store(contents harness.Files) (files []File) {
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		from := "store/" + rand.Text()
		s.Write(from, contents[name])
		digest, err := task.DigestOfFile(s.Path(from))
		s.must(err)
		files = append(files, File{Name: task.Text(name), Digest: digest, From: s.Path(from)})
	}
	return files
}

func (s site) publish(files []File) error { return s.Publish(s.T.Context(), files) }

// expect fails unless the output is want and _SUCCESS, with nothing beside it.
func (s site) expect(want harness.Files) {
	s.T.Helper()
	got := harness.Snapshot(s.T, s.Address())
	_, marked := got[task.SuccessFile]
	delete(got, task.SuccessFile)
	if beside, _ := os.ReadDir(s.Path("deep")); !marked || !maps.Equal(got, want) || len(beside) != 1 {
		s.T.Fatalf("the output is %q among %v, want %q", got, beside, want)
	}
}

var (
	older = harness.Files{"mr-out-0": "a\n", "mr-out-1": "", "files/x/y": "own"}
	newer = harness.Files{"mr-out-0": "b\n", "files/x": "now a file"}
)

func TestReplacingKeepsOnlyTheFoldersMode(t *testing.T) {
	s := newSite(t)
	s.must(s.publish(s.store(older)))
	s.expect(older)
	s.must(os.Chmod(s.Address(), 0o700))
	s.Write("deep/out/.DS_Store", "")
	s.Write("deep/.out.mrctl-"+rand.Text()+"/mr-out-0", "a killed run's")
	s.must(s.publish(s.store(newer)))
	s.expect(newer)
	if info, err := os.Stat(s.Address()); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder is %v, %v", info, err)
	}
}

func TestTheSameOutputIsLeftAloneUnlessPartOfItIsGone(t *testing.T) {
	s := newSite(t)
	files := s.store(older)
	s.must(s.publish(files))
	before, _ := os.Stat(s.Address())
	s.must(s.publish(files))
	if after, _ := os.Stat(s.Address()); !os.SameFile(before, after) {
		t.Error("the folder was replaced")
	}
	s.must(os.Remove(s.Path("deep/out/mr-out-0")))
	s.must(s.publish(files))
	s.expect(older)
}

func TestWhatTheUserWroteIsNeverReplaced(t *testing.T) {
	for _, c := range []struct{ name, content, says string }{
		{"notes", "", "notes, which mrctl did not write"},
		{"files/x/z", "", "files/x/z, which mrctl did not write"},
		{"mr-out-0", "z\n", "mr-out-0, which was edited"},
		{"mr-out-1", "longer", "mr-out-1, which was edited"},
		{task.SuccessFile, "", "_SUCCESS, which this mrctl did not write"},
	} {
		s := newSite(t)
		s.must(s.publish(s.store(older)))
		s.Write("deep/out/"+c.name, c.content)
		before := harness.Snapshot(t, s.Address())
		for _, err := range []error{s.Check(t.Context()), s.publish(s.store(newer))} {
			if err == nil || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v, want %q", err, c.says)
			}
		}
		if after := harness.Snapshot(t, s.Address()); !maps.Equal(before, after) {
			t.Errorf("%s: the output became %q", c.name, after)
		}
	}
}

func TestClashingOrDamagedFilesLeaveTheOldOutput(t *testing.T) {
	s := newSite(t)
	s.must(s.publish(s.store(older)))
	for _, files := range [][]File{append(s.store(newer), s.store(newer)...), s.store(harness.Files{"files/x": "", "files/x/y/z": ""})} {
		if err := s.publish(files); err == nil || !strings.Contains(err.Error(), "more than one task wrote files/x") {
			t.Errorf("a clash gave %v", err)
		}
	}
	for _, harm := range []func(string) error{
		os.Remove,
		func(path string) error { return os.Truncate(path, 1) },
		func(path string) error { return os.WriteFile(path, []byte("z\n"), 0o666) },
	} {
		files := s.store(newer)
		s.must(harm(files[1].From))
		if err := s.publish(files); !errors.Is(err, errDamaged) {
			t.Errorf("damage gave %v", err)
		}
	}
	s.expect(older)
}

func TestAnOutputThatWasMovedAwaySharesNothingWithTheNext(t *testing.T) {
	s := newSite(t)
	files := s.store(older)
	s.must(s.publish(files))
	s.must(os.Rename(s.Address(), s.Path("moved")))
	s.must(s.publish(files))
	s.Write("moved/mr-out-0", "z\n")
	s.expect(older)
}

func TestPlaces(t *testing.T) {
	s := newSite(t)
	s.must(s.publish(s.store(older)))
	s.must(os.Symlink("deep/out", s.Path("link")))
	s.must(os.Symlink("nowhere", s.Path("broken")))
	for name, says := range map[string]string{"link": "<nil>", "broken/out": "broken link", "link/mr-out-0": "must be a folder"} {
		output, err := Open(&storage.Stores{}, s.Path(name))
		if err == nil {
			err = output.Check(t.Context())
		}
		if !strings.Contains(fmt.Sprint(err), says) || err == nil && output.Address() != s.Address() {
			t.Errorf("%s is at %s: %v, want %s", name, output.Address(), err, says)
		}
	}
}

func TestRivalRunsShowOnlyWholeOutputs(t *testing.T) {
	s := newSite(t)
	s.must(s.publish(s.store(older)))
	stop := s.Watch("deep/out")
	var rivals sync.WaitGroup
	for _, files := range [][]File{s.store(older), s.store(newer)} {
		rivals.Go(func() {
			for range 20 {
				if err := s.publish(files); err != nil {
					t.Error(err)
				}
			}
		})
	}
	rivals.Wait()
	for _, view := range stop() {
		_, marked := view[task.SuccessFile]
		if delete(view, task.SuccessFile); !marked || !maps.Equal(view, older) && !maps.Equal(view, newer) {
			t.Errorf("the output was %q", view)
		}
	}
	if left, _ := filepath.Glob(s.Path("deep/.out*")); left != nil {
		t.Errorf("%v is left", left)
	}
}

func TestAnEmptyFolderOfTheUsersIsNeverRemoved(t *testing.T) {
	s := newSite(t)
	for range 2 {
		s.must(os.MkdirAll(s.Path("deep/out/mine"), 0o777))
		for _, err := range []error{s.Check(t.Context()), s.publish(s.store(newer))} {
			if !strings.Contains(fmt.Sprint(err), "mine/, which mrctl did not write") {
				t.Errorf("got %v", err)
			}
		}
		s.must(os.Remove(s.Path("deep/out/mine")))
		s.must(s.publish(s.store(older)))
	}
}

func TestOnlyARivalIsWaitedForAndNotPastAnInterrupt(t *testing.T) {
	s := newSite(t)
	s.must(os.Mkdir(s.Path("deep"), 0o777))
	parent, err := os.Open(s.Path("deep"))
	s.must(err)
	defer parent.Close()
	s.must(syscall.Flock(int(parent.Fd()), syscall.LOCK_EX))
	s.must(s.Check(t.Context()))
	s.must(s.publish(s.store(older)))

	ctx, interrupt := context.WithCancel(t.Context())
	release, _, err := awaitLock(ctx, s.Path("deep/.out.mrctl-lock"))
	s.must(err)
	interrupt()
	if err := s.Publish(ctx, s.store(newer)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	release()
	s.expect(older)
}
