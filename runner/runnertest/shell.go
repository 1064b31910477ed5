package runnertest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/runner"
)

// Redirect replaces one of the process's standard streams until the test ends.
func Redirect(t testing.TB, stream **os.File, file *os.File) {
	original := *stream
	*stream = file
	t.Cleanup(func() { *stream = original })
}

func testShell(t *testing.T, s subject) {
	w := s.start(t)
	shell, offered := w.Worker.(runner.Shell)
	if !offered {
		t.Fatal("the worker is no runner.Shell")
	}
	w.Expect(`echo found >"$root/task/tmp/file" && echo written`, "written")
	dir := t.TempDir()
	for name, stream := range map[string]**os.File{"stdin": &os.Stdin, "stdout": &os.Stdout, "stderr": &os.Stderr} {
		file, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		Redirect(t, stream, file)
	}
	if err := os.WriteFile(os.Stdin.Name(), []byte("cat file\necho $GREETING >&2\nfalse\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := shell.Shell(t.Context(), "task/tmp", []string{"GREETING=hello"}); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"stdout": "found", "stderr": "hello"} {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); strings.TrimSpace(string(got)) != want {
			t.Errorf("the shell's %s is %q, want %q", name, got, want)
		}
	}
	w.Expect("echo alive", "alive")
}
