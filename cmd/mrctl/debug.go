package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/coordinator"
	"github.com/mrctl/mrctl/internal/display"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func newDebug() *cobra.Command {
	var debugging coordinator.Debugging
	cmd := &cobra.Command{
		Use:   "debug TASK [INPUT...]",
		Short: "Run one task of the last run again, in the foreground, and commit nothing",
		Long: `Debug runs one task of the job's last run again, on the same input and with the
job's image, environment and limits. It takes the same job flags as run. If you
have edited the function since, it runs your edit.`,
		Example: `  mrctl debug map-3 --config job.yaml
  mrctl debug count/reduce-0 --shell     # look around in its container`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			debugging.Task = args[0]
			return debugTask(cmd, args[1:], debugging)
		},
	}
	configs.AddFlags(cmd.Flags())
	cmd.Flags().BoolVar(&debugging.Shell, "shell", false, "open a shell in the task's container, in place of the function")
	return cmd
}

func debugTask(cmd *cobra.Command, inputs []string, debugging coordinator.Debugging) error {
	job, err := configs.Load(cmd.Flags(), inputs)
	if err != nil {
		return err
	}
	screen, log := display.New(os.Stderr, false), display.NewCleanWriter(os.Stderr)
	runtimes := &runtimes{job: job, screen: screen}
	debugging.Log = log
	result, err := coordinator.Debug(cmd.Context(), job, coordinator.Options{Observer: screen, OpenRunner: runtimes.open}, debugging)
	screen.Close()
	log.Close()
	runtimes.holdUntilHere()
	if result != nil {
		fmt.Fprintf(os.Stderr, "%s succeeded: %s in, %s out. Nothing was committed.\n", debugging.Task,
			display.Plural(result.Stats.RecordsIn, "record"), display.Count(result.Stats.RecordsOut))
		for _, name := range slices.Sorted(maps.Keys(result.Counters)) {
			fmt.Fprintf(os.Stderr, "  %s: %d\n", display.Clean(name), result.Counters[name])
		}
	}
	return classify(err)
}

// debugCommand is the command that runs a task of this run again. hideEnv leaves out the values of --env.
func debugCommand(run *cobra.Command, inputs []string, task string, hideEnv bool) string {
	words, jobFlags := []string{"mrctl", "debug", task}, newDebug().Flags()
	run.Flags().Visit(func(flag *pflag.Flag) {
		if jobFlags.Lookup(flag.Name) == nil {
			return
		}
		for _, value := range configs.Uses(flag) {
			if name, _, _ := strings.Cut(value, "="); hideEnv && flag.Name == "env" {
				value = name + "=..."
			}
			if flag.NoOptDefVal != "" || strings.HasPrefix(value, "-") {
				words = append(words, "--"+flag.Name+"="+value)
			} else {
				words = append(words, "--"+flag.Name, value)
			}
		}
	})
	// The task's own input is stored. One input is enough to make the job whole.
	words = append(words, inputs[:min(len(inputs), 1)]...)
	return shellescape.QuoteCommand(words)
}
