package images

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"

	"github.com/mrctl/mrctl"
)

const (
	sdkModule     = "github.com/mrctl/mrctl"
	sdkVersion    = "v0.0.0"
	sdkPackage    = sdkModule + "/plugins/mr"
	workerPackage = sdkModule + "/cmd/" + workerName
)

// sdkImports lists the modules whose packages the SDK imports on any platform,
// directly or not. Their versions are those of this module's go.mod.
var sdkImports = []string{
	"github.com/fatih/color",
	"github.com/golang/protobuf",
	"github.com/hashicorp/go-hclog",
	"github.com/hashicorp/go-plugin",
	"github.com/hashicorp/yamux",
	"github.com/klauspost/compress",
	"github.com/klauspost/cpuid/v2",
	"github.com/mattn/go-colorable",
	"github.com/mattn/go-isatty",
	"github.com/oklog/run",
	"github.com/zeebo/xxh3",
	"golang.org/x/net",
	"golang.org/x/sync",
	"golang.org/x/sys",
	"golang.org/x/text",
	"google.golang.org/genproto/googleapis/rpc",
	"google.golang.org/grpc",
	"google.golang.org/protobuf",
}

// sdkGraph lists the modules of which the go command reads only the go.mod,
// when an editor asks it for the whole module graph.
var sdkGraph = []string{
	"github.com/davecgh/go-spew",
	"github.com/pmezard/go-difflib",
	"github.com/stretchr/objx",
	"github.com/stretchr/testify",
	"gopkg.in/check.v1",
	"gopkg.in/yaml.v3",
}

// WriteSDK writes the carried SDK to dir, as a module that requires only what it imports.
func WriteSDK(dir string) error {
	files, err := sdkFiles()
	if err != nil {
		return err
	}
	for name, data := range files {
		if err := writeFile(filepath.Join(dir, name), data); err != nil {
			return err
		}
	}
	return nil
}

// ModuleFiles returns the go.mod and go.sum of a new module that uses the SDK
// which WriteSDK wrote to sdkDir, a path that starts with "./".
func ModuleFiles(name, sdkDir string) (goMod, goSum []byte, err error) {
	file, err := newModFile(name)
	if err != nil {
		return nil, nil, err
	}
	if err := useSDK(file, sdkDir); err != nil {
		return nil, nil, err
	}
	if goSum, err = sdkSums(); err != nil {
		return nil, nil, err
	}
	return formatModFile(file), goSum, nil
}

// sdkFiles returns the SDK's module, by slash-separated path.
func sdkFiles() (map[string][]byte, error) {
	files := map[string][]byte{}
	if err := walkSDK(func(name string, data []byte) { files[name] = data }); err != nil {
		return nil, err
	}
	mod, err := sdkModFile()
	if err != nil {
		return nil, err
	}
	files["go.mod"] = formatModFile(mod)
	files["go.sum"], err = sdkSums()
	return files, err
}

// sdkDigest changes whenever the carried source does.
var sdkDigest = sync.OnceValues(func() (string, error) {
	hash := sha256.New()
	err := walkSDK(func(name string, data []byte) {
		fmt.Fprintln(hash, name, len(data))
		hash.Write(data)
	})
	return hex.EncodeToString(hash.Sum(nil)), err
})

// walkSDK visits the carried files in order, leaving out tests and go.sum.
func walkSDK(visit func(name string, data []byte)) error {
	return fs.WalkDir(mrctl.Source, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path.Base(name) == "testdata":
			return fs.SkipDir
		case entry.IsDir(), name == "go.sum", strings.HasSuffix(name, "_test.go"):
			return nil
		}
		data, err := mrctl.Source.ReadFile(name)
		visit(name, data)
		return err
	})
}

// sdkModFile returns this module's go.mod, cut down to sdkImports.
func sdkModFile() (*modfile.File, error) {
	data, err := mrctl.Source.ReadFile("go.mod")
	if err != nil {
		return nil, err
	}
	whole, err := modfile.Parse("go.mod", data, nil)
	if err != nil {
		return nil, err
	}
	slim, err := newModFile(sdkModule)
	if err != nil {
		return nil, err
	}
	for _, required := range whole.Require {
		if slices.Contains(sdkImports, required.Mod.Path) {
			slim.AddNewRequire(required.Mod.Path, required.Mod.Version, required.Indirect)
		}
	}
	return slim, slim.AddGoStmt(whole.Go.Version)
}

// sdkSums returns the lines of this module's go.sum that the SDK needs.
func sdkSums() ([]byte, error) {
	whole, err := mrctl.Source.ReadFile("go.sum")
	var slim []byte
	for line := range bytes.Lines(whole) {
		module, rest, _ := strings.Cut(string(line), " ")
		if slices.Contains(sdkImports, module) || slices.Contains(sdkGraph, module) && strings.Contains(rest, "/go.mod ") {
			slim = append(slim, line...)
		}
	}
	return slim, err
}

func writeFile(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	return os.WriteFile(name, data, 0o666)
}
