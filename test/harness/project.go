package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/history"
)

// Project is a user's folder, outside the checkout.
type Project struct {
	T   testing.TB
	Dir string
	// Env is added to mrctl's environment.
	Env []string
}

// New returns a project with these files, by their slash-separated names.
func New(t testing.TB, files map[string]string) *Project {
	t.Helper()
	p := &Project{T: t, Dir: t.TempDir()}
	for name, content := range files {
		p.Write(name, content)
	}
	return p
}

// Path returns a path in the project.
func (p *Project) Path(name string) string { return filepath.Join(p.Dir, name) }

// Write writes a file, and makes its folders.
func (p *Project) Write(name, content string) {
	p.T.Helper()
	if err := os.MkdirAll(filepath.Dir(p.Path(name)), 0o777); err != nil {
		p.T.Fatal(err)
	}
	if err := os.WriteFile(p.Path(name), []byte(content), 0o666); err != nil {
		p.T.Fatal(err)
	}
}

// Read returns a file's content.
func (p *Project) Read(name string) string {
	p.T.Helper()
	content, err := os.ReadFile(p.Path(name))
	if err != nil {
		p.T.Fatal(err)
	}
	return string(content)
}

// Parts returns the contents of mr-out-0 and on in an output folder.
func (p *Project) Parts(output string) (parts []string) {
	p.T.Helper()
	for i := 0; ; i++ {
		name := fmt.Sprintf("%s/mr-out-%d", output, i)
		if _, err := os.Stat(p.Path(name)); err != nil && i > 0 {
			return parts
		}
		parts = append(parts, p.Read(name))
	}
}

// Sorted returns the lines of all parts of an output folder, in byte order.
func (p *Project) Sorted(output string) string {
	p.T.Helper()
	lines := strings.Split(strings.Join(p.Parts(output), ""), "\n")
	lines = lines[:len(lines)-1]
	slices.Sort(lines)
	return strings.Join(append(lines, ""), "\n")
}

// Process is a running mrctl.
type Process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr bytes.Buffer
}

// Command returns mrctl with these arguments, not yet started.
func (p *Project) Command(args ...string) *Process {
	p.T.Helper()
	process := &Process{Cmd: exec.CommandContext(p.T.Context(), filepath.Join(Bin(p.T), "mrctl"), args...), t: p.T}
	process.Dir, process.Env = p.Dir, append(os.Environ(), p.Env...)
	process.Stdout, process.Stderr = &process.stdout, &process.stderr
	return process
}

// Start starts mrctl.
func (p *Project) Start(args ...string) *Process {
	p.T.Helper()
	process := p.Command(args...)
	if err := process.Start(); err != nil {
		p.T.Fatal(err)
	}
	return process
}

// Outcome is how mrctl ended. Run is filled in if it was given --json and printed its record.
type Outcome struct {
	Exit           int
	Stdout, Stderr string
	Run            history.Run
}

// Finish waits for mrctl.
func (p *Process) Finish() Outcome {
	p.t.Helper()
	if err := p.Wait(); p.ProcessState == nil {
		p.t.Fatal(err)
	}
	o := Outcome{Exit: p.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.stderr.String()}
	if p.Args[1] == "run" && slices.Contains(p.Args, "--json") && o.Exit >= 0 {
		if err := json.Unmarshal(p.stdout.Bytes(), &o.Run); err != nil {
			p.t.Fatalf("--json printed no record: %v\n%s%s", err, o.Stdout, o.Stderr)
		}
	}
	return o
}

// Mrctl runs mrctl to its end.
func (p *Project) Mrctl(args ...string) Outcome {
	p.T.Helper()
	return p.Start(args...).Finish()
}

// Succeed runs the project's job with these flags, and ends the test unless it succeeds.
func (p *Project) Succeed(flags ...string) Outcome {
	p.T.Helper()
	return p.Expect(0, nil, flags...)
}

// Expect runs the project's job, and ends the test unless it has this exit status and says all of words.
func (p *Project) Expect(exit int, words []string, flags ...string) Outcome {
	p.T.Helper()
	o := p.Mrctl(append([]string{"run", "--json"}, flags...)...)
	if o.Exit != exit {
		p.T.Fatalf("mrctl run %q: exit status %d, want %d\n%s", flags, o.Exit, exit, o.Stderr)
	}
	for _, word := range words {
		if !strings.Contains(o.Stderr, word) {
			p.T.Fatalf("mrctl run %q does not say %q:\n%s", flags, word, o.Stderr)
		}
	}
	return o
}

// Attempts lists the attempts of all tasks.
func (o Outcome) Attempts() (attempts []history.Attempt) {
	for _, t := range o.Run.Tasks {
		attempts = append(attempts, t.Attempts...)
	}
	return attempts
}

// Ran names the tasks that were not reused.
func (o Outcome) Ran() (names []string) {
	for _, t := range o.Run.Tasks {
		if !t.Reused {
			names = append(names, t.Name())
		}
	}
	return names
}
