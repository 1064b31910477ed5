package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"time"

	"github.com/mrctl/mrctl/images"
)

const checksumsName = "checksums.txt"

type release struct {
	// root is the checkout, and scratch holds the binaries.
	root, scratch string
	version       string
}

// member is a file in an archive: a document, or a command compiled for a platform.
type member struct {
	name     string
	command  string
	platform images.Platform
}

// members lists an archive. Containers of either architecture need a Linux
// worker, and the process runtime needs the platform's own. Documents come
// first, so that a missing one is found before anything is compiled.
func members(target images.Platform) []member {
	list := []member{{name: "LICENSE"}, {name: "README.md"}, {"mrctl", "mrctl", target}}
	for _, p := range platforms {
		if p.OS == "linux" || p == target {
			list = append(list, member{images.ReleasedWorker(p), "mrctl-worker", p})
		}
	}
	return list
}

// write writes the archives, and a list of their checksums that sha256sum -c reads.
func (r release) write(out string, targets []images.Platform) error {
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var checksums []byte
	for _, target := range targets {
		folder := fmt.Sprintf("mrctl_%s_%s_%s", r.version, target.OS, target.Arch)
		archive, err := r.pack(folder, members(target))
		if err != nil {
			return err
		}
		name := folder + ".tar.gz"
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o666); err != nil {
			return err
		}
		fmt.Println(filepath.Join(out, name))
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join(out, checksumsName), checksums, 0o666)
}

// pack returns an archive with no times or owners in it, so that it repeats.
func (r release) pack(folder string, list []member) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, m := range list {
		data, err := r.read(m)
		if err != nil {
			return nil, err
		}
		header := &tar.Header{Name: path.Join(folder, m.name), Mode: 0o644, Size: int64(len(data)), ModTime: time.Unix(0, 0)}
		if m.command != "" {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return packed.Bytes(), err
}

// read returns a member's content. A binary that several archives hold is compiled once.
func (r release) read(m member) ([]byte, error) {
	if m.command == "" {
		return os.ReadFile(filepath.Join(r.root, m.name))
	}
	binary := filepath.Join(r.scratch, m.platform.String(), m.command)
	if data, err := os.ReadFile(binary); err == nil {
		return data, nil
	}
	fmt.Fprintf(os.Stderr, "Compiling %s for %s\n", m.command, m.platform)
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false",
		"-ldflags=-s -w -buildid= -X main.version="+r.version, "-o", binary, "./cmd/"+m.command)
	cmd.Dir, cmd.Stderr = r.root, os.Stderr
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS="+m.platform.OS, "GOARCH="+m.platform.Arch, "GOAMD64=v1", "GOARM64=v8.0")
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("compiling %s for %s: %w", m.command, m.platform, err)
	}
	return os.ReadFile(binary)
}
