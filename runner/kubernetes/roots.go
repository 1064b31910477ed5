package kubernetes

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"

	"github.com/mrctl/mrctl/images"
)

// rootsDir is in the worker's folder, so it travels with the worker into any image.
const rootsDir = images.WorkerDir + "/roots"

// rootsLayer holds the certificates with which the worker checks the S3 server,
// since the user's image may have none: the public roots, and those in SSL_CERT_FILE.
func rootsLayer() (v1.Layer, error) {
	var roots []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	if path := os.Getenv("SSL_CERT_FILE"); path != "" {
		private, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("SSL_CERT_FILE: %w", err)
		}
		// Such a file may hold keys too, and those stay here.
		for block, rest := pem.Decode(private); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" {
				roots = append(roots, pem.EncodeToMemory(block)...)
			}
		}
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	err := errors.Join(
		w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: rootsDir[1:] + "/", Mode: 0o755}),
		w.WriteHeader(&tar.Header{Name: rootsDir[1:] + "/roots.pem", Mode: 0o644, Size: int64(len(roots))}),
	)
	_, writeErr := w.Write(roots)
	if err := errors.Join(err, writeErr, w.Close()); err != nil {
		return nil, err
	}
	return static.NewLayer(archive.Bytes(), types.DockerUncompressedLayer), nil
}
