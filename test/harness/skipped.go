package harness

import (
	"encoding/json"
	"strings"

	"github.com/mrctl/mrctl/internal/history"
)

// Skipped returns the records that an output folder lists in _SKIPPED.
func (p *Project) Skipped(output string) (skipped []history.Skipped) {
	p.T.Helper()
	for line := range strings.Lines(p.Read(output + "/_SKIPPED")) {
		var one history.Skipped
		if err := json.Unmarshal([]byte(line), &one); err != nil {
			p.T.Fatalf("_SKIPPED has the line %q: %v", line, err)
		}
		skipped = append(skipped, one)
	}
	return skipped
}
