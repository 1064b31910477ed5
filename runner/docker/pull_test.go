package docker

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/crypto/bcrypt"

	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/runner/runnertest"
)

// privateRegistry is a real registry on loopback that asks for a password.
type privateRegistry struct {
	address string
	login   authn.Basic
}

func startRegistry(t *testing.T) privateRegistry {
	program := testenv.Require(t, "docker-registry")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	registry := privateRegistry{free.Addr().String(), authn.Basic{Username: "tester", Password: rand.Text()}}
	hash, err := bcrypt.GenerateFromPassword([]byte(registry.login.Password), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "htpasswd"), fmt.Sprintf("%s:%s\n", registry.login.Username, hash))
	writeFile(t, filepath.Join(dir, "config.yml"), fmt.Sprintf(`
version: 0.1
storage: {filesystem: {rootdirectory: %[1]s/data}}
http: {addr: "%[2]s"}
auth: {htpasswd: {realm: test, path: %[1]s/htpasswd}}
`, dir, registry.address))
	server := exec.CommandContext(t.Context(), program, "serve", filepath.Join(dir, "config.yml"))
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	runnertest.Eventually(t, "the registry listens", func() bool {
		connection, err := net.Dial("tcp", registry.address)
		return err == nil && connection.Close() == nil
	})
	return registry
}

// push adds a new image that the engine does not have.
func (p privateRegistry) push(t *testing.T, arch string) string {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	image, err := random.Image(1<<20, 2)
	must(err)
	config, err := image.ConfigFile()
	must(err)
	config.OS, config.Architecture = "linux", arch
	image, err = mutate.ConfigFile(image, config)
	must(err)
	tag, err := name.NewTag(p.address + "/private:" + strings.ToLower(rand.Text()))
	must(err)
	must(remote.Write(tag, image, remote.WithAuth(&p.login)))
	t.Cleanup(func() { _ = exec.Command("docker", "rmi", tag.String()).Run() })
	return tag.String()
}

func TestPull(t *testing.T) {
	testenv.Docker(t)
	registry := startRegistry(t)
	var reports []progress
	r := newRunner(t, Options{Pulling: func(_ string, done, total int64) { reports = append(reports, progress{done, total}) }})
	login := registry.login

	helpers := t.TempDir()
	writeFile(t, filepath.Join(helpers, "docker-credential-test"),
		fmt.Sprintf("#!/bin/sh\necho '{\"Username\": %q, \"Secret\": %q}'\n", login.Username, login.Password))
	t.Setenv("PATH", helpers+":"+os.Getenv("PATH"))
	stored := base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + login.Password))

	for name, c := range map[string]struct{ config, failure string }{
		"stored":         {config: fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registry.address, stored)},
		"helper":         {config: fmt.Sprintf(`{"credHelpers": {%q: "test"}}`, registry.address)},
		"none":           {config: "{}", failure: "docker login"},
		"missing helper": {config: `{"credsStore": "missing"}`, failure: "docker-credential-missing"},
	} {
		t.Run(name, func(t *testing.T) {
			image, dir := registry.push(t, r.engine.arch()), t.TempDir()
			writeFile(t, filepath.Join(dir, "config.json"), c.config)
			t.Setenv("DOCKER_CONFIG", dir)
			t.Setenv("DOCKER_HOST", r.client.DaemonHost())
			reports = nil
			_, err := r.userImage(t.Context(), image)
			if c.failure != "" {
				expectError(t, err, image, c.failure)
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if len(reports) < 2 || reports[len(reports)-1].Current != reports[len(reports)-1].Total {
				t.Errorf("progress = %v, want a start and an end", reports)
			}
			reports = nil
			if _, err := r.userImage(t.Context(), image); err != nil || len(reports) > 0 {
				t.Errorf("an image that is present gave %v and progress %v", err, reports)
			}
		})
	}
}

func TestProgressOfAPullThatFails(t *testing.T) {
	const body = `
{"status": "Downloading", "id": "a", "progressDetail": {"current": 10, "total": 100}}
{"status": "Downloading", "id": "b", "progressDetail": {"current": 5, "total": 50}}
{"status": "Download complete", "id": "a", "progressDetail": {}}
{"status": "Extracting", "id": "a", "progressDetail": {"current": 1, "total": 100}}
{"errorDetail": {"message": "no space left"}}`
	layers := download{}
	expectError(t, readMessages(strings.NewReader(body), func(m message) { layers.update(m) }), "no space left")
	if done, total := layers.sum(); done != 105 || total != 150 {
		t.Errorf("%d of %d bytes, want 105 of 150", done, total)
	}
}
