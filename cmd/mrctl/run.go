package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/coordinator"
	"github.com/mrctl/mrctl/internal/display"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/spf13/cobra"
)

// runFlags are the flags of run that are not job keys.
type runFlags struct {
	coordinator.Options
	json, quiet bool
}

func newRun() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [INPUT...]",
		Short: "Run a job, reusing what earlier runs finished",
		Example: `  mrctl run --config job.yaml
  mrctl run --config job.yaml --dry-run          # what would run, and why
  mrctl run --function ./wordcount --output out logs/*.gz
  mrctl run --image busybox --input 'logs/**' --mapper 'cut -f1' --reducer 'uniq -c' --output out`,
		RunE: func(cmd *cobra.Command, args []string) error { return runJob(cmd, args, flags) },
	}
	configs.AddFlags(cmd.Flags())
	cmd.Flags().BoolVar(&flags.DryRun, "dry-run", false, "say what would run and why, and run nothing")
	cmd.Flags().BoolVar(&flags.NoCache, "no-cache", false, "reuse no stored result")
	cmd.Flags().BoolVar(&flags.KeepIntermediate, "keep-intermediate", false, "leave every mr-X-Y in the work folder, and say where")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print the run's record on stdout, on failure too")
	cmd.Flags().BoolVarP(&flags.quiet, "quiet", "q", false, "print only errors, and a change of runtime")
	return cmd
}

func runJob(cmd *cobra.Command, args []string, flags runFlags) error {
	job, err := configs.Load(cmd.Flags(), args)
	if err != nil {
		return reportUnstarted(cmd, err)
	}
	screen := display.New(os.Stderr, flags.quiet)
	runtimes := &runtimes{job: job, screen: screen}
	flags.Observer, flags.OpenRunner = screen, runtimes.open
	run, err := coordinator.Run(cmd.Context(), job, flags.Options)
	screen.Close()
	runtimes.holdUntilHere()
	if failed, ok := errors.AsType[*coordinator.TaskError](err); ok {
		const hint = "\nTo run just this task again:\n  "
		// The record may be kept or passed on.
		run.Error = err.Error() + hint + debugCommand(cmd, args, failed.Task, true)
		err = fmt.Errorf("%w%s%s", err, hint, debugCommand(cmd, args, failed.Task, false))
	}
	switch {
	case flags.json:
		err = errors.Join(err, printJSON(run))
	case flags.DryRun && err == nil:
		display.Plan(os.Stdout, run)
	}
	if err == nil && !flags.DryRun && !flags.quiet {
		display.Summary(os.Stderr, run)
	}
	return classify(err)
}

// classify marks an error of the coordinator's that came after the job had started.
func classify(err error) error {
	if _, early := errors.AsType[coordinator.SetupError](err); early || err == nil {
		return err
	}
	return jobFailure{err}
}

// reportUnstarted keeps the promise of --json for an error in the flags or the job file.
func reportUnstarted(cmd *cobra.Command, err error) error {
	// Parsing may have stopped before it came to the flag.
	if flag := cmd.Flags().Lookup("json"); flag != nil && (flag.Value.String() == "true" || slices.Contains(os.Args, "--json")) {
		return errors.Join(err, printJSON(history.Unstarted(err)))
	}
	return err
}

func printJSON[T *history.Run | []history.Run](value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	// The encoder leaves some characters raw that a terminal obeys.
	var safe strings.Builder
	for _, r := range string(text) {
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err = fmt.Println(safe.String())
	return err
}
