package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrctl/mrctl/test/cluster"
)

func TestLocal(t *testing.T) {
	testStore(t, func(t *testing.T) (Store, string) { return Local{}, t.TempDir() })
}

func TestS3(t *testing.T) {
	cluster.RequireS3(t)
	testStore(t, func(t *testing.T) (Store, string) { return newS3(t), cluster.Prefix(t) })
}

func TestS3WithFaults(t *testing.T) {
	proxy := cluster.NewProxy(t, cluster.Flaky(3))
	t.Setenv("AWS_ENDPOINT_URL", proxy.URL)
	testStore(t, func(t *testing.T) (Store, string) { return newS3(t), cluster.Prefix(t) })
	if proxy.Faults.Load() < 20 {
		t.Errorf("only %d faults were injected", proxy.Faults.Load())
	}
}

func newS3(t *testing.T) *S3 {
	t.Helper()
	cluster.RequireS3(t)
	s := must(NewS3())
	s.lease = 3 * time.Second
	return s
}

func testStore(t *testing.T, open func(*testing.T) (Store, string)) {
	for name, test := range map[string]func(*testing.T, Store, string){
		"Ranges": testRanges, "Missing": testMissing, "List": testList, "Changed": testChanged,
		"ShortContent": testShortContent, "Large": testLarge, "Remove": testRemove, "Lock": testLock,
	} {
		t.Run(name, func(t *testing.T) {
			store, folder := open(t)
			test(t, store, folder)
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func put(t *testing.T, store Store, address, content string) Object {
	t.Helper()
	object, err := store.Put(t.Context(), address, strings.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func noise(size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	return data
}

func names(t *testing.T, store Store, folder string) (names []string) {
	for _, object := range must(store.List(t.Context(), folder)) {
		names = append(names, strings.TrimPrefix(object.Address, Join(folder, "")))
	}
	return names
}

func testRanges(t *testing.T, store Store, folder string) {
	object := put(t, store, Join(folder, "digits"), "0123456789")
	for _, c := range []struct {
		offset, length int64
		want           string
	}{{0, -1, "0123456789"}, {0, 1, "0"}, {3, 4, "3456"}, {7, -1, "789"}, {7, 100, "789"}, {4, 0, ""}, {10, -1, ""}, {99, 5, ""}} {
		content := must(store.Open(t.Context(), object, c.offset, c.length))
		if got := must(io.ReadAll(content)); string(got) != c.want {
			t.Errorf("%d bytes from %d = %q, want %q", c.length, c.offset, got, c.want)
		}
		content.Close()
	}
	reader := ReaderAt(t.Context(), store, object)
	defer reader.Close()
	buffer := make([]byte, 4)
	if n, err := reader.ReadAt(buffer, 8); string(buffer[:n]) != "89" || !errors.Is(err, io.EOF) {
		t.Errorf("ReadAt over the end = %q, %v", buffer[:n], err)
	}
	if n, err := reader.ReadAt(buffer, 2); string(buffer[:n]) != "2345" || err != nil {
		t.Errorf("ReadAt = %q, %v", buffer[:n], err)
	}
	if got := must(ReadFile(t.Context(), store, put(t, store, Join(folder, "empty"), "").Address)); len(got) != 0 {
		t.Errorf("an empty file holds %q", got)
	}
}

func testMissing(t *testing.T, store Store, folder string) {
	put(t, store, Join(folder, "dir/file"), "x")
	for _, name := range []string{"nothing", "dir", "dir/", "dir/file/below"} {
		if _, err := store.Stat(t.Context(), Join(folder, name)); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Stat(%s): %v", name, err)
		}
		if _, err := ReadFile(t.Context(), store, Join(folder, name)); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("ReadFile(%s): %v", name, err)
		}
	}
	if got := names(t, store, Join(folder, "nothing")); got != nil {
		t.Errorf("a missing folder holds %q", got)
	}
}

func testList(t *testing.T, store Store, folder string) {
	var want []Object
	for _, name := range []string{"B", "a b+c%20&=?#é", "a-b", "a.b", "a/b/c", "a/c", "a0"} {
		want = append(want, put(t, store, Join(folder, "in", name), name))
	}
	put(t, store, Join(folder, "inner"), "a neighbour")
	for _, suffix := range []string{"in", "in/"} {
		if got := must(store.List(t.Context(), Join(folder, suffix))); !slices.Equal(got, want) {
			t.Errorf("List(%s)\n got %v\nwant %v", suffix, got, want)
		}
	}
	if got := must(store.Stat(t.Context(), want[1].Address)); got != want[1] {
		t.Errorf("Stat = %v, want %v", got, want[1])
	}
}

func testChanged(t *testing.T, store Store, folder string) {
	old := put(t, store, Join(folder, "file"), "old")
	put(t, store, old.Address, "new")
	if _, err := store.Open(t.Context(), old, 1, 1); !errors.Is(err, ErrChanged) {
		t.Errorf("Open of a replaced file: %v", err)
	}
}

func testShortContent(t *testing.T, store Store, folder string) {
	object := put(t, store, Join(folder, "file"), "old")
	if _, err := store.Put(t.Context(), object.Address, strings.NewReader("new"), 4); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("Put of too few bytes: %v", err)
	}
	if got := must(store.List(t.Context(), folder)); !slices.Equal(got, []Object{object}) {
		t.Errorf("the folder holds %v, want only %v", got, object)
	}
}

func testLarge(t *testing.T, store Store, folder string) {
	data := noise(33<<20 + 7)
	object := must(store.Put(t.Context(), Join(folder, "large"), bytes.NewBuffer(data), int64(len(data))))
	content := must(store.Open(t.Context(), object, 5, -1))
	defer content.Close()
	if !bytes.Equal(must(io.ReadAll(content)), data[5:]) {
		t.Error("the content differs")
	}
	if got := must(store.List(t.Context(), folder)); !slices.Equal(got, []Object{object}) {
		t.Errorf("List = %v, want %v", got, object)
	}
}

func testRemove(t *testing.T, store Store, folder string) {
	for _, name := range []string{"a", "b", "dir/a", "dir/deep/b", "dir2/a"} {
		put(t, store, Join(folder, name), name)
	}
	ctx := t.Context()
	err := errors.Join(store.Remove(ctx), store.Remove(ctx, Join(folder, "a"), Join(folder, "nothing")),
		store.RemoveAll(ctx, Join(folder, "dir")), store.RemoveAll(ctx, Join(folder, "nothing")))
	if got := names(t, store, folder); err != nil || !slices.Equal(got, []string{"b", "dir2/a"}) {
		t.Errorf("left %q, %v", got, err)
	}
}

func testLock(t *testing.T, store Store, folder string) {
	address := Join(folder, "state/lock")
	for range 2 {
		held, release, err := store.Lock(t.Context(), address)
		if err != nil {
			t.Fatal(err)
		}
		if _, _, err := store.Lock(t.Context(), address); !errors.Is(err, ErrLocked) {
			t.Errorf("a second Lock: %v", err)
		}
		if held.Err() != nil {
			t.Errorf("the lock was lost: %v", context.Cause(held))
		}
		release()
		release()
		if held.Err() == nil {
			t.Error("the context outlived the lock")
		}
	}
}

func TestLocalLinksAndReadOnlyFolders(t *testing.T) {
	folder, outside := t.TempDir(), put(t, Local{}, Join(t.TempDir(), "file"), "kept")
	put(t, Local{}, Join(folder, "sealed/file"), "x")
	if err := errors.Join(os.Symlink(filepath.Dir(outside.Address), Join(folder, "link")), os.Chmod(Join(folder, "sealed"), 0o500)); err != nil {
		t.Fatal(err)
	}
	if got := names(t, Local{}, folder); !slices.Equal(got, []string{"link", "sealed/file"}) {
		t.Errorf("List = %q", got)
	}
	if err := (Local{}).RemoveAll(t.Context(), folder); err != nil || names(t, Local{}, folder) != nil {
		t.Errorf("RemoveAll: %v", err)
	}
	if got := must(Local{}.Stat(t.Context(), outside.Address)); got != outside {
		t.Error("RemoveAll followed a link")
	}
}
