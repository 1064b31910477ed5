package testenv

import "testing"

func TestImagesRunTheirPrograms(t *testing.T) {
	for name, c := range map[string]struct {
		image  func(testing.TB) string
		script string
	}{
		"busybox": {func(t testing.TB) string { return BusyboxImage(t) }, "expr 6 '*' 7"},
		"tools":   {func(t testing.TB) string { return ToolsImage(t, "mawk") }, "mawk 'BEGIN { print 6 * 7 }'"},
		"python":  {PythonImage, `/usr/bin/env python3 -c 'import bz2, csv, hashlib, json; print(json.loads("42"))'`},
	} {
		t.Run(name, func(t *testing.T) {
			image := c.image(t)
			id := DockerOutput(t, "image", "inspect", "--format", "{{.Id}}", image)
			if got := DockerOutput(t, "run", "--rm", "--network", "none", "--user", "1234", image, "sh", "-c", c.script); got != "42" {
				t.Errorf("printed %q, want 42", got)
			}
			if again := DockerOutput(t, "image", "inspect", "--format", "{{.Id}}", c.image(t)); again != id {
				t.Errorf("the image was made twice: %s, then %s", id, again)
			}
		})
	}
}

// verdict records how a test was ended.
type verdict struct {
	testing.TB
	failed, skipped bool
}

func (v *verdict) Fatalf(string, ...any) { v.failed = true }
func (v *verdict) Skip(...any)           { v.skipped = true }

func TestMissingProgramSkipsOrFails(t *testing.T) {
	for value, mustFail := range map[string]bool{"": false, "1": true} {
		t.Setenv(RequireVariable, value)
		v := &verdict{TB: t}
		Require(v, "no-such-program")
		if v.failed != mustFail || !v.failed && !v.skipped {
			t.Errorf("with %s=%q: failed %v, skipped %v", RequireVariable, value, v.failed, v.skipped)
		}
	}
}
