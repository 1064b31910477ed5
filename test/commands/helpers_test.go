// Package commands tests functions that are commands, through the real mrctl.
package commands

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/test/harness"
)

// inProcesses returns a project whose job reads in and writes out, with no containers.
func inProcesses(t *testing.T, job string, files map[string]string) *harness.Project {
	t.Helper()
	return newProject(t, "runtime: process\n"+job, files)
}

// inImage is inProcesses with containers of an image.
func inImage(t *testing.T, image, job string, files map[string]string) *harness.Project {
	t.Helper()
	return newProject(t, "image: "+image+"\n"+job, files)
}

func newProject(t *testing.T, job string, files map[string]string) *harness.Project {
	t.Helper()
	p := harness.New(t, files)
	p.Write("job.yaml", "input: in\noutput: out\n"+strings.TrimLeft(job, "\n"))
	// The job file then also holds when a flag names a command.
	p.Env = []string{"MRCTL_CONFIG=job.yaml"}
	return p
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.400q, want %.400q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func outcomes(o harness.Outcome) (all []task.Outcome) {
	for _, attempt := range o.Attempts() {
		all = append(all, attempt.Outcome)
	}
	return all
}
