package docker

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mrctl/mrctl/images"
)

func TestStageKeepsOnlyWorkersInUse(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "worker-notes"), "not ours")
	use := func(digest string) (*stage, string) {
		source, s := t.TempDir(), &stage{dir: dir}
		t.Cleanup(s.release)
		writeFile(t, filepath.Join(source, "binary"), digest)
		copied, err := s.worker(images.Worker{Dir: source, Digest: digest})
		if err != nil {
			t.Fatal(err)
		}
		binary := filepath.Join(copied, "binary")
		if content, err := os.ReadFile(binary); string(content) != digest {
			t.Fatalf("the copy holds %q (%v), want %q", content, err, digest)
		}
		return s, binary
	}
	finished, old := use("old")
	_, running := use("running")
	finished.release()
	_, current := use("current")
	for path, kept := range map[string]bool{old: false, running: true, current: true, filepath.Join(dir, "worker-notes"): true} {
		if (existing(path) != "") != kept {
			t.Errorf("%s: want kept = %v", path, kept)
		}
	}

	// A copy of the right size is taken as it is, and one that was cut short is made again.
	marker := filepath.Join(t.TempDir(), "marker")
	if err := os.Link(current, marker); err != nil {
		t.Fatal(err)
	}
	use("current")
	before, _ := os.Stat(marker)
	if after, _ := os.Stat(current); !os.SameFile(before, after) {
		t.Error("the worker was copied twice")
	}
	writeFile(t, current, "cur")
	use("current")
}
