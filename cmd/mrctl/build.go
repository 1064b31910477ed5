package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/internal/display"
	"github.com/mrctl/mrctl/runner"
	"github.com/spf13/cobra"
)

func newBuild() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build [FUNCTION]",
		Short: "Build a Go function into an image, and print its reference",
		Long: `Build compiles a Go function and loads it into the Docker engine as an image,
with no Dockerfile, registry or pull. Run does the same by itself when it has to.`,
		Example: `  mrctl build ./wordcount
  mrctl build ./thumbnails --image debian:stable    # on a base, to call its tools
  mrctl build --config job.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: build,
	}
	configs.AddCodeFlags(cmd.Flags())
	return cmd
}

func build(cmd *cobra.Command, args []string) error {
	stages, err := configs.LoadCode(cmd.Flags(), args)
	if err != nil {
		return err
	}
	if stages = slices.DeleteFunc(stages, func(s configs.Stage) bool { return s.Function == "" }); len(stages) == 0 {
		return errors.New("the job has no Go function, so there is nothing to build")
	}
	screen := display.New(os.Stderr, false)
	defer screen.Close()
	runtimes := &runtimes{job: &configs.Job{Runtimes: []string{"docker"}}, screen: screen}
	defer runtimes.holdUntilHere()
	engine, err := runtimes.open(cmd.Context())
	if err != nil {
		return err
	}
	defer engine.Close()
	for _, stage := range stages {
		program, err := engine.Prepare(cmd.Context(), runner.Code{Function: stage.Function, Image: stage.Image})
		if err != nil {
			return err
		}
		fmt.Println(program.Image)
	}
	return nil
}
