package images

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

const (
	printsOK = "package main\nfunc main() { print(\"ok\") }\n"
	usesSDK  = `package main
import "github.com/mrctl/mrctl/plugins/mr"
func main() { print(mr.KeyValue{Key: "ok"}.Key) }
`
	usesLib = "package main\nimport \"example.com/lib\"\nfunc main() { print(lib.Word) }\n"
	libOK   = "package lib\nconst Word = \"ok\"\n"

	// labFile reports on itself before it would start serving.
	labFile = `//go:build ignore

package main

import "6.5840/mr"
import ("os"; "runtime"; "path")

func Map(name, contents string) []mr.KeyValue { return []mr.KeyValue{{name, contents}} }
func Reduce(key string, values []string) string { return key }
func init() {
	_, file, line, _ := runtime.Caller(0)
	print(Map("o", "k")[0].Value, " ", path.Base(file), ":", line)
	os.Exit(0)
}
`
	labSays = "k wc.go:11"
)

var layouts = []struct{ name, source, files, want string }{
	{"one file among other programs", "a.go", "-- a.go --\n//go:build ignore\n\n" + printsOK + "-- b.go --\nnot Go", "ok"},
	{"no go.mod, with a subpackage", ".", `-- main.go --
package main
import ("encoding/json"; "counter/json/lib")
func main() { print(lib.Word, json.Valid(nil)) }
-- main_test.go --
package main_test
-- json/lib/lib.go --
` + libOK, "okfalse"},
	{"an old go.mod with another SDK and a replacement", "fn/cmd", `-- fn/go.mod --
module fn
go 1.15
require (
	github.com/mrctl/mrctl v1.2.3
	golang.org/x/sys v0.1.0
	example.com/lib v1.0.0
)
replace github.com/mrctl/mrctl v1.2.3 => /gone
replace example.com/lib => ../lib
-- fn/cmd/main.go --
` + usesSDK + `-- fn/cmd/more.go --
package main
import "example.com/lib"
func init() { print(lib.Word) }
-- lib/go.mod --
module example.com/lib
-- lib/lib.go --
` + libOK, "okok"},
	{"a workspace", "fn", "-- go.work --\ngo 1.22\nuse (\n./fn\n./lib\n)\n-- fn/go.mod --\nmodule fn\n-- fn/main.go --\n" + usesLib +
		"-- lib/go.mod --\nmodule example.com/lib\n-- lib/lib.go --\n" + libOK, "ok"},
	{"a workspace that leaves it out", "fn", "-- go.work --\ngo 1.22\nuse ./gone\n-- fn/go.mod --\nmodule fn\n-- fn/main.go --\n" + printsOK, "ok"},
	{"a vendor folder", ".", "-- go.mod --\nmodule fn\ngo 1.22\nrequire example.com/lib v1.0.0\n-- main.go --\n" + usesLib +
		"-- vendor/modules.txt --\n# example.com/lib v1.0.0\n## explicit; go 1.22\nexample.com/lib\n-- vendor/example.com/lib/lib.go --\n" +
		libOK + "func _() { for range 3 {} }\n", "ok"},
	{"a checkout of another version of mrctl", "plugins/fn", "-- go.mod --\nmodule " + sdkModule +
		"\n-- plugins/mr/mr.go --\npackage mr\n-- plugins/fn/main.go --\n" + usesSDK, "ok"},
	{"a lab file in the course's module", "mrapps/wc.go", "-- go.mod --\nmodule 6.5840\ngo 1.15\n-- mr/mr.go --\nunfinished\n-- mrapps/wc.go --\n" +
		labFile + "-- mrapps/crash.go --\n" + labFile, labSays},
	{"a lab folder with a renamed relative import and an empty main", ".", "-- wc.go --\n" +
		strings.NewReplacer(`"6.5840/mr"`, `lab "../mr"`, "mr.Key", "lab.Key", "ignore", "plugin").Replace(labFile) + "func main() {}\n", labSays},
}

