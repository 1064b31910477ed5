package configs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

const (
	// minimal is a whole job of three lines.
	minimal = "function: fn\ninput: in\noutput: out\n"
	// staged is minimal with the start of a list of stages, on line 4.
	staged = minimal + "stages:\n"
)

// project enters a new folder that holds a function, side files and, unless it is empty, job.yaml.
func project(t testing.TB, job string) string {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "MRCTL_") {
			t.Setenv(name, "")
		}
	}
	dir := t.TempDir()
	t.Chdir(dir)
	for _, name := range []string{"fn/main.go", "a/words", "b/words", "sub/x,y"} {
		write(t, name, "")
	}
	if job != "" {
		write(t, "job.yaml", job)
	}
	return dir
}

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func parse(t testing.TB, add func(*pflag.FlagSet), args ...string) *pflag.FlagSet {
	t.Helper()
	flags := pflag.NewFlagSet("mrctl", pflag.ContinueOnError)
	add(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return flags
}

func load(t testing.TB, args ...string) (*Job, error) {
	t.Helper()
	flags := parse(t, AddFlags, args...)
	return Load(flags, flags.Args())
}

func mustLoad(t testing.TB, args ...string) *Job {
	t.Helper()
	job, err := load(t, args...)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// minimalJob is what minimal loads as in dir.
func minimalJob(dir string) *Job {
	return &Job{
		File: dir + "/job.yaml", Dir: dir, Output: dir + "/out", WorkDir: dir + "/.mrctl",
		Runtimes: []string{"docker"}, CacheSize: 20 << 30,
		Stages: []Stage{{
			Function: dir + "/fn", KeyFields: 1, Reducers: AutoReducers, MaxAttempts: 4, StallTimeout: 600e9,
			Inputs:  []Input{{Patterns: []string{"in"}, Base: dir}},
			Writing: task.Writing{Format: task.OutputText},
		}},
	}
}
