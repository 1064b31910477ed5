package process_test

import (
	"os"
	"testing"

	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/process"
	"github.com/mrctl/mrctl/runner/runnertest"
)

func TestPreparedWorkersStart(t *testing.T) {
	t.Setenv("MRCTL_CACHE_DIR", t.TempDir())
	builder, err := images.NewBuilder(nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, code := range map[string]runner.Code{
		"function": {Function: "../../plugins/wordcount", Image: "ignored"},
		"commands": {Commands: true, Image: "ignored"},
	} {
		t.Run(name, func(t *testing.T) {
			spec, r := runnertest.Spec(t, runner.Program{}), process.New(builder)
			defer r.Close()
			if spec.Program, err = r.Prepare(t.Context(), code); err != nil {
				t.Fatal(err)
			}
			if _, err := os.Stat(spec.Program.Function[0]); err != nil || spec.Program.Image != "" || spec.Program.Identity.Code == "" {
				t.Errorf("program = %+v (%v)", spec.Program, err)
			}
			w, err := r.Start(t.Context(), spec)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := w.Read(make([]byte, 1)); err != nil {
				t.Errorf("the worker said nothing: %+v", w.Wait())
			}
		})
	}
}
