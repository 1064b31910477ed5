package inputs

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// selection knows which local folders hold nothing but selected files.
type selection struct {
	reserved reserved
	// files has the names of the selected files in each folder, and leads
	// every folder with a selected file somewhere below it.
	files map[string]map[string]bool
	leads map[string]bool
	whole map[string]bool
}

// markFolders sets the Folder of each local match. All of the job's patterns
// count together, so a folder whose files a shell has spelled out may be mounted too.
func markFolders(matches []match, reserved reserved) {
	s := selection{reserved, map[string]map[string]bool{}, map[string]bool{}, map[string]bool{}}
	for i := range matches {
		if m := &matches[i]; m.top != "" {
			s.add(splitPath(m.Address))
		}
	}
	for i := range matches {
		m := &matches[i]
		for folder, _ := splitPath(m.Address); within(m.top, folder) && m.Folder != folder && s.isWhole(folder); folder, _ = splitPath(folder) {
			m.Folder = folder
		}
	}
}

// splitPath is filepath.Dir and filepath.Base for a clean, absolute path.
func splitPath(path string) (folder, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 1)], path[slash+1:]
}

func (s *selection) add(folder, name string) {
	if s.files[folder] == nil {
		s.files[folder] = map[string]bool{}
	}
	s.files[folder][name] = true
	for ; !s.leads[folder]; folder = filepath.Dir(folder) {
		s.leads[folder] = true
	}
}

func (s *selection) isWhole(folder string) bool {
	whole, known := s.whole[folder]
	if !known {
		whole = s.leads[folder] && !s.reserved.liesIn(folder) && s.listsOnlySelected(folder)
		s.whole[folder] = whole
	}
	return whole
}

// listsOnlySelected reads a folder in batches, to stop early in a huge one from which a few files were named.
func (s *selection) listsOnlySelected(folder string) bool {
	dir, err := os.Open(folder)
	if err != nil {
		return false
	}
	defer dir.Close()
	files := s.files[folder]
	for {
		// A link is never among the selected, as those are real paths.
		names, err := dir.Readdirnames(1024)
		for _, name := range names {
			if !files[name] && !s.isWhole(join(folder, name)) {
				return false
			}
		}
		if err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}
