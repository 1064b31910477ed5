package scaffold

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// movedProject writes a project, moves it, and loads its job.
func movedProject(t *testing.T, language Language) (string, configs.Stage) {
	first, dir := filepath.Join(t.TempDir(), "sort"), filepath.Join(t.TempDir(), "moved here")
	names, err := Write(first, language)
	check(t, err)
	check(t, os.Rename(first, dir))
	for _, name := range []string{".gitignore", "job.schema.json", "job.yaml", "data/harbour.txt"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil || !slices.Contains(names, name) {
			t.Errorf("%s is missing (%v), or not in %v", name, err, names)
		}
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	configs.AddFlags(flags)
	check(t, flags.Set("config", filepath.Join(dir, "job.yaml")))
	job, err := configs.Load(flags, nil)
	check(t, err)
	return dir, job.Stages[0]
}

func TestGoProject(t *testing.T) {
	dir, _ := movedProject(t, "")
	if out := shell(t, dir, "go test -mod=readonly -v ./..."); !strings.Contains(out, "PASS: TestCountsWords") {
		t.Errorf("go test printed:\n%s", out)
	}
	if out := shell(t, dir, "gofmt -l *.go"); out != "" {
		t.Errorf("not formatted: %s", out)
	}
}

func TestPythonProject(t *testing.T) {
	testenv.Require(t, "python3")
	dir, stage := movedProject(t, Python)
	if out := shell(t, dir, "python3 -m unittest"); !strings.Contains(out, "Ran 2 tests") {
		t.Errorf("unittest printed:\n%s", out)
	}
	script := func(command []string) string { return command[len(command)-1] }
	out := shell(t, dir, "cat data/* | "+script(stage.Mapper)+" | LC_ALL=C sort | "+script(stage.Reducer))
	if !strings.Contains(out, "\nthe\t9\n") {
		t.Errorf("the job printed:\n%s", out)
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	for _, name := range []string{"main.go", sdkDir, "data"} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o666))
		if _, err := Write(dir, Go); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("with %s there: got %v", name, err)
		}
		if got := shell(t, dir, "ls -A; cat *"); got != name+"\nmine" {
			t.Errorf("with %s there, the folder now holds %q", name, got)
		}
	}
}

func TestUnknownLanguage(t *testing.T) {
	if _, err := Write(t.TempDir(), "common"); err == nil || !strings.Contains(err.Error(), "go or python") {
		t.Errorf("got %v", err)
	}
}

func TestModuleName(t *testing.T) {
	for dir, want := range map[string]string{"/a/logs": "example/logs", "/a/my job": "example/wordcount", "/a/v1": "example/wordcount", "/": "example/wordcount"} {
		if got := moduleName(dir); got != want {
			t.Errorf("%s: got %s, want %s", dir, got, want)
		}
	}
}
