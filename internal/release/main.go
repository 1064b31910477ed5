// Release builds mrctl's archives for Linux and macOS, and their checksums. Run
// it in a checkout:
//
//	go run ./internal/release [-o dist] [-version V] [-only linux/amd64]
//
// Of this module it imports only images, for the names of the workers.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mrctl/mrctl/images"
)

var platforms = []images.Platform{
	{OS: "linux", Arch: "amd64"},
	{OS: "linux", Arch: "arm64"},
	{OS: "darwin", Arch: "amd64"},
	{OS: "darwin", Arch: "arm64"},
}

// A version goes into file names and the linker's flags.
var validVersion = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+_-]*$`)

func main() {
	out := flag.String("o", "dist", "the `folder` for the archives")
	version := flag.String("version", "", "the `version` (default: from git describe)")
	only := flag.String("only", "", "build for one `platform`, such as linux/amd64")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*out, *version, *only); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(out, version, only string) error {
	targets := slices.DeleteFunc(slices.Clone(platforms), func(p images.Platform) bool { return only != "" && p.String() != only })
	if len(targets) == 0 {
		return fmt.Errorf("-only %s: choose one of %v", only, platforms)
	}
	if version == "" {
		version = describe()
	}
	if !validVersion.MatchString(version) {
		return fmt.Errorf("version %q may hold only letters, digits and .+_-; set one with -version", version)
	}
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "mrctl-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	return release{root: root, scratch: scratch, version: version}.write(out, targets)
}

// describe names the checkout's commit, or says "dev" outside git.
func describe() string {
	out, err := exec.Command("git", "describe", "--tags", "--always", "--dirty").Output()
	if err != nil {
		return "dev"
	}
	return strings.TrimSpace(string(out))
}

func moduleRoot() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env: %w", err)
	}
	root, name := filepath.Split(strings.TrimSpace(string(out)))
	if name != "go.mod" {
		return "", errors.New("run this in a checkout of mrctl")
	}
	return root, nil
}
