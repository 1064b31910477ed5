package configs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxProblems is how many faults one error lists.
const maxProblems = 20

// problem is one fault. Its line is 0 unless it is in the job file.
type problem struct {
	line int
	text string
}

// problems collects faults, so that the user can fix several at once.
type problems struct {
	list []problem
	more bool
}

func (p *problems) add(found problem) {
	switch {
	case slices.Contains(p.list, found): // Every stage meets a fault at the top level.
	case len(p.list) == maxProblems:
		p.more = true
	default:
		p.list = append(p.list, found)
	}
}

// err has a line for each fault, in the file's order. It is nil if there is none.
func (p *problems) err() error {
	slices.SortStableFunc(p.list, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var lines []error
	for _, found := range p.list {
		lines = append(lines, errors.New(found.text))
	}
	if p.more {
		lines = append(lines, fmt.Errorf("only the first %d problems are shown", maxProblems))
	}
	return errors.Join(lines...)
}

// nearest returns the name that takes the fewest edits, for its length, to
// reach from typed. A name that holds typed, or is held by it, counts as closer.
func nearest(typed string, names []string) string {
	typed = canonical(typed)
	distance := func(name string) float64 {
		name = canonical(name)
		edits := float64(levenshtein.ComputeDistance(typed, name)) / float64(max(len(typed), len(name)))
		if strings.Contains(name, typed) || strings.Contains(typed, name) {
			return edits / 2
		}
		return edits
	}
	return slices.MinFunc(names, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}

var separators = strings.NewReplacer("-", "_", " ", "_")

// canonical makes Max-Attempts and MAX_ATTEMPTS into max_attempts.
func canonical(name string) string {
	return separators.Replace(strings.ToLower(strings.TrimSpace(name)))
}
