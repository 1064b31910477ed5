package images

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
)

// installedIn makes b behave as an mrctl in a new folder that is reached by a link.
func installedIn(t *testing.T, b *Builder) string {
	dir := extract(t, "-- mrctl --\n")
	link := filepath.Join(t.TempDir(), "mrctl")
	check(t, os.Symlink(filepath.Join(dir, "mrctl"), link))
	b.executable = func() (string, error) { return link, nil }
	return dir
}

// install compiles a stand-in for the worker.
func install(t *testing.T, binary, source string) {
	output(t, extract(t, "-- main.go --\n"+source), "go", "build", "-o", binary, "main.go")
}

func TestWorkerOrder(t *testing.T) {
	b, _ := newBuilder(t)
	dir := installedIn(t, b)
	compiled, err := b.Worker(t.Context(), host)
	check(t, err)
	if got := platformOf(compiled.Command(compiled.Dir)[0]); got != host || compiled.Loader != "" {
		t.Errorf("compiled %+v for %v", compiled, got)
	}

	for _, step := range []struct{ binary, says string }{
		{workerName, "plain"}, {workerName, "newer"}, {ReleasedWorker(host), "released"},
	} {
		install(t, filepath.Join(dir, step.binary), "package main\nfunc main() { print(`"+step.says+"`) }\n")
		w, err := b.Worker(t.Context(), host)
		check(t, err)
		if got := output(t, dir, w.Command(w.Dir)...); got != step.says {
			t.Errorf("got the %s worker, want the %s one", got, step.says)
		}
		info, err := os.Stat(w.Dir)
		check(t, err)
		if files := newestFirst(w.Dir); len(files) != 1 || files[0].Mode().Perm() != 0o755 || info.Mode().Perm() != 0o755 {
			t.Errorf("the folder has mode %v and holds %v", info.Mode(), files)
		}
	}

	t.Setenv("PATH", "")
	_, err = b.Worker(t.Context(), Platform{"linux", "riscv64"})
	wantError(t, err, "put mrctl-worker-linux-riscv64 from a release archive in "+dir)
	wantError(t, err, "not on PATH")
}

func TestDynamicWorkerRunsInAnEmptyImage(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux builds a worker that needs an ELF loader")
	}
	testenv.Require(t, goEnv("CC"))
	testenv.Docker(t)
	t.Setenv("CGO_ENABLED", "1")
	b, _ := newBuilder(t)
	install(t, filepath.Join(installedIn(t, b), workerName), "package main\nimport _ \"net\"\nfunc main() { print(`ok`) }\n")
	w, err := b.Worker(t.Context(), host)
	check(t, err)
	if w.Loader == "" {
		t.Fatalf("got no loader in %+v", w)
	}
	image, err := WorkerImage(w, host)
	check(t, err)
	if got := runImage(t, image); got != "ok" {
		t.Errorf("printed %q", got)
	}
}
