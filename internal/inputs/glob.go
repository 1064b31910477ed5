package inputs

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

const anyDepth = "**"

// glob is the part of a pattern below its fixed folder, one element a name. It
// is matched a name at a time, so that a walk enters only folders that can match.
// It always ends in **: a folder that matches is read whole.
type glob []string

// places is the set of a glob's elements that the next name may match.
type places uint64

func newGlob(elements []string) (glob, error) {
	var g glob
	for i, element := range elements {
		switch {
		case element == "" && i == len(elements)-1 && i > 0:
			g = append(g, "*") // A final slash asks for folders.
		case element == "" || element == ".":
		case !doublestar.ValidatePattern(element):
			return nil, fmt.Errorf("it does not exist, and %q is not a valid glob: [ ] and { } must close before the next /", element)
		default:
			g = append(g, element)
		}
	}
	if len(g) >= 64 {
		return nil, errors.New("the glob is more than 63 names deep, the limit")
	}
	return append(g, anyDepth), nil
}

func hasWildcard(name string) bool { return strings.ContainsAny(name, `*?[{\`) }

func (g glob) start() places { return g.from(0) }

// from is element i, and those that follow if ** matches no name.
func (g glob) from(i int) places {
	at := places(1) << i
	if g[i] == anyDepth && i+1 < len(g) {
		at |= g.from(i + 1)
	}
	return at
}

// selects reports whether the names that led here match the whole glob.
func (g glob) selects(at places) bool { return at>>(len(g)-1) != 0 }

// wants reports whether a file here is selected, or a folder here may hold one.
func (g glob) wants(at places, isFolder bool) bool { return g.selects(at) || isFolder && at != 0 }

// step matches one name, in a folder that is or is not a job's output. Wildcards
// pass over some names; regardless is where the name would lead if they did not.
func (g glob) step(at places, name string, inOutput bool) (next, regardless places) {
	for ; at != 0; at &= at - 1 {
		i := bits.TrailingZeros64(uint64(at))
		element := g[i]
		var to places
		switch {
		case element == anyDepth:
			to = g.from(i)
		case element == name || doublestar.MatchUnvalidated(element, name):
			to = g.from(i + 1)
		}
		regardless |= to
		passedOver := isHidden(name) && !isHidden(element) || inOutput && name == task.FilesDir && element != name
		if !passedOver {
			next |= to
		}
	}
	return next, regardless
}

// matches reports whether the glob selects a file at a relative path.
func (g glob) matches(path string) bool {
	at := g.start()
	for name := range strings.SplitSeq(path, "/") {
		at, _ = g.step(at, name, false)
	}
	return g.selects(at)
}

func isHidden(name string) bool { return name != "" && (name[0] == '.' || name[0] == '_') }

// isMarker reports whether a hidden name is too usual to be worth a note.
func isMarker(name string) bool {
	return name == task.SuccessFile || name == ".DS_Store" || strings.HasSuffix(name, ".crc")
}

// passOver notes a name that a wildcard left out.
func (f *finder) passOver(name, source string) {
	switch {
	case !isHidden(name):
		f.sideFiles.add(source)
	case !isMarker(name):
		f.hidden.add(source)
	}
}

// partDigits counts the digits of the number in a name such as mr-out-12.gz. It is 0 for other names.
func partDigits(name string) int {
	rest, ok := strings.CutPrefix(name, task.PartPrefix)
	if !ok {
		return 0
	}
	return len(rest) - len(strings.TrimLeft(rest, "0123456789"))
}

// orderOf is a file's sort key: its source, with the number of a job's part padded with zeros.
func orderOf(source, name string, inOutput bool) string {
	digits := partDigits(name)
	if !inOutput || digits == 0 {
		return source
	}
	number := len(source) - len(name) + len(task.PartPrefix)
	return source[:number] + strings.Repeat("0", max(20-digits, 0)) + source[number:]
}
