package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mrctl/mrctl/images"
)

func TestMembers(t *testing.T) {
	common := []string{"LICENSE", "README.md", "mrctl", "mrctl-worker-linux-amd64", "mrctl-worker-linux-arm64"}
	for target, want := range map[images.Platform][]string{
		{OS: "linux", Arch: "arm64"}:  common,
		{OS: "darwin", Arch: "arm64"}: append(slices.Clip(common), "mrctl-worker-darwin-arm64"),
	} {
		var got []string
		for _, m := range members(target) {
			got = append(got, m.name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", target, got, want)
		}
	}
}

func TestBadFlags(t *testing.T) {
	for _, c := range []struct{ version, only, want string }{
		{"v1", "windows/amd64", "darwin/arm64"},
		{"v1 -X main.other=1", "", "may hold only"},
		{"../v1", "", "may hold only"},
	} {
		if err := run(t.TempDir(), c.version, c.only); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

// The checkout is a small stand-in, as the real one takes minutes to cross-compile.
func TestArchive(t *testing.T) {
	program := &fstest.MapFile{Data: []byte("package main\nvar version string\nfunc main() { println(version) }\n")}
	checkout, out := t.TempDir(), t.TempDir()
	if err := os.CopyFS(checkout, fstest.MapFS{
		"go.mod":                   {Data: []byte("module example/mrctl\n")},
		"LICENSE":                  {Data: []byte("licence")},
		"README.md":                {Data: []byte("manual")},
		"cmd/mrctl/main.go":        program,
		"cmd/mrctl-worker/main.go": program,
	}); err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Join(checkout, "cmd"))
	host := images.Platform{OS: runtime.GOOS, Arch: runtime.GOARCH}
	folder := fmt.Sprintf("mrctl_v1.2.3_%s_%s", host.OS, host.Arch)
	archive := filepath.Join(out, folder+".tar.gz")
	build := func() []byte {
		if err := run(out, "v1.2.3", host.String()); err != nil {
			t.Fatal(err)
		}
		data, err := os.ReadFile(archive)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}

	first := build()
	if !bytes.Equal(first, build()) {
		t.Error("a second build gave another archive")
	}
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(first), folder)
	if got, err := os.ReadFile(filepath.Join(out, checksumsName)); string(got) != want {
		t.Errorf("checksums: got %q (%v), want %q", got, err, want)
	}
	if said, err := exec.Command("tar", "-xzf", archive, "-C", out).CombinedOutput(); err != nil {
		t.Fatalf("tar: %v: %s", err, said)
	}
	for _, name := range []string{"mrctl", images.ReleasedWorker(host)} {
		if got, err := exec.Command(filepath.Join(out, folder, name)).CombinedOutput(); string(got) != "v1.2.3\n" {
			t.Errorf("%s printed %q (%v), want its version", name, got, err)
		}
	}
}
