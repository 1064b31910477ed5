package images

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// sdkMount is where the go command sees the SDK, through the overlay. A binary
// records the folders of replaced modules, so this one is the same everywhere.
const sdkMount = "/mrctl-sdk"

// compiler runs the go command for one module and one platform.
type compiler struct {
	module *userModule
	// dir is where the command runs, and scratch holds its private files.
	dir, scratch string
	command      string
	env          []string
	goEnv        struct{ GOROOT, GOCACHE, GOMODCACHE string }
	// shown maps private files to the user's files that they stand for.
	shown map[string]string
}

var errNoGo = errors.New("the go command is not on PATH; install Go from https://go.dev/dl")

// newCompiler adds the SDK to a module and finds a toolchain for it. The caller
// closes the compiler.
func newCompiler(ctx context.Context, cache *cache, module *userModule, dir string, p Platform) (*compiler, error) {
	command, err := exec.LookPath("go")
	if err != nil {
		return nil, errNoGo
	}
	scratch, err := cache.scratch()
	if err != nil {
		return nil, err
	}
	c := &compiler{module: module, dir: dir, scratch: scratch, command: command}
	// The user's settings may say where modules come from, but must not shape the binary.
	// An empty variable would leave a setting of go env -w in force.
	c.env = append(os.Environ(), "GOOS="+p.OS, "GOARCH="+p.Arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0",
		"GOFLAGS=-modcacherw", "GOEXPERIMENT=,", "GOFIPS140=off", "GO111MODULE=on", "GOWORK=off",
		"TMPDIR="+filepath.Join(scratch, "tmp"))
	if err = c.writeModule(); err == nil {
		err = c.findToolchain(ctx, cache)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *compiler) close() { os.RemoveAll(c.scratch) }

// writeModule writes the files behind -modfile and -overlay.
func (c *compiler) writeModule() error {
	if err := useSDK(c.module.file, sdkMount); err != nil {
		return err
	}
	sdk, err := sdkFiles()
	if err != nil {
		return err
	}
	for name, data := range sdk {
		c.module.overlay[filepath.Join(sdkMount, name)] = data
	}
	private := map[string][]byte{"go.mod": formatModFile(c.module.file), "go.sum": append(c.module.sums, sdk["go.sum"]...)}
	c.shown = map[string]string{filepath.Join(c.scratch, "go.mod"): filepath.Join(c.module.root, "go.mod")}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for name, data := range c.module.overlay {
		standIn := "overlay-" + strconv.Itoa(len(private)) + "-" + filepath.Base(name)
		private[standIn] = data
		overlay.Replace[name] = filepath.Join(c.scratch, standIn)
		c.shown[overlay.Replace[name]] = name
	}
	if private["overlay.json"], err = json.Marshal(overlay); err != nil {
		return err
	}
	for name, data := range private {
		if err := os.WriteFile(filepath.Join(c.scratch, name), data, 0o600); err != nil {
			return err
		}
	}
	return os.Mkdir(filepath.Join(c.scratch, "tmp"), 0o700)
}

// findToolchain asks from the scratch folder, as an older go command switches
// to the toolchain that a go.mod needs only when it finds that file by itself.
func (c *compiler) findToolchain(ctx context.Context, cache *cache) error {
	out, err := c.run(ctx, c.scratch, "env", "-json", "GOROOT", "GOCACHE", "GOMODCACHE")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(out, &c.goEnv); err != nil {
		return fmt.Errorf("reading the output of %s env: %w", c.command, err)
	}
	// Without a home folder, the go command has nowhere to keep anything.
	if !usable(c.goEnv.GOCACHE) {
		c.env = append(c.env, "GOCACHE="+cache.path(goFolder, "build"))
	}
	if !usable(c.goEnv.GOMODCACHE) {
		c.goEnv.GOMODCACHE = cache.path(goFolder, "pkg", "mod")
		c.env = append(c.env, "GOMODCACHE="+c.goEnv.GOMODCACHE, "GOPATH="+cache.path(goFolder))
	}
	c.command = filepath.Join(c.goEnv.GOROOT, "bin", "go")
	c.env = append(c.env, "GOROOT="+c.goEnv.GOROOT, "GOTOOLCHAIN=local")
	return nil
}

func usable(dir string) bool { return filepath.IsAbs(dir) && os.MkdirAll(dir, 0o777) == nil }

// build makes a static binary that says nothing of this machine.
func (c *compiler) build(ctx context.Context, binary string, arguments ...string) error {
	_, err := c.runInModule(ctx, "build", slices.Concat([]string{"-ldflags=-s -w -buildid=", "-o", binary}, arguments))
	return err
}

// listedPackage holds the fields of go list that say what a package is made from.
type listedPackage struct {
	Dir, ImportPath string
	Standard        bool
	EmbedPatterns   []string
	Module          struct{ GoMod string }
}

// noteToolchain makes an upgrade of Go cause a new build.
func (c *compiler) noteToolchain(in *inputs) error {
	return in.add(input{Kind: fileInput, Path: filepath.Join(c.goEnv.GOROOT, "VERSION")})
}

// noteInputs adds what feeds targets, but for the SDK and the module cache, which do not change.
func (c *compiler) noteInputs(ctx context.Context, in *inputs, targets []string) error {
	out, err := c.runInModule(ctx, "list", slices.Concat([]string{"-deps", "-json=Dir,ImportPath,Standard,EmbedPatterns,Module"}, targets))
	if err != nil {
		return err
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var pkg listedPackage
		if err := decoder.Decode(&pkg); err != nil {
			return fmt.Errorf("reading the output of go list: %w", err)
		}
		if pkg.Standard || within(pkg.Dir, sdkMount) || within(pkg.Dir, c.goEnv.GOMODCACHE) {
			continue
		}
		// Files that were named one by one have been read already.
		if pkg.ImportPath != "command-line-arguments" {
			err = errors.Join(err, in.add(input{Kind: packageInput, Path: pkg.Dir}))
		}
		if pkg.Module.GoMod != "" && !within(pkg.Module.GoMod, c.scratch) {
			err = errors.Join(err, in.add(input{Kind: fileInput, Path: pkg.Module.GoMod}))
		}
		for _, pattern := range pkg.EmbedPatterns {
			err = errors.Join(err, in.add(input{Kind: embedInput, Path: pkg.Dir, Pattern: pattern}))
		}
	}
	return errors.Join(err, c.noteToolchain(in))
}

func within(name, dir string) bool { return strings.HasPrefix(name+"/", filepath.Clean(dir)+"/") }

func (c *compiler) runInModule(ctx context.Context, verb string, args []string) ([]byte, error) {
	return c.run(ctx, c.dir, slices.Concat([]string{verb, "-trimpath", "-buildvcs=false", "-mod=mod",
		"-modfile", filepath.Join(c.scratch, "go.mod"), "-overlay", filepath.Join(c.scratch, "overlay.json")}, args)...)
}

func (c *compiler) run(ctx context.Context, dir string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, c.command, args...)
	cmd.Dir, cmd.Env = dir, append(slices.Clip(c.env), "PWD="+dir)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 2 * time.Second
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case stderr.Len() == 0:
		return nil, fmt.Errorf("%s %s: %w", c.command, args[0], err)
	}
	return nil, compileError(c.explain(stderr.String()))
}

// compileError is what the compiler or the go command said.
type compileError string

func (e compileError) Error() string { return "it does not compile:\n" + string(e) }

// position matches the file's name in a line such as "./main.go:3:7: undefined: x".
var position = regexp.MustCompile(`^(\s*)([^:\s][^:]*\.(?:go|s|mod))(:\d.*)`)

// explain rewrites the go command's messages to name the user's files in full.
func (c *compiler) explain(messages string) string {
	var lines []string
	for line := range strings.SplitSeq(strings.TrimSpace(messages), "\n") {
		if strings.HasPrefix(line, "# ") || strings.HasPrefix(line, "go: downloading ") {
			continue
		}
		if match := position.FindStringSubmatch(line); match != nil && !filepath.IsAbs(match[2]) {
			line = match[1] + filepath.Join(c.dir, match[2]) + match[3]
		}
		for private, name := range c.shown {
			line = strings.ReplaceAll(line, private, name)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