func TestLayouts(t *testing.T) {
	for _, c := range layouts {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			b, _ := newBuilder(t)
			dir := extract(t, c.files)
			before, err := readTree(os.DirFS(dir), "")
			check(t, err)
			f := compile(t, b, filepath.Join(dir, c.source))
			if got := output(t, dir, f.Path); got != c.want || f.Lab != (c.want == labSays) {
				t.Errorf("printed %q with Lab %v, want %q", got, f.Lab, c.want)
			}
			after, err := readTree(os.DirFS(dir), "")
			check(t, err)
			if !maps.EqualFunc(before, after, bytes.Equal) {
				t.Error("the user's files changed")
			}
		})
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct{ name, source, files, want string }{
		{"missing", "gone", "", "no such file or folder"},
		{"no Go files", ".", "-- job.yaml --\n", "has no Go files"},
		{"not Go", "f.py", "-- f.py --\n", "use mapper and reducer"},
		{"not main", ".", "-- lib.go --\n" + libOK, "must be in package main"},
		{"no main", ".", "-- a.go --\npackage main\n", "neither a main"},
		{"cgo", "a.go", "-- a.go --\npackage main\nimport \"C\"\n", "uses cgo"},
		{"several lab files", ".", "-- a.go --\n" + labFile + "-- b.go --\n" + labFile, "(a.go, b.go); name one"},
		{"syntax", ".", "-- a.go --\npackage main\nfunc main( {\n", "\nDIR/a.go:2:"},
		{"types", ".", "-- a.go --\npackage main\nfunc main() { nope() }\n", "\nDIR/a.go:2:15: undefined: nope"},
		{"types in a lab file", "wc.go", "-- wc.go --\n" + strings.Replace(labFile, "return key", "return nope", 1), "\nDIR/wc.go:9:58: undefined: nope"},
		{"unknown import", ".", "-- a.go --\n" + usesLib, "example.com/lib"},
		{"bad go.mod", ".", "-- go.mod --\nmodule fn\nrequier x\n-- a.go --\n" + printsOK, "DIR/go.mod:2"},
		{"empty go.mod", ".", "-- go.mod --\n-- a.go --\n" + printsOK, "no module line"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			b, _ := newBuilder(t)
			dir := extract(t, c.files)
			_, err := b.Function(t.Context(), filepath.Join(dir, c.source), host)
			wantError(t, err, strings.ReplaceAll(c.want, "DIR", dir))
		})
	}
}

func TestSameImageAnywhere(t *testing.T) {
	build := func(source string) (string, string) {
		b, lines := newBuilder(t)
		f := compile(t, b, source)
		if len(*lines) != 1 {
			t.Errorf("notified of %q, want one line", *lines)
		}
		image, err := Image(f, host)
		check(t, err)
		digest, err := image.Digest()
		check(t, err)
		return Reference(f, ""), digest.String()
	}
	reference, digest := build(extract(t, "-- main.go --\n"+usesSDK))

	elsewhere := filepath.Join(extract(t, "-- a b/main.go --\n"+usesSDK), "a b")
	t.Setenv(cacheVariable, t.TempDir())
	t.Setenv("TMPDIR", elsewhere) // The go command ignores a go.mod there.
	t.Setenv("GOFLAGS", "-tags=netgo -mod=vendor")
	t.Setenv("GOAMD64", "v3")
	t.Chdir(elsewhere)
	if otherReference, otherDigest := build("."); otherReference != reference || otherDigest != digest {
		t.Errorf("got %s %s, then %s %s", reference, digest, otherReference, otherDigest)
	}
}

const manyInputs = `-- fn/go.mod --
module fn
require example.com/lib v1.0.0
replace example.com/lib => ../lib
-- fn/cmd/main.go --
package main
import ("embed"; "example.com/lib")
//go:embed words
var words embed.FS
func main() { print(lib.Word) }
-- fn/cmd/words/a.txt --
a
-- lib/go.mod --
module example.com/lib
-- lib/lib.go --
` + libOK

// With no go command to be found, a call succeeds only if it sees no change.
func TestChangesAreNoticed(t *testing.T) {
	b, lines := newBuilder(t)
	dir := extract(t, manyInputs)
	source := filepath.Join(dir, "fn/cmd")
	first := compile(t, b, source)
	path := os.Getenv("PATH")
	t.Setenv("PATH", "")

	for name, feeds := range map[string]bool{
		"fn/cmd/main.go": true, "fn/cmd/new.go": true, "fn/cmd/words/a.txt": true, "fn/cmd/words/b.txt": true,
		"fn/cmd/go.mod": true, "fn/go.mod": true, "fn/go.sum": true, "fn/vendor/modules.txt": true, "go.work": true,
		"lib/lib.go": true, "lib/go.mod": true, "lib/new.s": true,
		"fn/cmd/main_test.go": false, "fn/cmd/job.yaml": false, "fn/cmd/out/mr-out-0": false, "fn/cmd/words/.swap": false,
	} {
		undo := editQuietly(t, filepath.Join(dir, name))
		f, err := b.Function(t.Context(), source, host)
		if noticed := err != nil; noticed != feeds || !noticed && f.Code() != first.Code() {
			t.Errorf("after a change to %s: got %s, %v", name, f.Digest, err)
		}
		undo()
	}
	if _, err := b.Function(t.Context(), source, Platform{"linux", "riscv64"}); !errors.Is(err, errNoGo) {
		t.Errorf("for another platform: got %v", err)
	}
	if len(*lines) != 1 {
		t.Errorf("notified of %q, want one line", *lines)
	}

	t.Setenv("PATH", path)
	check(t, writeFile(filepath.Join(dir, "lib/lib.go"), []byte(strings.Replace(libOK, "ok", "no", 1))))
	if f := compile(t, b, source); output(t, dir, f.Path) != "no" || Reference(f, "") == Reference(first, "") {
		t.Error("the edit did not reach the binary and its reference")
	}
}

