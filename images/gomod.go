package images

import (
	"go/version"
	"slices"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
)

func newModFile(name string) (*modfile.File, error) {
	file := new(modfile.File)
	return file, file.AddModuleStmt(name)
}

func formatModFile(file *modfile.File) []byte {
	file.SortBlocks()
	file.Cleanup()
	return modfile.Format(file.Syntax)
}

// useSDK makes a module use the SDK in dir, whatever it said about it before.
// It lists all that the SDK imports, so that the go command has no reason to
// load the rest of the module graph, which may not be on this machine.
func useSDK(file *modfile.File, dir string) error {
	sdk, err := sdkModFile()
	if err != nil {
		return err
	}
	if err := raiseGo(file, sdk.Go.Version); err != nil {
		return err
	}
	if err := file.AddRequire(sdkModule, sdkVersion); err != nil {
		return err
	}
	for _, required := range sdk.Require {
		if err := requireAtLeast(file, required.Mod.Path, required.Mod.Version); err != nil {
			return err
		}
	}
	file.SetRequireSeparateIndirect(slices.DeleteFunc(slices.Clone(file.Require), dropped))
	return file.AddReplace(sdkModule, "", dir, "")
}

// dropped reports whether an edit of the file has removed the requirement.
func dropped(required *modfile.Require) bool { return required.Mod.Path == "" }

func raiseGo(file *modfile.File, least string) error {
	if file.Go != nil && version.Compare("go"+file.Go.Version, "go"+least) >= 0 {
		return nil
	}
	return file.AddGoStmt(least)
}

func requireAtLeast(file *modfile.File, module, least string) error {
	i := slices.IndexFunc(file.Require, func(r *modfile.Require) bool { return r.Mod.Path == module })
	switch {
	case i < 0:
		file.AddNewRequire(module, least, true)
	case semver.Compare(file.Require[i].Mod.Version, least) < 0:
		return file.AddRequire(module, least)
	}
	return nil
}
