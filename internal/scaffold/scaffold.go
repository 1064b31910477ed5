// Package scaffold writes the project that mrctl init starts from. It may
// import configs, for the schema, and images, for the SDK.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/images"
)

// Language is the language of a project's function.
type Language string

// The languages that have a template. The empty Language means Go.
const (
	Go     Language = "go"
	Python Language = "python"
)

const (
	// sdkDir holds a Go project's copy of the SDK, for go test and editors.
	sdkDir = "mrctl-sdk"
	// templateSuffix keeps the go command and git from acting on a template.
	templateSuffix = ".tmpl"
)

//go:embed all:templates
var templates embed.FS

// Write writes a word count project to dir, which need not exist. It returns the
// paths of the files, relative to dir; the SDK's copy is one entry, which ends in
// a slash. If any of them exists, it writes nothing.
func Write(dir string, language Language) ([]string, error) {
	if language == "" {
		language = Go
	}
	if language != Go && language != Python {
		return nil, fmt.Errorf("there is no template for %q; choose %s or %s", language, Go, Python)
	}
	files, err := projectFiles(dir, language)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(files))
	if language == Go {
		names = append(names, sdkDir+"/")
	}
	if err := checkFree(dir, names); err != nil {
		return nil, err
	}
	for name, data := range files {
		if err := create(filepath.Join(dir, name), data); err != nil {
			return nil, err
		}
	}
	if language == Go {
		if err := images.WriteSDK(filepath.Join(dir, sdkDir)); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func projectFiles(dir string, language Language) (map[string][]byte, error) {
	files := map[string][]byte{}
	var err error
	if files["job.schema.json"], err = configs.Schema(); err != nil {
		return nil, err
	}
	if language == Go {
		if files["go.mod"], files["go.sum"], err = images.ModuleFiles(moduleName(dir), "./"+sdkDir); err != nil {
			return nil, err
		}
	}
	return files, errors.Join(addTemplates(files, "common"), addTemplates(files, string(language)))
}

func addTemplates(files map[string][]byte, set string) error {
	root := path.Join("templates", set)
	return fs.WalkDir(templates, root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			target := strings.TrimSuffix(strings.TrimPrefix(name, root+"/"), templateSuffix)
			files[target], err = templates.ReadFile(name)
		}
		return err
	})
}

// moduleName follows the folder's name. Its prefix keeps a folder such as
// "sort" from clashing with the standard library.
func moduleName(dir string) string {
	absolute, err := filepath.Abs(dir)
	name := "example/" + filepath.Base(absolute)
	if _, _, ok := module.SplitPathVersion(name); err != nil || !ok || module.CheckImportPath(name) != nil {
		return "example/wordcount"
	}
	return name
}

func checkFree(dir string, names []string) error {
	var taken []string
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			taken = append(taken, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot write a project to %s: %w", dir, err)
		}
	}
	if len(taken) > 0 {
		return fmt.Errorf("%s already has %s; nothing was written, so name a new folder", dir, strings.Join(taken, ", "))
	}
	return nil
}

// create never replaces a file, not even one that appeared after checkFree.
func create(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
