package coordinator

import (
	"fmt"
	"net"
	"path/filepath"
	"testing"

	"github.com/mrctl/mrctl/runner"
)

func TestMissingSocketIsRetried(t *testing.T) {
	_, err := net.Dial("unix", filepath.Join(t.TempDir(), "none"))
	if err = fmt.Errorf("starting a container: %w", err); notStarted(err).Permanent {
		t.Errorf("%v ends the job", err)
	}
	if !notStarted(runner.Permanent{Err: err}).Permanent {
		t.Error("what the runner calls permanent is retried")
	}
}