// editQuietly adds a file, or changes one but not its size or time.
func editQuietly(t *testing.T, name string) (undo func()) {
	info, err := os.Stat(name)
	if err != nil {
		check(t, writeFile(name, []byte("\n")))
		return func() { check(t, os.Remove(name)) }
	}
	old, err := os.ReadFile(name)
	check(t, err)
	check(t, writeFile(name, append(bytes.Clone(old[:len(old)-1]), ' ')))
	check(t, os.Chtimes(name, info.ModTime(), info.ModTime()))
	return func() { check(t, writeFile(name, old)) }
}

// versionEchoingGo stands in for the go command. What it builds is a copy of its VERSION.
const versionEchoingGo = `-- bin/go --
#!/bin/sh
case $1 in
env) echo "{\"GOROOT\": \"$GOROOT\"}" ;;
build)
	while [ "$1" != -o ]; do shift; done
	read -r version <"$GOROOT/VERSION"
	printf %s "$version" >"$2"
esac
`

func TestGoUpgradeRebuildsFunctionAndWorker(t *testing.T) {
	root, source := extract(t, versionEchoingGo), extract(t, "-- main.go --\n"+printsOK)
	check(t, os.Chmod(filepath.Join(root, "bin", "go"), 0o755))
	t.Setenv("GOROOT", root)
	t.Setenv("PATH", filepath.Join(root, "bin"))
	t.Setenv(cacheVariable, t.TempDir())
	b, lines := newBuilder(t)
	for _, version := range []string{"go1.26.1", "go1.26.1", "go1.26.2"} {
		check(t, writeFile(filepath.Join(root, "VERSION"), []byte(version+"\n")))
		f := compile(t, b, source)
		for _, binary := range []string{f.Path, filepath.Join(f.Worker.Dir, workerName)} {
			if got, err := os.ReadFile(binary); string(got) != version {
				t.Errorf("under %s, %s was built by %s: %v", version, filepath.Base(binary), got, err)
			}
		}
	}
	if len(*lines) != 2 {
		t.Errorf("notified of %q, want one line for each version", *lines)
	}
}

func TestThirdPartyImportWithoutGoMod(t *testing.T) {
	var archive bytes.Buffer
	lib := extract(t, "-- go.mod --\nmodule example.com/lib\n-- lib.go --\n"+libOK)
	check(t, zip.CreateFromDir(&archive, module.Version{Path: "example.com/lib", Version: "v1.0.0"}, lib))
	proxy := extract(t, `-- example.com/@v/list --
-- example.com/lib/@v/list --
v1.0.0
-- example.com/lib/@v/v1.0.0.info --
{"Version": "v1.0.0"}
-- example.com/lib/@v/v1.0.0.mod --
module example.com/lib
`)
	check(t, writeFile(filepath.Join(proxy, "example.com/lib/@v/v1.0.0.zip"), archive.Bytes()))
	b, _ := newBuilder(t)
	_, err := b.compiledWorker(t.Context(), host, b.notify)
	check(t, err)
	t.Setenv("GOPROXY", "file://"+proxy+",file://"+goEnv("GOMODCACHE")+"/cache/download,"+onlineProxy)
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", t.TempDir())

	if got := output(t, lib, compile(t, b, extract(t, "-- main.go --\n"+usesLib)).Path); got != "ok" {
		t.Errorf("printed %q", got)
	}
}

func TestPanicNamesTheUsersFile(t *testing.T) {
	b, _ := newBuilder(t)
	f := compile(t, b, extract(t, "-- count.go --\npackage main\nfunc main() { panic(1) }\n"))
	if trace, _ := exec.Command(f.Path).CombinedOutput(); !bytes.Contains(trace, []byte("/count.go:2")) {
		t.Errorf("got %s", trace)
	}
}

func TestCancelledBuild(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	b, err := NewBuilder(func(string) { cancel() })
	check(t, err)
	if _, err := b.Function(ctx, extract(t, "-- main.go --\n"+printsOK), host); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkUnchangedFunction(b *testing.B) {
	builder, _ := newBuilder(b)
	source := filepath.Join(extract(b, manyInputs), "fn/cmd")
	compile(b, builder, source)
	for b.Loop() {
		Reference(compile(b, builder, source), "")
	}
}

func FuzzVendorList(f *testing.F) {
	f.Add("# example.com/lib v1.0.0 => ../lib\n## explicit; go 1.22\nexample.com/lib\n# example.com/lib => ../lib\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, vendored := range parseVendorList(text) {
			if !filepath.IsLocal(vendored.Path) || vendored.goVersion == "" {
				t.Errorf("got %+v", vendored)
			}
		}
	})
}
