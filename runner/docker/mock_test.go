package docker

import (
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/system"

	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/runnertest"
)

// socketPath is short, as a socket's path must be.
func socketPath(t *testing.T) string {
	dir, err := os.MkdirTemp("", "engine")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, "socket")
}

func serve(t *testing.T, socket string, handler http.Handler) (host string) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return "unix://" + socket
}

// mockEngine describes itself as told, and refuses to create containers.
type mockEngine struct {
	info     system.Info
	refusal  string
	requests chan container.CreateRequest
}

func newMockEngine(cpus int) *mockEngine {
	return &mockEngine{
		info:     system.Info{OSType: "linux", NCPU: cpus, MemTotal: 1 << 30, MemoryLimit: true, SwapLimit: true, PidsLimit: true},
		requests: make(chan container.CreateRequest, 1),
	}
}

func (m *mockEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Api-Version", "1.52")
	w.Header().Set("Content-Type", "application/json")
	switch filepath.Base(r.URL.Path) {
	case "info":
		_ = json.NewEncoder(w).Encode(m.info)
	case "json":
		fmt.Fprint(w, "[]")
	case "create":
		var request container.CreateRequest
		_ = json.NewDecoder(r.Body).Decode(&request)
		m.requests <- request
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"message": %q}`, m.refusal)
	}
}

// isolateSettings hides the machine's Docker settings, and returns the folder for new ones.
func isolateSettings(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	for _, name := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"} {
		t.Setenv(name, "")
	}
	return dir
}

// tryStart returns a runner on the mock, what it asks the mock for, and Start's error.
func (m *mockEngine) tryStart(t *testing.T) (*Runner, container.CreateRequest, error) {
	isolateSettings(t)
	t.Setenv("DOCKER_HOST", serve(t, socketPath(t), m))
	r := newRunner(t, Options{})
	_, err := r.Start(t.Context(), runnertest.Spec(t, shell("image")))
	return r, <-m.requests, err
}

func TestSettingsFollowTheEngine(t *testing.T) {
	caller := fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())
	groups, _ := os.Getgroups()
	security := func(options ...string) func(*system.Info) {
		return func(info *system.Info) { info.SecurityOptions = options }
	}
	for name, c := range map[string]struct {
		engine func(*system.Info)
		holds  func(container.CreateRequest) bool
	}{
		"plain": {security("name=seccomp,profile=builtin"), func(c container.CreateRequest) bool {
			h := c.HostConfig
			return c.User == caller && len(h.GroupAdd) == len(groups) && slices.Equal(h.SecurityOpt, []string{"no-new-privileges"}) &&
				h.UsernsMode == "" && h.MemorySwap == h.Memory && len(c.Env) == 0 && len(h.Binds) == 0
		}},
		"rootless": {security("name=seccomp,profile=builtin", "name=rootless"), func(c container.CreateRequest) bool {
			return c.User == "0:0" && len(c.HostConfig.GroupAdd) == 0
		}},
		"remapped users": {security("name=userns"), func(c container.CreateRequest) bool {
			return c.User == caller && c.HostConfig.UsernsMode == "host"
		}},
		"SELinux": {security("name=selinux"), func(c container.CreateRequest) bool {
			// Only Binds can ask for relabelling.
			return slices.Contains(c.HostConfig.SecurityOpt, "label=disable") && len(c.HostConfig.Binds) == 0
		}},
		"Docker Desktop": {func(info *system.Info) { info.OperatingSystem = "Docker Desktop" }, func(c container.CreateRequest) bool {
			return c.User == map[string]string{"linux": "0:0", "darwin": caller}[runtime.GOOS]
		}},
		"cgroup v2": {func(info *system.Info) { info.CgroupVersion = "2" }, func(c container.CreateRequest) bool {
			return c.HostConfig.CgroupnsMode.IsPrivate()
		}},
		"swap not counted": {func(info *system.Info) { info.SwapLimit = false }, func(c container.CreateRequest) bool {
			return c.HostConfig.MemorySwappiness != nil && *c.HostConfig.MemorySwappiness == 0
		}},
	} {
		t.Run(name, func(t *testing.T) {
			mock := newMockEngine(1)
			c.engine(&mock.info)
			r, request, _ := mock.tryStart(t)
			if !c.holds(request) || len(r.Info().Warnings) > 0 {
				sent, _ := json.Marshal(request)
				t.Errorf("warned %q and sent %s", r.Info().Warnings, sent)
			}
		})
	}
}

func TestEngineWithoutMemoryLimits(t *testing.T) {
	mock := newMockEngine(1)
	mock.info.MemoryLimit = false
	r, _, _ := mock.tryStart(t)
	if warnings := r.Info().Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "cannot limit a task's memory") {
		t.Errorf("warnings = %q", warnings)
	}
}

func TestFolderNotSharedWithDockerDesktop(t *testing.T) {
	mock := newMockEngine(1)
	mock.refusal = "Mounts denied: \nThe path /data is not shared from the host and is not known to Docker."
	_, _, err := mock.tryStart(t)
	expectPermanent(t, err, "cannot see this machine's files", "/data")
}

// writeContext returns the folder for the context's certificates.
func writeContext(t *testing.T, config, name, host string) string {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	writeFile(t, filepath.Join(config, "contexts", "meta", id, "meta.json"),
		fmt.Sprintf(`{"Name":%q,"Metadata":{},"Endpoints":{"docker":{"Host":%q,"SkipTLSVerify":false}}}`, name, host))
	return filepath.Join(config, "contexts", "tls", id, "docker")
}

func expectEngine(t *testing.T, cpus int) {
	t.Helper()
	if info := newRunner(t, Options{}).Info(); info.Slots != cpus || info.Memory != 1<<30 {
		t.Errorf("reached %+v, want the engine with %d CPUs", info, cpus)
	}
}

func TestChoiceOfEngine(t *testing.T) {
	config := isolateSettings(t)
	writeContext(t, config, "current", serve(t, socketPath(t), newMockEngine(1)))
	writeContext(t, config, "named", serve(t, socketPath(t), newMockEngine(2)))
	writeFile(t, filepath.Join(config, "config.json"), `{"currentContext": "current"}`)
	expectEngine(t, 1)
	t.Setenv("DOCKER_CONTEXT", "named")
	expectEngine(t, 2)
	t.Setenv("DOCKER_HOST", serve(t, socketPath(t), newMockEngine(3)))
	expectEngine(t, 3)
}

func TestEngineOverTLS(t *testing.T) {
	server := httptest.NewTLSServer(newMockEngine(4))
	t.Cleanup(server.Close)
	host := "tcp://" + server.Listener.Addr().String()
	certificates := writeContext(t, isolateSettings(t), "secure", host)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	writeFile(t, filepath.Join(certificates, "ca.pem"), string(authority))
	t.Setenv("DOCKER_CONTEXT", "secure")
	expectEngine(t, 4)

	t.Setenv("DOCKER_HOST", host)
	t.Setenv("DOCKER_TLS_VERIFY", "1")
	_, err := New(t.Context(), Options{})
	expectError(t, err, "certificate")
	t.Setenv("DOCKER_CERT_PATH", certificates)
	expectEngine(t, 4)
}

func TestNoEngine(t *testing.T) {
	windows := newMockEngine(1)
	windows.info.OSType = "windows"
	private := socketPath(t)
	cases := map[string][2]string{
		"cannot reach":      {"DOCKER_HOST", "unix://" + socketPath(t)},
		"no Docker context": {"DOCKER_CONTEXT", "missing"},
		"Linux containers":  {"DOCKER_HOST", serve(t, socketPath(t), windows)},
	}
	// Nothing is denied to root.
	if os.Getuid() != 0 {
		cases["no permission"] = [2]string{"DOCKER_HOST", serve(t, private, newMockEngine(1))}
		if err := os.Chmod(private, 0); err != nil {
			t.Fatal(err)
		}
	}
	for words, variable := range cases {
		t.Run(words, func(t *testing.T) {
			isolateSettings(t)
			t.Setenv(variable[0], variable[1])
			_, err := New(t.Context(), Options{})
			expectError(t, err, words, "--runtime process")
		})
	}
}

func TestCommandsNeedAnImage(t *testing.T) {
	isolateSettings(t)
	t.Setenv("DOCKER_HOST", serve(t, socketPath(t), newMockEngine(1)))
	_, err := newRunner(t, Options{}).Prepare(t.Context(), runner.Code{Commands: true})
	expectError(t, err, "set image")
}
