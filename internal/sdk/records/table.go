package records

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// table is what a CSV header says.
type table struct {
	// header and separator are what the rest was made from.
	header    string
	separator byte
	// exact holds the names as they are written, and names without surrounding space.
	exact, names []string
	// guarded is true for our own output, whose formulas have a guard.
	guarded bool
	// found and labels are filled when first needed.
	found  map[string]int
	labels [][]byte
}

// setHeader does no work for a file with the same header as the last.
func (t *table) setHeader(header *row) {
	if t.header == string(header.text) && t.separator == header.separator {
		return
	}
	*t = table{header: string(header.text), separator: header.separator, names: header.cells(), found: map[string]int{}}
	for i := range t.names {
		t.exact = append(t.exact, string(header.cell(i)))
	}
	t.guarded = t.header == outputHeader && t.separator == ','
}

func (t *table) column(name string) (int, error) {
	if index, ok := t.found[name]; ok {
		return index, nil
	}
	// The copy lets a caller's name stay on its stack.
	return t.search(strings.Clone(name))
}

func (t *table) search(name string) (int, error) {
	trimmed := strings.TrimSpace(name)
	for _, matches := range []func(int) bool{
		func(i int) bool { return t.exact[i] == name },
		func(i int) bool { return t.names[i] == trimmed },
		func(i int) bool { return strings.EqualFold(t.names[i], trimmed) },
	} {
		index, count := 0, 0
		for i := range t.names {
			if matches(i) {
				index, count = i, count+1
			}
		}
		if count > 1 {
			return 0, fmt.Errorf("more than one column is named %s; the header has %s", excerpt(name), describeColumns(t.names))
		}
		if count == 1 {
			t.found[name] = index
			return index, nil
		}
	}
	return 0, fmt.Errorf("no column is named %s; the header has %s. If that is not the header, set csv_skip_lines or csv_separator",
		excerpt(name), describeColumns(t.names))
}

// jsonLabels returns `"name":` for each column, or false if a name is not UTF-8.
// A missing or repeated name gets its column's number, so that no cell hides another.
func (t *table) jsonLabels() ([][]byte, bool) {
	if t.labels != nil {
		return t.labels, true
	}
	if !utf8.ValidString(t.header) {
		return nil, false
	}
	owner := map[string]int{}
	for i, name := range t.names {
		if _, taken := owner[name]; !taken && name != "" {
			owner[name] = i + 1
		}
	}
	for i, name := range t.names {
		number := "_" + strconv.Itoa(i+1)
		if name == "" {
			name = "column" + number
		}
		for owner[name] != 0 && owner[name] != i+1 {
			name += number
		}
		owner[name] = i + 1
		t.labels = append(t.labels, append(appendJSONString(nil, []byte(name)), ':'))
	}
	return t.labels, true
}
