package harness

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/testenv"
)

// Files is the content of a folder's files, by name. It is nil for a folder that does not exist.
type Files map[string]string

// Snapshot returns what a folder held at one moment, also while it is being swapped for another.
func Snapshot(t testing.TB, folder string) Files {
	t.Helper()
	for {
		root, err := os.OpenRoot(folder)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			t.Error(err)
			return nil
		}
		files, err := readAll(root.FS())
		opened, _ := root.Stat(".")
		now, _ := os.Stat(folder)
		root.Close()
		if os.SameFile(opened, now) {
			if err != nil {
				t.Error(err)
			}
			return files
		}
	}
}

func readAll(folder fs.FS) (Files, error) {
	files := Files{}
	return files, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		files[name] = string(content)
		return err
	})
}

// Watch polls a folder until stop is called, which returns each state that it saw, from the first to the last.
func (p *Project) Watch(name string) (stop func() []Files) {
	views := []Files{Snapshot(p.T, p.Path(name))}
	look := func() {
		last, now := views[len(views)-1], Snapshot(p.T, p.Path(name))
		if !maps.Equal(last, now) || (last == nil) != (now == nil) {
			views = append(views, now)
		}
	}
	stopped := make(chan struct{})
	var polling sync.WaitGroup
	polling.Go(func() {
		for {
			select {
			case <-stopped:
				look()
				return
			case <-time.After(time.Millisecond):
				look()
			}
		}
	})
	stop = sync.OnceValue(func() []Files {
		close(stopped)
		polling.Wait()
		return views
	})
	p.T.Cleanup(func() { stop() })
	return stop
}

// WaitUntil polls done, and ends the test if it stays false for far longer than a busy machine explains.
func (p *Project) WaitUntil(what string, done func() bool) {
	p.T.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.T.Fatalf("gave up waiting until %s", what)
		}
	}
}

// OwnContainers describes the containers, in any state, of all runs in the project's work folder.
func (p *Project) OwnContainers() (containers []string) {
	p.T.Helper()
	runs, err := history.List(p.Path(".mrctl"))
	if err != nil {
		p.T.Fatal(err)
	}
	listing := testenv.DockerOutput(p.T, "ps", "--all", "--filter", "label=mrctl.run", "--format", `{{.Label "mrctl.run"}} {{.Names}} {{.Status}}`)
	for line := range strings.Lines(listing) {
		if slices.ContainsFunc(runs, func(run history.Run) bool { return strings.HasPrefix(line, run.ID+" ") }) {
			containers = append(containers, line)
		}
	}
	return containers
}

// AwaitNoContainers waits for the containers of killed runs to remove themselves.
func (p *Project) AwaitNoContainers() {
	p.T.Helper()
	if left := p.OwnContainers(); left != nil {
		p.WaitUntil("these are gone: "+strings.Join(left, ""), func() bool { return p.OwnContainers() == nil })
	}
}
