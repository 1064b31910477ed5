package images

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// userModule is a private copy of the module in which a function is compiled.
// The go command gets it through -modfile and -overlay, so that the user's
// files are read in place and never written.
type userModule struct {
	root string
	file *modfile.File
	sums []byte
	// overlay holds files that the go command sees in place of those on disk.
	overlay map[string][]byte
}

// newModule returns a module for a folder that has no go.mod.
func newModule(root, name string) (*userModule, error) {
	file, err := newModFile(name)
	if err != nil {
		return nil, err
	}
	overlay := map[string][]byte{filepath.Join(root, "go.mod"): formatModFile(file)}
	return &userModule{root: root, file: file, overlay: overlay}, nil
}

// loadModule returns the module that holds a program.
func loadModule(in *inputs, prog *program) (*userModule, error) {
	name, data, err := findUp(in, prog.dir, "go.mod")
	if err != nil {
		return nil, err
	}
	if name == "" {
		return newModule(prog.dir, prog.moduleName())
	}
	file, err := parseModFile(name, data)
	if err != nil {
		return nil, err
	}
	root := filepath.Dir(name)
	if file.Module.Mod.Path == sdkModule {
		// A module cannot replace itself, so a function in a checkout of mrctl gets its own.
		if prog.dir == root {
			return newModule(root, functionName)
		}
		return newModule(prog.dir, path.Join(sdkModule, strings.TrimPrefix(prog.dir, root)))
	}
	m := &userModule{root: root, file: file, overlay: map[string][]byte{}}
	if err := m.addSums(in, filepath.Join(root, "go.sum")); err != nil {
		return nil, err
	}
	if joined, err := m.joinWorkspace(in); joined || err != nil {
		return m, err
	}
	return m, m.useVendor(in)
}

func parseModFile(name string, data []byte) (*modfile.File, error) {
	file, err := modfile.Parse(name, data, nil)
	if err == nil && file.Module == nil {
		return nil, fmt.Errorf("%s has no module line; add one, or remove the file", name)
	}
	return file, err
}

// findUp returns the nearest file of that name in dir or above it, if there is
// one. Like the go command, it passes over a stray one in the temporary folder.
func findUp(in *inputs, dir, base string) (name string, data []byte, err error) {
	for ; ; dir = filepath.Dir(dir) {
		if dir != filepath.Clean(os.TempDir()) {
			name = filepath.Join(dir, base)
			if data, err = in.readIfPresent(name); data != nil || err != nil {
				return name, data, err
			}
		}
		if dir == filepath.Dir(dir) {
			return "", nil, nil
		}
	}
}

func (m *userModule) addSums(in *inputs, name string) error {
	data, err := in.readIfPresent(name)
	m.sums = append(append(m.sums, data...), '\n')
	return err
}

// joinWorkspace gives the module what its go.work would, if one lists it. The
// go command itself refuses -modfile in a workspace.
func (m *userModule) joinWorkspace(in *inputs) (joined bool, err error) {
	name, work, err := findWorkspace(in, m.root)
	if work == nil {
		return false, err
	}
	dir := filepath.Dir(name)
	var members []string
	for _, use := range work.Use {
		members = append(members, resolve(dir, use.Path))
	}
	if !slices.Contains(members, m.root) {
		return false, nil
	}
	for _, member := range members {
		if member == m.root {
			continue
		}
		if err := m.addMember(in, member); err != nil {
			return false, fmt.Errorf("%s: %w", name, err)
		}
	}
	if err := m.addReplacements(dir, work.Replace); err != nil {
		return false, err
	}
	return true, m.addSums(in, name+".sum")
}

func findWorkspace(in *inputs, root string) (name string, work *modfile.WorkFile, err error) {
	var data []byte
	switch name = os.Getenv("GOWORK"); name {
	case "off":
	case "", "auto":
		name, data, err = findUp(in, root, "go.work")
	default:
		data, err = in.read(name)
	}
	if data == nil {
		return "", nil, err
	}
	work, err = modfile.ParseWork(name, data, nil)
	return name, work, err
}

// addMember makes another module of the workspace importable.
func (m *userModule) addMember(in *inputs, dir string) error {
	name := filepath.Join(dir, "go.mod")
	data, err := in.read(name)
	if err != nil {
		return err
	}
	member, err := parseModFile(name, data)
	if err != nil || member.Module.Mod.Path == sdkModule {
		return err
	}
	if err := m.addReplacements(dir, member.Replace); err != nil {
		return err
	}
	_, major, _ := module.SplitPathVersion(member.Module.Mod.Path)
	if err := m.useFolder(member.Module.Mod.Path, module.ZeroPseudoVersion(module.PathMajorPrefix(major)), dir); err != nil {
		return err
	}
	return m.addSums(in, filepath.Join(dir, "go.sum"))
}

// addReplacements adds replacements whose relative paths start at dir.
func (m *userModule) addReplacements(dir string, replacements []*modfile.Replace) error {
	for _, r := range replacements {
		target := r.New.Path
		if r.New.Version == "" {
			target = m.relative(resolve(dir, target))
		}
		if err := m.file.AddReplace(r.Old.Path, r.Old.Version, target, r.New.Version); err != nil {
			return err
		}
	}
	return nil
}

// useVendor takes each vendored module from its folder. Those that the SDK
// imports come from the module cache, as the folder may hold only part of them.
func (m *userModule) useVendor(in *inputs) error {
	data, err := in.readIfPresent(filepath.Join(m.root, "vendor", "modules.txt"))
	if err != nil {
		return err
	}
	for _, vendored := range parseVendorList(string(data)) {
		if vendored.Path == sdkModule || slices.Contains(sdkImports, vendored.Path) {
			continue
		}
		dir := filepath.Join(m.root, "vendor", vendored.Path)
		m.overlay[filepath.Join(dir, "go.mod")] = fmt.Appendf(nil, "module %q\ngo %s\n", vendored.Path, vendored.goVersion)
		if err := m.useFolder(vendored.Path, vendored.Version.Version, dir); err != nil {
			return err
		}
	}
	return nil
}

type vendoredModule struct {
	module.Version
	goVersion string
}

// parseVendorList reads vendor/modules.txt, in which "# PATH VERSION" starts a
// module and "## explicit; go 1.21" may follow.
func parseVendorList(text string) []vendoredModule {
	const assumedGo = "1.16" // What the go command assumes of a module with no go line.
	var modules []vendoredModule
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		switch {
		case len(words) < 3:
		case words[0] == "#" && module.Check(words[1], words[2]) == nil:
			modules = append(modules, vendoredModule{module.Version{Path: words[1], Version: words[2]}, assumedGo})
		case words[0] == "##" && words[len(words)-2] == "go" && len(modules) > 0:
			modules[len(modules)-1].goVersion = words[len(words)-1]
		}
	}
	return modules
}

// useFolder requires a module, and takes it from dir.
func (m *userModule) useFolder(name, version, dir string) error {
	if err := requireAtLeast(m.file, name, version); err != nil {
		return err
	}
	return m.file.AddReplace(name, "", m.relative(dir), "")
}

// relative spells dir for a replace line. The line ends up in the binary, so it
// must not say where the module is.
func (m *userModule) relative(dir string) string {
	rel, err := filepath.Rel(m.root, dir)
	if err != nil {
		return dir
	}
	return "./" + rel
}

// resolve returns the real path of name, which starts at dir if it is relative.
func resolve(dir, name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	return name
}
