package coordinator_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/coordinator"
	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/process"
	"github.com/mrctl/mrctl/test/harness"
	"github.com/spf13/pflag"
)

// fixture is a project whose job runs in this process, where the race detector sees the coordinator.
type fixture struct {
	*harness.Project
	// start, if set, stands in for the runner's Start.
	start func(context.Context, runner.Runner, runner.Spec) (runner.Worker, error)
}

// newFixture returns a job with these settings over files of four bytes, each of which is a map.
func newFixture(t *testing.T, settings string, inputs ...string) *fixture {
	f := &fixture{Project: harness.New(t, map[string]string{
		"job.yaml": "runtime: process\ninput: in\noutput: out\nsplit_size: 4\nparallelism: 2\n" + settings,
	})}
	for i, content := range inputs {
		f.Write(fmt.Sprint("in/", i), content)
	}
	return f
}

func (f *fixture) run(ctx context.Context) (*history.Run, error) {
	f.T.Helper()
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	configs.AddFlags(flags)
	if err := flags.Set("config", f.Path("job.yaml")); err != nil {
		f.T.Fatal(err)
	}
	job, err := configs.Load(flags, nil)
	if err != nil {
		f.T.Fatal(err)
	}
	return coordinator.Run(ctx, job, coordinator.Options{Observer: silence{}, OpenRunner: func(context.Context) (runner.Runner, error) {
		builder, err := images.NewBuilder(func(string) {})
		return intercepted{process.New(builder), f}, err
	}})
}

func (f *fixture) succeed() harness.Outcome {
	f.T.Helper()
	run, err := f.run(f.T.Context())
	if err != nil {
		f.T.Fatal(err)
	}
	return harness.Outcome{Run: *run}
}

func (f *fixture) output() harness.Files { return harness.Snapshot(f.T, f.Path("out")) }

func (f *fixture) expectLines(want string) {
	f.T.Helper()
	if got := f.Sorted("out"); got != want {
		f.T.Fatalf("the output is %q, want %q", got, want)
	}
}

// isOneOf tells a folder that is missing from one that is empty.
func isOneOf(files harness.Files, allowed ...harness.Files) bool {
	return slices.ContainsFunc(allowed, func(other harness.Files) bool { return maps.Equal(files, other) && (files == nil) == (other == nil) })
}

type intercepted struct {
	runner.Runner
	fixture *fixture
}

func (r intercepted) Start(ctx context.Context, spec runner.Spec) (runner.Worker, error) {
	if start := r.fixture.start; start != nil {
		return start(ctx, r.Runner, spec)
	}
	return r.Runner.Start(ctx, spec)
}

type silence struct{}

func (silence) Note(string)               {}
func (silence) Progress(history.Progress) {}
