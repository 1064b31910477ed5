package images

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// program is the main package that the user named.
type program struct {
	// dir is where the go command runs, and targets is what it is told to build.
	dir     string
	targets []string
	files   []*sourceFile
	lab     bool
	// rewritten holds the files of a lab function as the compiler must see them.
	rewritten map[string][]byte
}

type sourceFile struct {
	path string
	text []byte
	// syntax has positions that are offsets in text, plus FileStart.
	syntax *ast.File
}

// loadProgram reads source, the real path of a package folder or a Go file.
func loadProgram(in *inputs, source string, p Platform) (*program, error) {
	info, err := os.Stat(source)
	if err != nil {
		return nil, err
	}
	var prog *program
	if info.IsDir() {
		prog, err = loadFolder(in, source, p)
	} else {
		prog, err = loadFile(in, source)
	}
	if err != nil {
		return nil, err
	}
	for _, file := range prog.files {
		if name := file.syntax.Name.Name; name != "main" {
			return nil, fmt.Errorf("%s is in package %s, but a function must be in package main", file.path, name)
		}
	}
	if !slices.ContainsFunc(prog.files, (*sourceFile).hasMain) {
		return prog, prog.adaptLab()
	}
	return prog, nil
}

func loadFile(in *inputs, name string) (*program, error) {
	if !isGoSource(filepath.Base(name)) {
		return nil, fmt.Errorf("%s is not a Go function: name a package folder or a .go file that is not a test; for another language, use mapper and reducer", name)
	}
	file, err := parseFile(in, name)
	if err != nil {
		return nil, err
	}
	return &program{dir: filepath.Dir(name), targets: []string{name}, files: []*sourceFile{file}}, nil
}

func loadFolder(in *inputs, dir string, p Platform) (*program, error) {
	if err := in.add(input{Kind: packageInput, Path: dir}); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	target := build.Default
	target.GOOS, target.GOARCH, target.CgoEnabled = p.OS, p.Arch, false
	prog := &program{dir: dir, targets: []string{"."}}
	var taggedLab []*sourceFile
	for _, entry := range entries {
		if entry.IsDir() || !isGoSource(entry.Name()) {
			continue
		}
		file, err := parseFile(in, filepath.Join(dir, entry.Name()))
		if selected, _ := target.MatchFile(dir, entry.Name()); selected {
			if err != nil {
				return nil, err
			}
			prog.files = append(prog.files, file)
		} else if err == nil && file.hasLabMap() {
			taggedLab = append(taggedLab, file)
		}
	}
	if !slices.ContainsFunc(prog.files, (*sourceFile).hasMain) {
		prog.files = append(prog.files, taggedLab...)
	}
	if len(prog.files) == 0 {
		return nil, fmt.Errorf("%s has no Go files for %s; name the folder or the file that holds the function", dir, p)
	}
	return prog, nil
}

// isGoSource reports whether the go command would compile a file of that name.
func isGoSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && !isHidden(name)
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

func parseFile(in *inputs, name string) (*sourceFile, error) {
	text, err := in.read(name)
	if err != nil {
		return nil, err
	}
	syntax, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
	if err != nil {
		return nil, compileError(err.Error())
	}
	file := &sourceFile{path: name, text: text, syntax: syntax}
	if slices.Contains(file.imports(), "C") {
		return nil, fmt.Errorf("%s uses cgo, but a function is compiled without it; build the program yourself and run it with mapper and image", name)
	}
	return file, nil
}

func (f *sourceFile) imports() []string {
	paths := make([]string, len(f.syntax.Imports))
	for i, spec := range f.syntax.Imports {
		paths[i], _ = strconv.Unquote(spec.Path.Value) // The parser has checked the literal.
	}
	return paths
}

// function returns the file's top-level function of that name, or nil.
func (f *sourceFile) function(name string) *ast.FuncDecl {
	for _, decl := range f.syntax.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv == nil && fn.Name.Name == name {
			return fn
		}
	}
	return nil
}

// hasMain passes over an empty main, which is added to lab files to quiet editors.
func (f *sourceFile) hasMain() bool {
	fn := f.function("main")
	return fn != nil && fn.Body != nil && len(fn.Body.List) > 0
}

// moduleName names the module of a program that has no go.mod. An import of
// NAME/util where there is a folder util gives the name away, unless NAME is a
// host or part of the standard library.
func (p *program) moduleName() string {
	for _, file := range p.files {
		for _, imported := range file.imports() {
			name, folder, nested := strings.Cut(imported, "/")
			if !nested || strings.Contains(name, ".") || slices.Contains(standardRoots, name) {
				continue
			}
			if info, err := os.Stat(filepath.Join(p.dir, folder)); err == nil && info.IsDir() {
				return name
			}
		}
	}
	return functionName
}

// standardRoots lists the folders of the standard library that have packages below them.
var standardRoots = strings.Fields(`archive compress container crypto database debug encoding go hash
	html image index io log math mime net os path regexp runtime sync testing text time unicode`)
