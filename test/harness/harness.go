// Package harness runs the real mrctl for the end-to-end tests beside it. It
// imports only history and testenv from this module.
package harness

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Checkout returns a path in the checkout that the tests run from.
func Checkout(names ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", filepath.Join(names...))
}

// Bin returns the folder that holds mrctl and its worker, built from the checkout. Any user can run them.
func Bin(t testing.TB) string {
	t.Helper()
	dir, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// build shares one folder among the test packages, so that only the first has to link.
var build = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("mrctl-test-%d-%.6x", os.Getuid(), sha256.Sum256([]byte(Checkout()))))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := exec.Command("go", "build", "-o", dir+"/", "./cmd/...")
	cmd.Dir = Checkout()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building mrctl: %w\n%s", err, output)
	}
	return dir, nil
})
