package kubernetes

import (
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/images"
	"github.com/mrctl/mrctl/internal/sdk/wire"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/runnertest"
	"github.com/mrctl/mrctl/test/cluster"
)

func openWithRegistry(t *testing.T) *Runner {
	namespace := cluster.Namespace(t)
	return open(t, configs.Kubernetes{Namespace: namespace, Registry: cluster.Registry() + "/" + namespace, InsecureRegistry: true})
}

func TestPreparedWorkersApplyForATask(t *testing.T) {
	r := openWithRegistry(t)
	t.Setenv("MRCTL_CACHE_DIR", t.TempDir())
	r.builder = must(images.NewBuilder(nil))
	const function = "../../plugins/wordcount"
	built := must(r.Prepare(t.Context(), runner.Code{Function: function}))
	for name, code := range map[string]runner.Code{
		"function": {Function: function},
		"based":    {Function: function, Image: cluster.BusyboxImage()},
		"commands": {Commands: true, Image: cluster.BusyboxImage()},
		"built":    {Image: built.Image},
	} {
		t.Run(name, func(t *testing.T) {
			program := must(r.Prepare(t.Context(), code))
			if !strings.Contains(program.Image, "@sha256:") || program.Identity.Code == "" || (code.Image == "") != (program.Identity.Base == "") {
				t.Errorf("program = %+v", program)
			}
			spec := runnertest.Spec(t, program)
			spec.Program = program
			w := must(r.Start(t.Context(), spec))
			calls := wire.Receive[wire.Call](w)
			if call := <-calls; call.ApplyTask == nil {
				t.Errorf("the worker did not apply: %+v", w.Wait())
			}
			w.Kill()
			for range calls {
			}
		})
	}
	unreadable := runner.Code{Commands: true, Image: cluster.Registry() + "/absent:tag"}
	if first := must(r.Prepare(t.Context(), unreadable)); first.Identity == must(r.Prepare(t.Context(), unreadable)).Identity {
		t.Error("an image that cannot be read counts as unchanged")
	}
	if _, err := r.Prepare(t.Context(), runner.Code{Image: cluster.BusyboxImage()}); err == nil || !strings.Contains(err.Error(), "not made by mrctl build") {
		t.Errorf("an image with no function: %v", err)
	}
}

func TestPublishForSeveralArchitectures(t *testing.T) {
	r := openWithRegistry(t)
	busybox, builds := must(r.lookUp(t.Context(), cluster.BusyboxImage())).variants["amd64"], 0
	u := upload{"test", nil, []string{"amd64", "arm64"}, func(architecture string) (v1.Image, error) {
		builds++
		file := must(busybox.ConfigFile()).DeepCopy()
		file.Architecture = architecture
		return mutate.ConfigFile(busybox, file)
	}}
	pushed := must(r.publish(t.Context(), u))
	if again := must(r.publish(t.Context(), u)); again != pushed || builds != 2 {
		t.Errorf("after %d builds, %s became %s", builds, pushed, again)
	}
	if !must(remote.Head(must(r.parseReference(pushed)))).MediaType.IsIndex() {
		t.Errorf("%s is no index", pushed)
	}
	program := runner.Program{Image: pushed, Worker: []string{"/bin/sh"}}
	w := runnertest.Start(t, r, runnertest.Spec(t, program))
	w.Expect(`grep -m1 -o CERTIFICATE "${SSL_CERT_DIR%%:*}/roots.pem"`, "CERTIFICATE")
	w.Kill()

	r.capacity.architectures = []string{"arm64", "riscv64"}
	if got := must(r.lookUp(t.Context(), pushed)).architectures; !slices.Equal(got, []string{"arm64"}) {
		t.Errorf("shared architectures: %q", got)
	}
	_, err := r.Prepare(t.Context(), runner.Code{Commands: true, Image: cluster.BusyboxImage()})
	if err == nil || !strings.Contains(err.Error(), "linux/arm64") {
		t.Errorf("an image for other nodes: %v", err)
	}
	r.architectures[imagePair{image: pushed}] = []string{"arm64"}
	r.patience.busy = r.patience.noNode
	_, err = r.Start(t.Context(), runnertest.Spec(t, program))
	expectPermanent(t, err, "affinity")
}
