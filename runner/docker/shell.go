package docker

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path"
	"syscall"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
	"golang.org/x/term"

	"github.com/mrctl/mrctl/runner"
)

// Shell runs the image's sh in the container. The shell's exit status is not an
// error. One read of stdin may still be pending when Shell returns.
func (w *worker) Shell(ctx context.Context, dir string, env []string) error {
	if err := w.checkShell(ctx); err != nil {
		return err
	}
	stdin := int(os.Stdin.Fd())
	terminal := term.IsTerminal(stdin)
	exec, err := w.runner.client.ContainerExecCreate(ctx, w.id, container.ExecOptions{
		Cmd: []string{"sh"}, WorkingDir: path.Join(runner.Root, dir), Env: env,
		Tty: terminal, AttachStdin: true, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return err
	}
	if terminal {
		state, err := term.MakeRaw(stdin)
		if err != nil {
			return err
		}
		defer func() { _ = term.Restore(stdin, state) }()
	}
	streams, err := w.runner.client.ContainerExecAttach(ctx, exec.ID, container.ExecAttachOptions{Tty: terminal})
	if err != nil {
		return err
	}
	defer streams.Close()
	defer context.AfterFunc(ctx, streams.Close)()
	if terminal {
		defer w.followSize(ctx, exec.ID, stdin)()
	}
	go func(input io.Reader) {
		_, _ = io.Copy(streams.Conn, input)
		_ = streams.CloseWrite()
	}(os.Stdin)
	if terminal {
		_, err = io.Copy(os.Stdout, streams.Reader)
	} else {
		_, err = stdcopy.StdCopy(os.Stdout, os.Stderr, streams.Reader)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// checkShell tries sh first, because the engine reports a failure to start it
// as output and an exit status, which look like the user's own.
func (w *worker) checkShell(ctx context.Context) error {
	cli := w.runner.client
	exec, err := cli.ContainerExecCreate(ctx, w.id, container.ExecOptions{
		Cmd: []string{"sh", "-c", "echo ready"}, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return err
	}
	streams, err := cli.ContainerExecAttach(ctx, exec.ID, container.ExecAttachOptions{})
	if err != nil {
		return err
	}
	defer streams.Close()
	var output bytes.Buffer
	if _, err := stdcopy.StdCopy(&output, &output, streams.Reader); err != nil {
		return err
	}
	if !bytes.HasSuffix(output.Bytes(), []byte("ready\n")) {
		return fmt.Errorf("the image has no sh: set image to one that has, or use --runtime process (%s)", bytes.TrimSpace(output.Bytes()))
	}
	return nil
}

// followSize keeps the shell's terminal as large as the caller's, until stop is called.
func (w *worker) followSize(ctx context.Context, exec string, terminal int) (stop func()) {
	resize := func() {
		if width, height, err := term.GetSize(terminal); err == nil {
			// A shell of the wrong size is still of use.
			_ = w.runner.client.ContainerExecResize(ctx, exec, container.ResizeOptions{Width: uint(width), Height: uint(height)})
		}
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	resize()
	go func() {
		for range resized {
			resize()
		}
	}()
	return func() {
		signal.Stop(resized)
		close(resized)
	}
}
