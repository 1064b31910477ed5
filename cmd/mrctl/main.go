// Command mrctl runs MapReduce jobs, with a fresh container for each task.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/mrctl/mrctl/internal/display"
	"github.com/spf13/cobra"
)

// version is set in release builds.
var version string

// The exit statuses.
const (
	exitFailed      = 1
	exitNotStarted  = 2
	exitInterrupted = 130
)

// jobFailure marks an error that came after a job had started.
type jobFailure struct{ error }

func main() {
	// Planning many files is a burst of allocation, and mrctl's heap is small beside its workers'.
	debug.SetGCPercent(300)
	os.Exit(execute())
}

// execute is the one place that turns errors into words and exit statuses.
func execute() int {
	stopping := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Listening for a hang-up would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		stopping = append(stopping, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopping...)
	defer stop()
	// A second Ctrl-C ends mrctl at once. Its workers then see that it is gone.
	context.AfterFunc(ctx, stop)
	cmd, err := newRoot().ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		if cmd.Name() == "run" {
			fmt.Fprintln(os.Stderr, "mrctl: interrupted. Finished work is kept, and the same command goes on from there.")
		}
		return exitInterrupted
	}
	fmt.Fprintln(os.Stderr, "mrctl:", display.Clean(err.Error()))
	if _, started := errors.AsType[jobFailure](err); started {
		return exitFailed
	}
	return exitNotStarted
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "mrctl",
		Short: "Run a function over a pile of files, with a fresh container for each task",
		Example: `  mrctl init myjob && cd myjob     # a project that runs at once
  mrctl run --config job.yaml      # run it, or go on where it stopped
  mrctl report                     # see where the time went`,
		Version:       versionText(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return reportUnstarted(cmd, fmt.Errorf("%w\nSee `%s --help`.", err, cmd.CommandPath())) //nolint:staticcheck // It is shown as it is.
	})
	root.AddCommand(newRun(), newBuild(), newInit(), newRuns(), newLogs(), newDebug(), newReport(), newClean(), newSchema(), &cobra.Command{
		Use:   "version",
		Short: "Print mrctl's version",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Println("mrctl version", versionText()) },
	})
	return root
}

func versionText() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
