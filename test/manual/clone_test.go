// Package manual runs what the README and the docs tell a user to type.
package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

// shell runs a script in dir with env added, and returns all that it printed.
func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v\n%s", script, err, output)
	}
	return string(output)
}

// firstOnPath is the setting that puts dir before the other programs.
func firstOnPath(dir string) string { return "PATH=" + dir + ":" + os.Getenv("PATH") }

// clone returns a new git repository whose one commit is the work tree as it is now.
func clone(t *testing.T) string {
	t.Helper()
	testenv.Require(t, "git")
	if _, err := os.Stat(harness.Checkout(".git")); err != nil {
		testenv.Skip(t, "the source is not a git checkout")
	}
	dir := filepath.Join(t.TempDir(), "mrctl")
	shell(t, harness.Checkout(), `mkdir "$TO"
		git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -x -C "$TO"
		cd "$TO"
		git init -q -b main && git add . && git -c user.name=test -c user.email=test@example.com commit -qm Test`, "TO="+dir)
	return dir
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
