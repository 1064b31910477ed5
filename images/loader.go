package images

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// library matches a line of a loader's list: "libc.so.6 => /lib/libc.so.6 (0x7f00)".
var library = regexp.MustCompile(`(?m)^\s*(\S+) => (/.*) \(0x[0-9a-f]+\)$`)

// copyLibraries copies the ELF loader and the libraries of a dynamically linked
// binary to dir, so that it runs in an image with another C library or none. It
// returns the loader's name, which is empty if the binary needs none.
func copyLibraries(ctx context.Context, dir, binary string, p Platform) (string, error) {
	if p.OS != "linux" {
		return "", nil
	}
	loader, err := loaderOf(binary)
	if loader == "" {
		return "", err
	}
	// The loaders of glibc and musl both answer this, and only they know their search rules.
	cmd := exec.CommandContext(ctx, loader, "--list", binary)
	cmd.Env = []string{}
	list, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s --list: %w: %s", loader, err, list)
	}
	for _, match := range library.FindAllStringSubmatch(string(list), -1) {
		if err := copyFile(filepath.Join(dir, filepath.Base(match[1])), match[2]); err != nil {
			return "", err
		}
	}
	name := filepath.Base(loader)
	return name, copyFile(filepath.Join(dir, name), loader)
}

// loaderOf returns the path of an ELF binary's loader, or none if it is static.
func loaderOf(binary string) (string, error) {
	file, err := elf.Open(binary)
	if err != nil {
		return "", err
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return strings.TrimRight(string(name), "\x00"), err
		}
	}
	return "", nil
}
