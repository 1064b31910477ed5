package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/mrctl/mrctl/bench/data"
)

// bench is what all trials share.
type bench struct {
	options
	// source is the module's folder, and mrctl the program built from it.
	source, mrctl string
	engine        *engine
	machine       string
	// built holds the code whose image is ready.
	built map[string]bool
}

func newBench(ctx context.Context, o options) (*bench, error) {
	b := &bench{options: o, built: map[string]bool{}}
	var err error
	if b.dir, err = filepath.Abs(o.dir); err != nil {
		return nil, err
	}
	if b.source, err = output(command(ctx, "", "go", "list", "-m", "-f", "{{.Dir}}")); err != nil || b.source == "" {
		return nil, errors.Join(errors.New("run the benchmark in mrctl's source folder"), err)
	}
	if b.engine, err = findEngine(ctx); err != nil {
		return nil, fmt.Errorf("the benchmark needs a running Docker engine and the docker command: %w", err)
	}
	bin := filepath.Join(b.dir, "bin")
	b.mrctl = filepath.Join(bin, "mrctl")
	if _, err := output(command(ctx, b.source, "go", "build", "-o", bin+"/", "./cmd/...")); err != nil {
		return nil, err
	}
	b.machine = fmt.Sprintf("%s, %d cores, %.0f GiB; %s/%s; Docker %s; %s; %s",
		processor(ctx), b.engine.NCPU, float64(b.engine.MemTotal)/gib, runtime.GOOS, runtime.GOARCH,
		b.engine.ServerVersion, runtime.Version(), time.Now().Format(time.DateOnly))
	return b, nil
}

func processor(ctx context.Context) string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if model := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); model != nil {
		return string(model[1])
	}
	if model, err := output(command(ctx, "", "sysctl", "-n", "machdep.cpu.brand_string")); err == nil {
		return model
	}
	return "an unnamed processor"
}

func (b *bench) dataDir() string { return filepath.Join(b.dir, "data") }

func (b *bench) makeInput(set data.Set) (data.Input, error) {
	switch {
	case set == data.Set{}:
		return data.Input{}, nil
	case set == books && b.books != "":
		dir, err := filepath.Abs(b.books)
		if err != nil {
			return data.Input{}, err
		}
		return data.Texts(dir)
	case set.Encoding == data.Bzip2:
		if err := require("bzip2"); err != nil {
			return data.Input{}, err
		}
	}
	set = set.Scaled(b.scale)
	if _, err := os.Stat(set.Folder(b.dataDir())); err != nil {
		log.Printf("generating %s", filepath.Base(set.Folder("")))
	}
	return set.Make(b.dataDir())
}

// dropIfHuge deletes the largest sort inputs, which take seconds to make again and much disk to keep.
func (b *bench) dropIfHuge(set data.Set) {
	if set = set.Scaled(b.scale); set.Kind == data.Records && set.Bytes > 2*gib && !b.keep {
		if err := os.RemoveAll(set.Folder(b.dataDir())); err != nil {
			log.Print(err)
		}
	}
}

// warm reads a folder's files into the page cache.
func warm(dir string) error {
	if dir == "" {
		return nil
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(io.Discard, file)
		return err
	})
}

// timed takes the wall time of work, once earlier writes have reached the disk.
func timed(work func() error) (sample, error) {
	syscall.Sync()
	start := time.Now()
	err := work()
	return sample{seconds: time.Since(start).Round(100 * time.Microsecond).Seconds()}, err
}

// timeCommand times a whole process, and returns its output.
func timeCommand(cmd *exec.Cmd) (s sample, stdout string, err error) {
	s, err = timed(func() (err error) {
		stdout, err = output(cmd)
		return err
	})
	return s, stdout, err
}

// command is interrupted and not killed when ctx ends, so that it can remove its containers.
func command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 30 * time.Second
	return cmd
}

// output runs cmd and returns its trimmed output. Its error has the end of stderr.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		end := stderr.Bytes()[max(0, stderr.Len()-3000):]
		err = fmt.Errorf("%s in %s: %w\n%s", filepath.Base(cmd.Path), filepath.Clean(cmd.Dir), err, bytes.TrimSpace(end))
	}
	return strings.TrimSpace(string(stdout)), err
}

func require(programs ...string) error {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is not on PATH: install it with your system's package manager, or leave this row out with -run", program)
		}
	}
	return nil
}
