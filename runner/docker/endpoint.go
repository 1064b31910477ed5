package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"
)

// endpoint says how to reach an engine.
type endpoint struct {
	Host          string
	SkipTLSVerify bool
	// certDir may hold ca.pem, cert.pem and key.pem. It is empty without TLS.
	certDir string
}

// findEndpoint follows the docker command: DOCKER_HOST, then DOCKER_CONTEXT,
// then the current context. The client library knows only the first.
func findEndpoint() (endpoint, error) {
	home, _ := os.UserHomeDir()
	configDir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	host := os.Getenv(client.EnvOverrideHost)
	if host == "" {
		var config struct{ CurrentContext string }
		// The docker command also carries on without a readable file.
		_ = readJSON(filepath.Join(configDir, "config.json"), &config)
		if name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.CurrentContext, "default"); name != "default" {
			return contextEndpoint(configDir, name)
		}
		host = client.DefaultDockerHost
	}
	if !strings.Contains(host, "://") {
		host = "tcp://" + host
	}
	e := endpoint{Host: host}
	if verify := os.Getenv(client.EnvTLSVerify) != ""; verify || os.Getenv("DOCKER_TLS") != "" {
		e.SkipTLSVerify = !verify
		e.certDir = cmp.Or(os.Getenv(client.EnvOverrideCertPath), configDir)
	}
	return e, nil
}

func contextEndpoint(configDir, name string) (endpoint, error) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct{ Endpoints struct{ Docker endpoint } }
	err := readJSON(filepath.Join(configDir, "contexts", "meta", id, "meta.json"), &meta)
	e := meta.Endpoints.Docker
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return e, fmt.Errorf("there is no Docker context %q: choose one from `docker context ls`", name)
	case err != nil:
		return e, fmt.Errorf("cannot read the Docker context %q: %w", name, err)
	case e.Host == "":
		return e, fmt.Errorf("the Docker context %q names no engine: choose another from `docker context ls`", name)
	}
	if dir := filepath.Join(configDir, "contexts", "tls", id, "docker"); e.SkipTLSVerify || existing(dir) != "" {
		e.certDir = dir
	}
	return e, nil
}

func (e endpoint) newClient() (*client.Client, error) {
	if strings.HasPrefix(e.Host, "ssh://") {
		return nil, fmt.Errorf("the Docker engine at %s cannot see this machine's files: run mrctl on the engine's machine", e.Host)
	}
	var options []client.Opt
	if e.certDir != "" && !strings.HasPrefix(e.Host, "unix://") {
		config, err := tlsconfig.Client(tlsconfig.Options{
			CAFile:             existing(filepath.Join(e.certDir, "ca.pem")),
			CertFile:           existing(filepath.Join(e.certDir, "cert.pem")),
			KeyFile:            existing(filepath.Join(e.certDir, "key.pem")),
			InsecureSkipVerify: e.SkipTLSVerify,
			ExclusiveRootPools: true,
		})
		if err != nil {
			return nil, fmt.Errorf("cannot use the Docker certificates in %s: %w", e.certDir, err)
		}
		transport := &http.Transport{TLSClientConfig: config}
		options = append(options, client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}))
	}
	options = append(options, client.WithHost(e.Host), client.WithVersionFromEnv(), client.WithAPIVersionNegotiation())
	return client.NewClientWithOpts(options...)
}

// existing returns path if something is there, and else "".
func existing(path string) string {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return path
}

func readJSON[T any](path string, value *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}
