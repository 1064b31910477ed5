// Package images turns a Go function into a static, repeatable binary, finds or
// compiles the worker that hosts it, and packs both into an image, with no
// Dockerfile, engine or registry. Of this module it imports only the root
// package, which carries the SDK's source, and it never imports a Docker client.
package images

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path"
)

// Where an image holds its binaries.
const (
	WorkerDir    = "/mrctl/bin"
	FunctionPath = "/mrctl/function"
)

// Names of the binaries in the cache.
const (
	workerName   = "mrctl-worker"
	functionName = "function"
)

// Platform is an operating system and a processor, named as GOOS and GOARCH.
type Platform struct{ OS, Arch string }

func (p Platform) String() string { return p.OS + "/" + p.Arch }

// Function is a compiled function.
type Function struct {
	// Path is the binary, and Digest its SHA-256 in hexadecimal.
	Path, Digest string
	// Lab is true for a function that was written for the MIT lab.
	Lab bool
	// Worker is static, and compiled from the same SDK as the function.
	Worker Worker

	// zones holds the time zones of the toolchain that compiled the function, if it has any.
	zones object
}

// Code returns a digest of the function's binary and the worker's.
func (f Function) Code() string { return DigestOf(f.Digest, f.Worker.Digest) }

// Worker is a folder that holds the worker, what it needs to start, and nothing
// else. Everyone may read it.
type Worker struct {
	Dir, Digest string
	// Loader names the ELF loader in Dir, or is empty if the worker needs none.
	Loader string
}

// Command returns the worker's command line where its folder is seen at dir.
func (w Worker) Command(dir string) []string {
	binary := path.Join(dir, workerName)
	if w.Loader == "" {
		return []string{binary}
	}
	return []string{path.Join(dir, w.Loader), "--library-path", dir, binary}
}

// Builder compiles functions and workers, and caches them. Many goroutines and
// processes may share one cache. The files that a Builder returns are safe from
// the others' trimming and cleaning for as long as the Builder is reachable.
type Builder struct {
	cache  *cache
	notify func(string)
	// executable finds the program beside which workers are installed.
	executable func() (string, error)
}

// NewBuilder opens the cache: the folder that MRCTL_CACHE_DIR names, or mrctl in
// the user's cache folder, or else a private temporary folder. If notify is not
// nil, it gets one line whenever the compiler has to run.
func NewBuilder(notify func(string)) (*Builder, error) {
	cache, err := openCache()
	if err != nil {
		return nil, fmt.Errorf("cannot keep compiled functions (set %s to a folder that you can write): %w", cacheVariable, err)
	}
	if notify == nil {
		notify = func(string) {}
	}
	return &Builder{cache: cache, notify: notify, executable: os.Executable}, nil
}

// Clean empties the cache, but for the files that another Builder is using.
func (b *Builder) Clean() (freed int64, err error) { return b.cache.clean() }

// DigestOf returns a digest of a list of strings.
func DigestOf(parts ...string) string {
	return digestBytes(fmt.Appendf(nil, "%q", parts))
}

func digestBytes(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
