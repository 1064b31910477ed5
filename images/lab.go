package images

import (
	"fmt"
	"go/ast"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// hasLabMap reports whether the file declares a Map that returns a slice.
func (f *sourceFile) hasLabMap() bool {
	fn := f.function("Map")
	if fn == nil || fn.Type.Results.NumFields() != 1 {
		return false
	}
	_, slice := fn.Type.Results.List[0].Type.(*ast.ArrayType)
	return slice
}

// adaptLab turns a program with no main into one that serves its Map and Reduce.
func (p *program) adaptLab() error {
	var mapFiles []string
	for _, file := range p.files {
		if file.hasLabMap() {
			mapFiles = append(mapFiles, filepath.Base(file.path))
		}
	}
	if len(mapFiles) > 1 {
		return fmt.Errorf("%s holds several lab functions (%s); name one of these files", p.dir, strings.Join(mapFiles, ", "))
	}
	hasReduce := slices.ContainsFunc(p.files, func(f *sourceFile) bool { return f.function("Reduce") != nil })
	if len(mapFiles) == 0 || !hasReduce {
		return fmt.Errorf("%s has neither a main that calls mr.Serve, nor the lab's Map and Reduce", resolve(p.dir, p.targets[0]))
	}
	p.lab, p.targets, p.rewritten = true, nil, map[string][]byte{}
	for _, file := range p.files {
		// Naming the files lifts their build constraints.
		p.targets = append(p.targets, file.path)
		p.rewritten[file.path] = file.labText()
	}
	return nil
}

// labText returns the file with the SDK in place of the course's mr package,
// and with a main if it holds Map. Every line keeps its number.
func (f *sourceFile) labText() []byte {
	var text []byte
	copied := 0
	replace := func(node ast.Node, with string) {
		offset := func(pos token.Pos) int { return int(pos - f.syntax.FileStart) }
		text = append(append(text, f.text[copied:offset(node.Pos())]...), with...)
		copied = offset(node.End())
	}
	qualifier := "mr."
	for i, imported := range f.imports() {
		if path.Base(imported) != "mr" {
			continue
		}
		spec := f.syntax.Imports[i]
		replace(spec.Path, strconv.Quote(sdkPackage))
		if spec.Name != nil {
			qualifier = strings.TrimLeft(spec.Name.Name+".", ".")
		}
	}
	if empty := f.function("main"); empty != nil {
		replace(empty.Name, "_")
	}
	text = append(text, f.text[copied:]...)
	if f.hasLabMap() {
		text = fmt.Appendf(text, "\nfunc main() { %sServeLab(Map, Reduce) }\n", qualifier)
	}
	return text
}
