// Package testenv gives tests and benchmarks what they need from the machine:
// programs, a Docker engine, and images made of the machine's own files, so
// that nothing is pulled. It reaches the engine through the docker command, and
// imports no other package of the project.
package testenv

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// RequireVariable, when set to 1, turns every skip into a failure.
const RequireVariable = "MRCTL_TEST_REQUIRE"

// Skip skips a test that lacks something, or fails it if RequireVariable is 1.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv(RequireVariable) == "1" {
		t.Fatalf("%s, and %s=1 forbids skipping", reason, RequireVariable)
	}
	t.Skip(reason)
}

// Require returns the path of a program, and calls Skip if there is none.
func Require(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Skip(t, program+" is not installed")
	}
	return path
}

// Docker calls Skip if no engine answers.
func Docker(t testing.TB) {
	t.Helper()
	if err := engineAnswers(); err != nil {
		Skip(t, "no Docker engine: "+err.Error())
	}
}

var engineAnswers = sync.OnceValue(func() error {
	_, err := docker(nil, "version")
	return err
})

// DockerOutput runs the docker command, which must succeed, and returns its trimmed output.
func DockerOutput(t testing.TB, args ...string) string {
	t.Helper()
	out, err := docker(nil, args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// BusyboxImage is MakeBusyboxImage for a test.
func BusyboxImage(t testing.TB, changes ...string) string {
	t.Helper()
	return image(t, nil, func() (string, error) { return MakeBusyboxImage(changes...) })
}

// ToolsImage is MakeToolsImage for a test.
func ToolsImage(t testing.TB, programs ...string) string {
	t.Helper()
	return image(t, programs, func() (string, error) { return MakeToolsImage(programs...) })
}

// PythonImage is MakePythonImage for a test.
func PythonImage(t testing.TB) string {
	t.Helper()
	return image(t, []string{python}, MakePythonImage)
}

func image(t testing.TB, programs []string, build func() (string, error)) string {
	t.Helper()
	Docker(t)
	for _, program := range append([]string{"busybox", "ldd"}, programs...) {
		Require(t, program)
	}
	reference, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return reference
}

func docker(stdin io.Reader, args ...string) (string, error) {
	return output(stdin, "docker", args...)
}

func output(stdin io.Reader, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), err
}
