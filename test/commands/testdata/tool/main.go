// Tool compresses each file with the gzip of its image, and emits the name that it wrote.
package main

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/mrctl/mrctl/plugins/mr"
)

func main() {
	mr.Serve(mr.Job[string]{
		Map: func(t *mr.Task[string], path []byte) error {
			packed, err := exec.Command("gzip", "-c", string(path)).Output()
			if err != nil {
				return err
			}
			name := filepath.Base(t.Source()) + ".gz"
			t.Emit([]byte(name), "")
			return os.WriteFile(filepath.Join(t.OutputDir(), name), packed, 0o666)
		},
	})
}
