package cloud

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/mrctl/mrctl/test/cluster"
	"github.com/mrctl/mrctl/test/harness"
)

// testAsJob runs mrctl itself in a pod, with the manifests in deploy and no more rights than they give.
func testAsJob(t *testing.T) {
	s := newSite(t, harness.Files{"in/a": "b\na\n"})
	cluster.Apply(t, s.namespace, readCheckout(t, "deploy/rbac.yaml"))
	s.kubectl("create", "configmap", "mrctl-job", "--from-literal=job.yaml="+s.paths()+
		"mapper: cat\nimage: "+cluster.BusyboxImage()+"\nkubernetes: {registry: "+cluster.Registry()+"/cloud, node_selector: {kubernetes.io/arch: amd64}}\n")
	secret := []string{"create", "secret", "generic", "mrctl-s3"}
	for _, variable := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL", "AWS_EC2_METADATA_DISABLED"} {
		secret = append(secret, "--from-literal="+variable+"="+os.Getenv(variable))
	}
	s.kubectl(secret...)
	cluster.Apply(t, s.namespace, strings.Replace(readCheckout(t, "deploy/job.yaml"), "registry.example.com/team/mrctl-cli:latest", pushMrctl(t), 1))

	var exit string
	harness.New(t, nil).WaitUntil("mrctl has ended", func() bool {
		exit = s.kubectl("get", "pods", "--selector=job-name=mrctl", "--output=jsonpath={..state.terminated.exitCode}")
		return exit != ""
	})
	if exit != "0" {
		t.Fatalf("exit status %s\n%s", exit, s.kubectl("logs", "job/mrctl"))
	}
	wantSame(t, s.snapshot("out"), harness.Files{"_SUCCESS": "", "mr-out-0": "a\nb\n"})
}

// pushMrctl pushes an image of mrctl, its worker and the libraries that they load.
func pushMrctl(t *testing.T) string {
	t.Helper()
	bin := harness.Bin(t)
	// It fails for a static binary, which needs none.
	libraries, _ := exec.Command("ldd", bin+"/mrctl").Output()
	files := append(regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1), "--directory="+bin, "mrctl", "mrctl-worker")
	layer, err := exec.Command("tar", append([]string{"--create", "--dereference", "--file=-"}, files...)...).Output()
	check(t, err)
	image, err := mutate.ConfigFile(mutate.MediaType(empty.Image, types.OCIManifestSchema1),
		&v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Env: []string{"PATH=/"}}})
	check(t, err)
	image, err = mutate.AppendLayers(mutate.ConfigMediaType(image, types.OCIConfigJSON), static.NewLayer(layer, types.OCIUncompressedLayer))
	check(t, err)
	tag, err := name.NewTag(cluster.Registry()+"/mrctl-cli:latest", name.Insecure)
	check(t, err)
	check(t, remote.Write(tag, image))
	return tag.String()
}
