package inputs

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/internal/storage"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree makes files, folders/ and "link -> target" in a new folder, and returns its real path.
func tree(t testing.TB, entries ...string) string {
	t.Helper()
	base := realPath(t.TempDir())
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		path := base + "/" + name
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if isLink {
			must(t, os.Symlink(target, path))
		} else if !strings.HasSuffix(name, "/") {
			must(t, os.WriteFile(path, []byte(name), 0o644))
		}
	}
	return base
}

// bucket is a Store that can only describe objects, given their sizes.
type bucket struct {
	storage.Store
	sizes map[string]int64
}

func bucketOf(keys ...string) bucket {
	b := bucket{sizes: map[string]int64{}}
	for _, key := range keys {
		if b.sizes["s3://b/"+key] = 1; strings.HasSuffix(key, "/") {
			b.sizes["s3://b/"+key] = 0
		}
	}
	return b
}

func (b bucket) Stat(_ context.Context, address string) (storage.Object, error) {
	if size, ok := b.sizes[address]; ok {
		return storage.Object{Address: address, Size: size}, nil
	}
	return storage.Object{}, fs.ErrNotExist
}

func (b bucket) List(_ context.Context, folder string) (objects []storage.Object, _ error) {
	for _, address := range slices.Sorted(maps.Keys(b.sizes)) {
		if strings.HasPrefix(address, storage.Join(folder, "")) {
			objects = append(objects, storage.Object{Address: address, Size: b.sizes[address]})
		}
	}
	return objects, nil
}

// place is a local folder or a bucket in which patterns are tried.
type place struct {
	base   string
	bucket bucket
}

func bothPlaces(t *testing.T, entries ...string) []place {
	return []place{{base: tree(t, entries...)}, {base: "s3://b", bucket: bucketOf(entries...)}}
}

// find takes patterns separated by spaces, and folders to exclude, all relative to the place.
func (p place) find(patterns string, exclude ...string) ([]File, []string, error) {
	input := configs.Input{Base: p.base, Patterns: strings.Fields(patterns)}
	if storage.IsS3(p.base) {
		for i, pattern := range input.Patterns {
			input.Patterns[i] = p.base + "/" + pattern
		}
	}
	var addresses []string
	for _, folder := range exclude {
		addresses = append(addresses, p.base+"/"+folder)
	}
	stores := func(string) (storage.Store, error) { return p.bucket, nil }
	return Find(context.Background(), stores, []configs.Input{input}, addresses)
}

// want checks the sources that patterns select, or after "error: ", a part of the error. It returns the notes.
func (p place) want(t *testing.T, patterns, want string, exclude ...string) string {
	t.Helper()
	files, notes, err := p.find(patterns, exclude...)
	var sources []string
	for _, file := range files {
		sources = append(sources, strings.TrimPrefix(file.Source, "s3://b/"))
	}
	part, wantError := strings.CutPrefix(want, "error: ")
	if wantError != (err != nil) || wantError && !strings.Contains(err.Error(), part) || !wantError && strings.Join(sources, " ") != want {
		t.Errorf("%s in %s: got %q, %v; want %s", patterns, p.base, sources, err, want)
	}
	return strings.Join(notes, "\n")
}
