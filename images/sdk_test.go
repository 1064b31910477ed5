package images

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestSDKRequiresExactlyWhatItImports(t *testing.T) {
	t.Setenv("GOPROXY", onlineProxy)
	dir := t.TempDir()
	check(t, WriteSDK(dir))
	var imported []string
	for _, p := range []Platform{{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}} {
		t.Setenv("GOOS", p.OS)
		t.Setenv("GOARCH", p.Arch)
		list := output(t, dir, "go", "list", "-mod=readonly", "-deps", "-f", "{{with .Module}}{{if not .Main}}module:{{.Path}}{{end}}{{end}}", "./...")
		for word := range strings.FieldsSeq(list) {
			if module, ok := strings.CutPrefix(word, "module:"); ok {
				imported = append(imported, module)
			}
		}
	}
	slices.Sort(imported)
	if imported = slices.Compact(imported); !slices.Equal(imported, sdkImports) {
		t.Errorf("sdkImports should be:\n%s", strings.Join(imported, "\n"))
	}

	// This fails if sdkGraph lacks a module.
	output(t, dir, "go", "list", "-mod=readonly", "-m", "all")

	files, err := readTree(os.DirFS(dir), "")
	check(t, err)
	for name := range files {
		if strings.HasSuffix(name, "_test.go") || strings.Contains(name, "testdata") {
			t.Errorf("%s was written", name)
		}
	}
}
