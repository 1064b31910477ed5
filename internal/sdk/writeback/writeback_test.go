package writeback

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestAFailedSyncIsNotForgotten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	var s Syncer
	if s.Grew(path, step-1); s.Wait() != nil {
		t.Fatal("a small file was synced")
	}
	if s.Grew(path, step); s.Wait() == nil {
		t.Fatal("a large file was not synced")
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if s.Grew(path, 2*step); !errors.Is(s.Wait(), fs.ErrNotExist) {
		t.Errorf("a later sync hid the error: %v", s.Wait())
	}
}
