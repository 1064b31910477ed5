// Package data tests inputs, outputs, total order, stages and the sample jobs, through the real mrctl.
package data

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/mrctl/mrctl/test/harness"
)

var probe = harness.Checkout("test", "data", "testdata", "probe")

// newProject returns a project whose job runs in processes and writes out. PROBE in job is the probe function.
func newProject(t *testing.T, job string, files map[string]string) *harness.Project {
	t.Helper()
	p := harness.New(t, files)
	writeJob(p, job)
	// The job file then also holds when a flag names a function.
	p.Env = []string{"MRCTL_CONFIG=job.yaml"}
	return p
}

func writeJob(p *harness.Project, job string) {
	p.Write("job.yaml", "runtime: process\noutput: out\n"+strings.ReplaceAll(job, "PROBE", probe))
}

// probing is a map-only job, so that its parts in order list the records in order.
func probing(do string) string {
	return "function: PROBE\nreducers: 0\nparams: {do: " + do + "}\n"
}

// output runs the job, and returns its parts joined.
func output(p *harness.Project, flags ...string) string {
	p.T.Helper()
	p.Succeed(flags...)
	return strings.Join(p.Parts("out"), "")
}

func quoted(records ...string) string {
	var lines strings.Builder
	for _, record := range records {
		fmt.Fprintf(&lines, "%q\n", record)
	}
	return lines.String()
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.600q, want %.600q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func link(t *testing.T, p *harness.Project, target, name string) {
	t.Helper()
	must(t, os.Symlink(target, p.Path(name)))
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func zstandard(text string) string { return string(zstd.EncodeTo(nil, []byte(text))) }
