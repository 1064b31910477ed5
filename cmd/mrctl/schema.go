package main

import (
	"os"

	"github.com/mrctl/mrctl/configs"
	"github.com/spf13/cobra"
)

func newSchema() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of job.yaml, for editors",
		Example: "  mrctl schema > job.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := configs.Schema()
			if err == nil {
				_, err = os.Stdout.Write(schema)
			}
			return err
		},
	}
}
