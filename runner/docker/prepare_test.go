package docker

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/docker/docker/api/types/filters"

	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/internal/owner"
	"github.com/mrctl/mrctl/runner/runnertest"
)

// labFunction gets a random word, so that its images are this test's alone.
const labFunction = `package main

import "6.5840/mr"

func Map(name, contents string) []mr.KeyValue { return nil }

func Reduce(key string, values []string) string { return %q }
`

func newBuilder(t testing.TB) *images.Builder {
	t.Setenv("MRCTL_CACHE_DIR", t.TempDir())
	builder, err := images.NewBuilder(nil)
	if err != nil {
		t.Fatal(err)
	}
	return builder
}

func prepare(t testing.TB, r *Runner, code runner.Code) runner.Program {
	t.Helper()
	program, err := r.Prepare(t.Context(), code)
	if err != nil {
		t.Fatal(err)
	}
	if code.Function != "" {
		t.Cleanup(func() { _ = exec.Command("docker", "rmi", "--no-prune", program.Image).Run() })
	}
	return program
}

// startRealWorker returns once mrctl's own worker has spoken.
func startRealWorker(t testing.TB, r *Runner, program runner.Program) runner.Worker {
	t.Helper()
	spec := runnertest.Spec(t, program)
	spec.Program = program
	w, err := r.Start(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.Read(make([]byte, 1)); err != nil {
		t.Fatalf("the worker said nothing: %+v", w.Wait())
	}
	return w
}

func expectRealWorker(t *testing.T, r *Runner, program runner.Program) {
	t.Helper()
	w := startRealWorker(t, r, program)
	w.Kill()
	runnertest.Eventually(t, "the container is removed", func() bool { return !exists(t, w.ID()) })
}

func TestPrepare(t *testing.T) {
	base := testenv.BusyboxImage(t, "USER 1234", `CMD ["x"]`, "ENV KEPT=yes")
	baseID := testenv.DockerOutput(t, "image", "inspect", "--format", "{{.Id}}", base)
	source := filepath.Join(t.TempDir(), "function.go")
	writeFile(t, source, fmt.Sprintf(labFunction, rand.Text()))

	var imageCalls atomic.Int32
	var onlyCode atomic.Pointer[string]
	r, _ := behindProxy(t, Options{Builder: newBuilder(t)}, func(request *http.Request) {
		if strings.Contains(request.URL.Path, "/images/") {
			imageCalls.Add(1)
		}
		// CleanImages must not see the images of others who use the engine.
		if query := request.URL.Query(); strings.HasSuffix(request.URL.Path, "/images/json") {
			narrow, _ := filters.ToJSON(filters.NewArgs(filters.Arg("label", images.LabelCode+"="+*onlyCode.Load())))
			query.Set("filters", narrow)
			request.URL.RawQuery = query.Encode()
		}
	})
	plain := prepare(t, r, runner.Code{Function: source})
	based := prepare(t, r, runner.Code{Function: source, Image: base})
	onlyCode.Store(&plain.Identity.Code)

	t.Run("function", func(t *testing.T) {
		if !plain.Lab || plain.Identity.Code == "" || plain.Identity.Base != "" {
			t.Errorf("program = %+v", plain)
		}
		expectRealWorker(t, r, plain)
		imageCalls.Store(0)
		again, err := r.Prepare(t.Context(), runner.Code{Function: source})
		if err != nil || again.Image != plain.Image || imageCalls.Load() != 1 {
			t.Errorf("unchanged, it gave %s, %v in %d calls; want %s in 1", again.Image, err, imageCalls.Load(), plain.Image)
		}
	})
	t.Run("function on a base", func(t *testing.T) {
		if based.Image == plain.Image || based.Identity != (runner.Identity{Code: plain.Identity.Code, Base: baseID}) {
			t.Errorf("program = %+v", based)
		}
		w := runnertest.Start(t, r, runnertest.Spec(t, shell(based.Image)))
		w.Expect("echo $KEPT; stat -c %a "+based.Function[0], "yes 755")
		expectRealWorker(t, r, based)
	})
	t.Run("image alone", func(t *testing.T) {
		for _, built := range []runner.Program{plain, based} {
			program := prepare(t, r, runner.Code{Image: built.Image})
			if !program.Lab || program.Identity.Code != built.Identity.Code || !strings.HasPrefix(program.Image, "sha256:") {
				t.Errorf("program = %+v", program)
			}
			expectRealWorker(t, r, program)
		}
		_, err := r.Prepare(t.Context(), runner.Code{Image: base})
		expectError(t, err, base, "name a function or a mapper")
	})
	t.Run("commands", func(t *testing.T) {
		program := prepare(t, r, runner.Code{Image: base, Commands: true})
		if program.Image != baseID || program.Identity.Base != baseID || !strings.HasPrefix(program.Carried, r.options.StageDir) ||
			!slices.Equal(program.Function, slices.Concat(program.Worker, []string{runner.BuiltIn})) {
			t.Errorf("program = %+v", program)
		}
		expectRealWorker(t, r, program)
	})
	t.Run("clean", func(t *testing.T) {
		runnertest.Eventually(t, "no container is left", func() bool {
			return testenv.DockerOutput(t, "ps", "--all", "--quiet", "--filter", "label="+owner.Label+"="+r.owner.String()) == ""
		})
		startRealWorker(t, r, plain)
		defer r.Close()
		if removed, err := r.CleanImages(t.Context()); removed != 1 || err != nil {
			t.Errorf("removed %d images (%v), want the unused one", removed, err)
		}
		for image, kept := range map[string]bool{plain.Image: true, based.Image: false, base: true} {
			if (testenv.DockerOutput(t, "images", "--quiet", image) != "") != kept {
				t.Errorf("%s: want kept = %v", image, kept)
			}
		}
	})
}
