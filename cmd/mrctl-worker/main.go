// Command mrctl-worker is the first process of each attempt's container. mrctl
// starts it; it is not for running by hand.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mrctl/mrctl/internal/sdk/plugin"
	"github.com/mrctl/mrctl/internal/sdk/streaming"
	"github.com/mrctl/mrctl/internal/sdk/worker"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "mrctl-worker:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "--commands":
		plugin.Serve(streaming.Run)
		return nil
	case len(args) == 2 && args[0] == "--install":
		// A pod's init container brings the worker into an image that has no cp.
		return os.CopyFS(args[1], os.DirFS(filepath.Dir(os.Args[0])))
	case len(args) == 1 && filepath.IsAbs(args[0]):
		return worker.Run(args[0])
	}
	return errors.New("mrctl starts this program by itself: see mrctl --help")
}
