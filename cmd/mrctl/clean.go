package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/coordinator/store"
	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/internal/display"
	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/storage"
	"github.com/mrctl/mrctl/runner/docker"
	"github.com/spf13/cobra"
)

func newClean() *cobra.Command {
	var keepImages bool
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove stored results, past runs and mrctl's unused images",
		Long: `Clean empties the work folder of results and runs, and removes the function
images and binaries that mrctl built. It leaves outputs and running jobs alone.`,
		Example: `  mrctl clean --config job.yaml
  mrctl clean --keep-images`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cleanWorkDir(cmd); err != nil || keepImages {
				return err
			}
			return cleanImages(cmd)
		},
	}
	configs.AddWorkDirFlags(cmd.Flags())
	cmd.Flags().BoolVar(&keepImages, "keep-images", false, "clean only the work folder")
	return cmd
}

func cleanWorkDir(cmd *cobra.Command) error {
	workDir, err := configs.WorkDir(cmd.Flags())
	localDir, localErr := configs.LocalDir(cmd.Flags())
	if err != nil || localErr != nil {
		return cmp.Or(err, localErr)
	}
	removed, err := store.Evict(cmd.Context(), new(storage.Stores), workDir, localDir, store.Everything, nil)
	fmt.Fprintf(os.Stderr, "Removed the stored results of %s from %s\n", display.Plural(removed, "job"), display.Clean(workDir))
	return errors.Join(err, history.Clear(localDir))
}

func cleanImages(cmd *cobra.Command) error {
	builder, err := images.NewBuilder(func(string) {})
	if err != nil {
		return err
	}
	freed, err := builder.Clean()
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Removed %s of built functions\n", display.Bytes(freed))
	engine, err := docker.New(cmd.Context(), docker.Options{Builder: builder})
	if err != nil {
		fmt.Fprintln(os.Stderr, "No Docker engine answers, so no image was removed")
		return nil
	}
	defer engine.Close()
	removed, err := engine.CleanImages(cmd.Context())
	fmt.Fprintf(os.Stderr, "Removed %s\n", display.Plural(removed, "image"))
	return err
}
