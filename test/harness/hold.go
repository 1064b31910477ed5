package harness

import (
	"os"
	"path/filepath"
)

// HoldScript makes a shell command wait, on any local runtime, until the test lets it go on.
const HoldScript = `touch $TMPDIR/held; while [ -e $TMPDIR/held ]; do sleep 0.05; done`

// Hold is an attempt that waits in HoldScript.
type Hold struct {
	project *Project
	marker  string
}

// AwaitHolds returns once so many attempts wait in HoldScript.
func (p *Project) AwaitHolds(n int) (holds []Hold) {
	p.T.Helper()
	var markers []string
	p.WaitUntil("the attempts wait", func() bool {
		markers, _ = filepath.Glob(p.Path(".mrctl/results/*/attempts/*/task/tmp/held"))
		return len(markers) >= n
	})
	for _, marker := range markers {
		holds = append(holds, Hold{p, marker})
	}
	return holds
}

// AwaitHold returns once an attempt waits in HoldScript.
func (p *Project) AwaitHold() Hold {
	p.T.Helper()
	return p.AwaitHolds(1)[0]
}

// Release lets the attempt go on.
func (h Hold) Release() {
	h.project.T.Helper()
	if err := os.Remove(h.marker); err != nil {
		h.project.T.Fatal(err)
	}
}

// Container returns a filter for docker ps that selects the attempt's container.
func (h Hold) Container() string {
	return "name=" + filepath.Base(filepath.Join(h.marker, "..", "..", ".."))
}
