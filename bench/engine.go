package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/testenv"
)

// engine is the Docker engine, reached by plain HTTP, so that the cost of a
// bare container owes nothing to mrctl's runner.
type engine struct {
	client        http.Client
	NCPU          int
	MemTotal      int64
	ServerVersion string
}

func findEngine(ctx context.Context) (*engine, error) {
	host, err := output(command(ctx, "", "docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}"))
	if err != nil {
		return nil, err
	}
	socket, local := strings.CutPrefix(host, "unix://")
	if !local {
		return nil, fmt.Errorf("the engine at %s is not on a local socket", host)
	}
	e := new(engine)
	e.client.Transport = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
	info, err := e.call(ctx, http.MethodGet, "/info", "")
	if err != nil {
		return nil, err
	}
	return e, json.Unmarshal(info, e)
}

func (e *engine) call(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://docker"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := e.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("docker: %s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer, err
}

func (e *engine) kill(ctx context.Context, id string) error {
	_, err := e.call(ctx, http.MethodPost, "/containers/"+id+"/kill", "")
	return err
}

// runBare creates, starts, waits for and removes the cheapest container there is.
func (e *engine) runBare(ctx context.Context, image string) (err error) {
	// An interruption must not leave it behind.
	ctx = context.WithoutCancel(ctx)
	answer, err := e.call(ctx, http.MethodPost, "/containers/create", fmt.Sprintf(
		`{"Image": %q, "Cmd": ["true"], "NetworkDisabled": true, "HostConfig": {"NetworkMode": "none", "LogConfig": {"Type": "none"}}}`, image))
	if err != nil {
		return err
	}
	var container struct {
		ID         string
		StatusCode int
	}
	if err := json.Unmarshal(answer, &container); err != nil {
		return err
	}
	path := "/containers/" + container.ID
	defer func() {
		_, removal := e.call(ctx, http.MethodDelete, path+"?force=true", "")
		err = errors.Join(err, removal)
	}()
	if _, err := e.call(ctx, http.MethodPost, path+"/start", ""); err != nil {
		return err
	}
	if answer, err = e.call(ctx, http.MethodPost, path+"/wait", ""); err != nil {
		return err
	}
	if err := json.Unmarshal(answer, &container); err != nil || container.StatusCode != 0 {
		return fmt.Errorf("a bare container ended with %s", answer)
	}
	return nil
}

// runByCommand is runBare as people type it.
func (*engine) runByCommand(ctx context.Context, image string) error {
	_, err := output(command(ctx, "", "docker", "run", "--rm", "--network", "none", image, "true"))
	return err
}

// sameAsMrctl runs as many containers at once as mrctl does by default.
const sameAsMrctl = 0

func containers(name, label string, count, atOnce int, run func(*engine, context.Context, string) error) *trial {
	return &trial{name: name, label: label, prepare: func(_ context.Context, p *place) (sampler, error) {
		image, err := testenv.MakeBusyboxImage()
		return func(ctx context.Context) (sample, error) {
			return timed(func() error {
				return parallel.AtMost(ctx, cmp.Or(atOnce, p.engine.NCPU), count, func(ctx context.Context, _ int) error {
					if err := ctx.Err(); err != nil {
						return err
					}
					return run(p.engine, ctx, image)
				})
			})
		}, err
	}}
}
