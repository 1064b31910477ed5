package kubernetes

import (
	"fmt"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/mrctl/mrctl/images"
)

// rootsDir is in the worker's folder, so it travels with the worker into any image.
const rootsDir = images.WorkerDir + "/roots"

// rootsLayer holds the certificates with which the worker checks the S3 server,
// since the user's image may have none: the public roots, and those in SSL_CERT_FILE.
func rootsLayer() (_ v1.Layer, err error) {
	var private []byte
	if path := os.Getenv("SSL_CERT_FILE"); path != "" {
		if private, err = os.ReadFile(path); err != nil {
			return nil, fmt.Errorf("SSL_CERT_FILE: %w", err)
		}
	}
	return images.RootsLayer(rootsDir, private)
}
