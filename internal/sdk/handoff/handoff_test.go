package handoff

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/transfer"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// collectAfter collects a map's folder, which holds one segment, after change has run in it.
func collectAfter(t *testing.T, change func()) (*Listing, *task.Failure) {
	t.Helper()
	root, spec := t.TempDir(), &task.Spec{Kind: task.Map, Index: 3, Reducers: 1}
	must(t, MakeFolders(root, spec))
	t.Chdir(filepath.Join(root, task.OutDir))
	must(t, os.WriteFile("mr-3-0", []byte("abc"), 0o600))
	change()
	return Collect(root, spec, &task.Result{Segments: []task.Digest{{Size: 3}}})
}

func TestCollectKeepsOnlyExpectedRegularFiles(t *testing.T) {
	listing, failure := collectAfter(t, func() {
		must(t, os.MkdirAll("files/deep", 0o777), os.MkdirAll("stray/deep", 0o777), os.WriteFile("mr-3-1", nil, 0o600),
			os.WriteFile("files/deep/own", []byte("x"), 0o600), os.Chmod("files/deep/own", os.ModeSetuid|0o100), os.Chmod("files/deep", 0),
			os.Symlink("../mr-3-0", "files/link"), syscall.Mkfifo("files/pipe", 0o600))
	})
	if failure != nil {
		t.Fatal(failure)
	}
	if want := []Object{{"files/deep/own", 1}, {BundleName, transfer.BundleSize(1, 3)}}; !slices.Equal(listing.Objects(), want) {
		t.Errorf("the objects are %v, want %v", listing.Objects(), want)
	}
	if !slices.Equal(listing.Refused, []task.Text{"files/link", "files/pipe"}) {
		t.Errorf("it refused %q", listing.Refused)
	}
	top, _ := filepath.Glob("*")
	own, _ := filepath.Glob("files/*")
	if left := strings.Join(append(top, own...), " "); left != "files mr-3-0 files/deep" {
		t.Errorf("it left %s", left)
	}
	if info, err := os.Stat("files/deep/own"); err != nil || info.Mode() != 0o700 {
		t.Errorf("the function's file is %v: %v", info, err)
	}
}

func TestCollectRefusesAChangedSegment(t *testing.T) {
	for name, replace := range map[string]func(string) error{
		"nothing":      func(string) error { return nil },
		"a short file": func(path string) error { return os.WriteFile(path, nil, 0o600) },
		"a link":       func(path string) error { return os.Symlink("abc", path) },
		"a folder":     func(path string) error { return os.Mkdir(path, 0o700) },
	} {
		_, failure := collectAfter(t, func() { must(t, os.Remove("mr-3-0"), replace("mr-3-0")) })
		if failure == nil || !strings.Contains(failure.Message, "mr-3-0") {
			t.Errorf("with %s in its place, the failure is %v", name, failure)
		}
	}
}

func TestTransferFailure(t *testing.T) {
	for cause, permanent := range map[error]bool{syscall.ECONNRESET: false, syscall.ENOSPC: true, transfer.ErrChanged: true, transfer.ErrMissing: true} {
		if failure := TransferFailure(fmt.Errorf("fetching: %w", cause)); failure.Outcome != task.Lost || failure.Permanent != permanent {
			t.Errorf("%v became %+v", cause, failure)
		}
	}
}
