package inputs

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
)

// reserved holds the real addresses of the folders that the job writes to.
type reserved struct {
	output string
	work   []string
}

func reserve(exclude []string) (r reserved) {
	for i, address := range exclude {
		switch {
		case address == "":
			continue
		case storage.IsS3(address):
			address = strings.TrimRight(address, "/")
		default:
			if absolute, err := filepath.Abs(address); err == nil {
				address = realPath(absolute)
			}
		}
		if i == 0 {
			r.output = address
		} else {
			r.work = append(r.work, address)
		}
	}
	return r
}

// realPath resolves the links in as much of an absolute path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

// below returns address relative to folder, if it is the folder or lies in it.
func below(folder, address string) (relative string, ok bool) {
	rest, ok := strings.CutPrefix(address, strings.TrimSuffix(folder, "/"))
	if folder == "" || !ok || rest != "" && rest[0] != '/' {
		return "", false
	}
	return strings.TrimPrefix(rest, "/"), true
}

func within(folder, address string) bool {
	_, ok := below(folder, address)
	return ok
}

func (r reserved) isWork(address string) bool {
	return slices.ContainsFunc(r.work, func(work string) bool { return within(work, address) })
}

// liesIn reports whether the job writes somewhere under folder, now or later.
func (r reserved) liesIn(folder string) bool {
	return within(folder, r.output) || slices.ContainsFunc(r.work, func(work string) bool { return within(folder, work) })
}

// checkNamed refuses a file or folder that the job names where it also writes.
func (r reserved) checkNamed(address string) error {
	if err := r.checkSelected(address); err != nil {
		return err
	}
	if r.isWork(address) {
		return fmt.Errorf("%s is in the job's work folder, which is never read; set work_dir to another folder", address)
	}
	return nil
}

// checkSelected refuses what is, or is in, the output.
func (r reserved) checkSelected(address string) error {
	switch relative, ok := below(r.output, address); {
	case !ok:
		return nil
	case relative == "":
		return r.overlap("is")
	}
	return r.overlap("holds")
}

// checkSearch refuses a search of folder that reaches the output, even before
// that exists: the job would otherwise run once and never again.
func (r reserved) checkSearch(folder string, g glob) error {
	relative, ok := below(folder, r.output)
	if ok && (len(g) == 1 || g.matches(relative+"/"+task.PartName(0, ""))) {
		return r.overlap("lies in")
	}
	return nil
}

func (r reserved) overlap(relation string) error {
	return fmt.Errorf("the output %s %s the input; choose an output apart from every input", r.output, relation)
}
