package manual

import (
	"os"
	"runtime"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
)

// Each script installs mrctl from the clone into $GOBIN.
var installers = map[string]string{
	"from a clone": `go install ./cmd/...`,
	"from a git URL": `module=github.com/mrctl/mrctl commit=$(git rev-parse HEAD)
		export GOPRIVATE=$module GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$PWD.insteadOf GIT_CONFIG_VALUE_0=https://$module
		cd / && go install $module/cmd/...@$commit`,
	"from a release archive": `go run ./internal/release -only $PLATFORM -version v0.0.1
		cd dist
		shasum -a 256 -c checksums.txt
		tar -xzf mrctl_v0.0.1_*.tar.gz --strip-components=1 -C "$GOBIN"
		"$GOBIN/mrctl" version | grep v0.0.1`,
}

func TestInstalledMrctlNeedsNoCheckout(t *testing.T) {
	for name, install := range installers {
		t.Run(name, func(t *testing.T) {
			testenv.Require(t, "shasum")
			checkout, bin, home := clone(t), t.TempDir(), t.TempDir()
			shell(t, checkout, install, "GOBIN="+bin, "PLATFORM="+runtime.GOOS+"/"+runtime.GOARCH)
			if err := os.RemoveAll(checkout); err != nil {
				t.Fatal(err)
			}
			env := []string{firstOnPath(bin), "MRCTL_CACHE_DIR=" + t.TempDir()}
			output := shell(t, home, `mrctl init project && cd project && mrctl run --config job.yaml && test -s out/mr-out-0
				mrctl completion bash | grep -c mrctl && mrctl schema | grep -c max_attempts`, env...)
			wantText(t, output, "Job succeeded")

			// Commands need no Go.
			output = shell(t, home, `mrctl init --language python scripts && cd scripts
				PATH=/nowhere "$BIN/mrctl" run --runtime docker --image "$IMAGE"
				cmp <(sort out/mr-out-*) <(sort ../project/out/mr-out-*)`, append(env, "BIN="+bin, "IMAGE="+testenv.PythonImage(t), "MRCTL_CACHE_DIR="+t.TempDir())...)
			wantText(t, output, "runtime: docker")
		})
	}
}
