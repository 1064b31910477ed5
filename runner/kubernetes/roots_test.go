package kubernetes

import (
	"archive/tar"
	"crypto/x509"
	"io"
	"log"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/runner"
)

// An image that mrctl build made on the user's base may have no roots of its own.
func TestBuiltImageGetsTheRoots(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSL_CERT_FILE", "")
	host := server.Listener.Addr().String()
	r := &Runner{
		settings: configs.Kubernetes{Registry: host, InsecureRegistry: true},
		capacity: capacity{architectures: []string{"amd64"}}, architectures: map[imagePair][]string{},
	}
	built := must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: "amd64", Config: v1.Config{Labels: images.Labels(images.Function{})},
	}))
	if err := remote.Write(must(r.parseReference(host+"/built")), built); err != nil {
		t.Fatal(err)
	}

	program := must(r.Prepare(t.Context(), runner.Code{Image: host + "/built"}))
	flattened := mutate.Extract(must(remote.Image(must(r.parseReference(program.Image)))))
	defer flattened.Close()
	for files := tar.NewReader(flattened); ; {
		file, err := files.Next()
		if err != nil {
			t.Fatalf("found no certificates in %s: %v", rootsDir, err)
		}
		if path.Dir("/"+file.Name) == rootsDir && x509.NewCertPool().AppendCertsFromPEM(must(io.ReadAll(files))) {
			return
		}
	}
}
