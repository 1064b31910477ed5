package images

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/pem"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	zonesName = "zoneinfo.zip"
	zonesDir  = "/usr/share/zoneinfo"
	rootsPath = "/etc/ssl/certs/ca-certificates.crt"
)

func functionLayer(f Function) (v1.Layer, error) {
	binary, err := os.ReadFile(f.Path)
	if err != nil {
		return nil, fmt.Errorf("reading the compiled function: %w", err)
	}
	return newLayer(map[string][]byte{FunctionPath: binary}, 0o755)
}

func workerLayer(w Worker) (v1.Layer, error) {
	files, err := readTree(os.DirFS(w.Dir), WorkerDir)
	if err != nil {
		return nil, fmt.Errorf("reading the worker in %s: %w", w.Dir, err)
	}
	return newLayer(files, 0o755)
}

// baseLayer takes nothing from the host's own settings, so that it repeats.
func baseLayer(zones object) (v1.Layer, error) {
	files, err := zoneFiles(zones)
	if err != nil {
		return nil, err
	}
	files[rootsPath] = encodeCertificates(trustedRoots())
	return newLayer(files, 0o644)
}

// RootsLayer holds, in dir, the public roots and the certificates in the PEM text private.
func RootsLayer(dir string, private []byte) (v1.Layer, error) {
	certificates := trustedRoots()
	// Such a text may hold keys too, and those stay here.
	for block, rest := pem.Decode(private); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == certificateType {
			certificates = append(certificates, block.Bytes)
		}
	}
	return newLayer(map[string][]byte{dir + "/roots.pem": encodeCertificates(certificates)}, 0o644)
}

const certificateType = "CERTIFICATE"

func encodeCertificates(certificates [][]byte) (text []byte) {
	for _, certificate := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: certificateType, Bytes: certificate})...)
	}
	return text
}

func zoneFiles(zones object) (map[string][]byte, error) {
	if zones.Digest == "" {
		return map[string][]byte{}, nil
	}
	archive, err := zip.OpenReader(filepath.Join(zones.dir, zonesName))
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	return readTree(archive, zonesDir)
}

// baseDigest changes whenever baseLayer does.
func baseDigest(zones object) string {
	return DigestOf(zones.Digest, digestBytes(slices.Concat(trustedRoots()...)))
}

// trustedRoots leaves out the roots that are trusted only up to a date, which a PEM file cannot say.
func trustedRoots() (certificates [][]byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			certificates = append(certificates, root.Certificate)
		}
	}
	return certificates
}

// readTree returns the files of tree, by the paths that they have under dir.
func readTree(tree fs.FS, dir string) (map[string][]byte, error) {
	files := map[string][]byte{}
	return files, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path.Join(dir, name)], err = fs.ReadFile(tree, name)
		}
		return err
	})
}

// newLayer packs files, by absolute path, and their folders. It does not
// compress them, which would take longer than the engine needs to load them.
func newLayer(files map[string][]byte, mode int64) (v1.Layer, error) {
	headers := map[string]*tar.Header{}
	for name, data := range files {
		headers[name] = &tar.Header{Typeflag: tar.TypeReg, Name: name[1:], Mode: mode, Size: int64(len(data)), ModTime: epoch}
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			headers[dir] = &tar.Header{Typeflag: tar.TypeDir, Name: dir[1:] + "/", Mode: 0o755, ModTime: epoch}
		}
	}
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if err := archive.WriteHeader(headers[name]); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return static.NewLayer(packed.Bytes(), types.DockerUncompressedLayer), nil
}
