package main

import (
	"fmt"
	"os"
	"path/filepath"

	"al.essio.dev/pkg/shellescape"
	"github.com/mrctl/mrctl/internal/scaffold"
	"github.com/spf13/cobra"
)

func newInit() *cobra.Command {
	var language string
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Write a project that runs at once: a function, its test, a job file and data",
		Example: `  mrctl init myjob
  mrctl init myjob --language python`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			names, err := scaffold.Write(args[0], scaffold.Language(language))
			if err != nil {
				return err
			}
			for _, name := range names {
				fmt.Println(filepath.Join(args[0], name))
			}
			fmt.Fprintf(os.Stderr, "\nNext:\n  cd %s\n  mrctl run --config job.yaml\n", shellescape.Quote(args[0]))
			return nil
		},
	}
	cmd.Flags().StringVarP(&language, "language", "l", string(scaffold.Go), "go or python")
	_ = cmd.RegisterFlagCompletionFunc("language", cobra.FixedCompletions([]string{string(scaffold.Go), string(scaffold.Python)}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
