package images

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/mrctl/mrctl/internal/testenv"
)

// runImage loads an image into the engine, and runs it as an ordinary user.
func runImage(t *testing.T, image v1.Image, flags ...string) string {
	tag, err := name.NewTag("mrctl-test/images:" + strings.ToLower(rand.Text()))
	check(t, err)
	archive := filepath.Join(t.TempDir(), "image.tar")
	check(t, tarball.WriteToFile(archive, tag, image))
	testenv.DockerOutput(t, "load", "--input", archive)
	t.Cleanup(func() { _ = exec.Command("docker", "image", "rm", tag.String()).Run() })
	command := append([]string{"docker", "run", "--rm", "--network=none", "--user=1234"}, flags...)
	return output(t, "", append(command, tag.String())...)
}

func TestDefaultBase(t *testing.T) {
	testenv.Docker(t)
	t.Run("whole toolchain", checkDefaultBase)
	t.Run("toolchain without time zones", func(t *testing.T) {
		whole, root := goEnv("GOROOT"), t.TempDir()
		for _, name := range []string{"VERSION", "go.env", "bin", "pkg", "src"} {
			check(t, os.Symlink(filepath.Join(whole, name), filepath.Join(root, name)))
		}
		t.Setenv("GOROOT", root)
		checkDefaultBase(t)
	})
}

func checkDefaultBase(t *testing.T) {
	b, _ := newBuilder(t)
	linux := Platform{"linux", host.Arch}
	f, err := b.Function(t.Context(), extract(t, `-- main.go --
package main
import ("crypto/x509"; "os"; "time")
func main() {
	zone, _ := time.LoadLocation("Asia/Kathmandu")
	roots, _ := x509.SystemCertPool()
	worker, _ := os.Stat("/mrctl/bin/mrctl-worker")
	println(time.Unix(1e9, 0).In(zone).Format("-07:00"), len(roots.Subjects()) > 50, worker.Mode().String())
}
`), linux)
	check(t, err)
	image, err := Image(f, linux)
	check(t, err)
	if got, want := runImage(t, image, "--entrypoint", FunctionPath), "+05:45 true -rwxr-xr-x"; got != want {
		t.Errorf("printed %q, want %q", got, want)
	}
	config, err := image.ConfigFile()
	check(t, err)
	if labels := config.Config.Labels; labels[LabelCode] != f.Code() || labels[LabelLab] != "false" || labels[LabelImage] == "" {
		t.Errorf("got labels %v", labels)
	}
}

func TestReferenceFollowsEveryLayer(t *testing.T) {
	seen := map[string]bool{}
	for _, reference := range []string{
		Reference(Function{}, ""),
		Reference(Function{}, "sha256:1"),
		Reference(Function{Digest: "1"}, ""),
		Reference(Function{Worker: Worker{Digest: "1"}}, ""),
		Reference(Function{zones: object{Digest: "1"}}, ""),
	} {
		if _, err := name.NewTag(reference); err != nil || seen[reference] {
			t.Errorf("%s is repeated or invalid: %v", reference, err)
		}
		seen[reference] = true
	}
}
