package worker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"github.com/mrctl/mrctl/internal/sdk/cgroup"
	"github.com/mrctl/mrctl/internal/sdk/plugin"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/wire"
)

// socketDir is short, as a socket's path must be, and not a bind mount, which may not carry sockets.
func (w *worker) socketDir() string {
	if w.Spec.Contained {
		return "/dev/shm"
	}
	return "/tmp"
}

func (w *worker) shareGauge() (err error) {
	if w.gaugeFile, err = os.CreateTemp(w.socketDir(), "mrctl-gauge-"); err != nil {
		return err
	}
	if err := os.Remove(w.gaugeFile.Name()); err != nil {
		return err
	}
	w.gauge, err = plugin.MapGauge(int(w.gaugeFile.Fd()))
	return err
}

// runFunction returns when the function, and all that it started, has ended.
func (w *worker) runFunction(ctx context.Context) (result task.Result, peakMemory int64) {
	p := &process{
		argv: w.Function, dir: filepath.Join(w.root, task.WorkDir), log: w.log,
		gauge: w.gauge, gaugeFile: w.gaugeFile, exited: make(chan struct{}), drained: make(chan struct{}),
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go w.watch(ctx, p)
	result, err := w.callFunction(ctx, p)
	died := err != nil && p.awaitExit(time.Second)
	p.end()

	reason, outcome := "", task.Crashed
	switch {
	case w.Spec.Contained && cgroup.OOMKills() > 0:
		if result.Failure != nil && result.Failure.Outcome == task.OutOfMemory {
			return result, p.peakMemory
		}
		reason, outcome = "a process was killed for using more than its memory", task.OutOfMemory
	case died:
		if reason = "the function's process " + p.describeExit(); errors.Is(err, errNotServing) {
			reason += " before it called mr.Serve"
		}
	case err != nil:
		reason = fmt.Sprintf("the function did not answer: %v", err)
	default:
		return result, p.peakMemory
	}
	failure := &task.Failure{Outcome: outcome, Message: reason, Suspects: w.gauge.Read().Suspects(reason)}
	if failure.Suspects == nil && result.Failure != nil && len(result.Failure.Suspects) > 0 {
		// The function outlived a child that was killed, and knows the record.
		failure.Suspects = result.Failure.Suspects
	}
	return task.Result{Failure: failure}, p.peakMemory
}

// watch ends the function early if the coordinator is gone, or if its result can no longer be trusted.
func (w *worker) watch(ctx context.Context, p *process) {
	surveying := w.Spec.AtMaxMemory && w.Spec.SkipBudget > 0
	for ticks := time.Tick(wire.HeartbeatEvery); ; {
		select {
		case <-ticks:
			if !w.Spec.Contained || surveying || cgroup.OOMKills() == 0 {
				continue
			}
		case <-ctx.Done():
		}
		p.kill()
		return
	}
}

var errNotServing = errors.New("it made no handshake")

func (w *worker) callFunction(ctx context.Context, p *process) (task.Result, error) {
	client := goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:  plugin.Handshake,
		Plugins:          plugin.Plugins,
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		Logger:           hclog.NewNullLogger(),
		SkipHostEnv:      true,
		// The coordinator's watchdog decides how long an init function may take.
		StartTimeout:     math.MaxInt64,
		UnixSocketConfig: &goplugin.UnixSocketConfig{TempDir: w.socketDir()},
		RunnerFunc: func(_ hclog.Logger, handshake *exec.Cmd, socketDir string) (runner.Runner, error) {
			// Environ keeps the last value of each name. The worker's own variables are its image's.
			command := exec.Cmd{Env: append(append(os.Environ(), w.Environment(w.root)...), handshake.Env...)}
			p.env, p.socketDir = command.Environ(), socketDir
			return p, nil
		},
	})
	if _, err := client.Start(); err != nil {
		return task.Result{}, fmt.Errorf("%w: %w", errNotServing, err)
	}
	connection, err := client.Client()
	if err != nil {
		return task.Result{}, err
	}
	function, err := connection.Dispense(plugin.Name)
	if err != nil {
		return task.Result{}, err
	}
	return function.(plugin.Client).Run(ctx, plugin.Request{Root: w.root, Spec: w.Spec})
}
