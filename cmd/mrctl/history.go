package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/internal/display"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/report"
	"github.com/spf13/cobra"
)

// withHistory completes a command that reads the history in the job's work folder. arg is its one optional argument.
func withHistory(cmd *cobra.Command, run func(cmd *cobra.Command, localDir, arg string) error) *cobra.Command {
	configs.AddWorkDirFlags(cmd.Flags())
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		localDir, err := configs.LocalDir(cmd.Flags())
		if err != nil {
			return err
		}
		return run(cmd, localDir, cmp.Or(args...))
	}
	return cmd
}

func newRuns() *cobra.Command {
	var asJSON bool
	cmd := withHistory(&cobra.Command{
		Use:   "runs [RUN]",
		Short: "List past runs, or one run's tasks and attempts",
		Example: `  mrctl runs
  mrctl runs last`,
	}, func(_ *cobra.Command, localDir, id string) error {
		if id != "" {
			return showRun(localDir, id, asJSON)
		}
		runs, err := history.List(localDir)
		if asJSON {
			return cmp.Or(printJSON(append([]history.Run{}, runs...)), err)
		}
		display.Runs(os.Stdout, runs)
		return err
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// runID lets "last" stand for the latest run.
func runID(id string) string {
	if id == "last" {
		return ""
	}
	return id
}

func showRun(localDir, id string, asJSON bool) error {
	run, err := history.Load(localDir, runID(id))
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(run)
	}
	display.Attempts(os.Stdout, run)
	return nil
}

func newLogs() *cobra.Command {
	var id string
	var attempt int
	var follow bool
	cmd := withHistory(&cobra.Command{
		Use:   "logs [TASK]",
		Short: "Show what a run's attempts printed",
		Example: `  mrctl logs                       # all of the last run
  mrctl logs map-3 --attempt 2
  mrctl logs --follow              # while the job runs`,
	}, func(cmd *cobra.Command, localDir, task string) error {
		return display.Logs(cmd.Context(), os.Stdout, localDir, runID(id), task, attempt, follow)
	})
	cmd.Flags().StringVar(&id, "run", "last", "the `ID` of the run, or its start")
	cmd.Flags().IntVar(&attempt, "attempt", 0, "show only the attempt with this `number`")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the run ends")
	return cmd
}

func newReport() *cobra.Command {
	var path string
	cmd := withHistory(&cobra.Command{
		Use:   "report [RUN]",
		Short: "Write a run's timeline, sizes and failures as one HTML file",
		Example: `  mrctl report                     # the last run, to mrctl-report.html
  mrctl report --output slow.html`,
	}, func(_ *cobra.Command, localDir, id string) error {
		run, err := history.Load(localDir, runID(id))
		if err != nil {
			return err
		}
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		if err := cmp.Or(report.Write(file, localDir, run), file.Close()); err != nil {
			return err
		}
		fmt.Println(path)
		return nil
	})
	cmd.Flags().StringVarP(&path, "output", "o", "mrctl-report.html", "the `file` to write")
	return cmd
}
