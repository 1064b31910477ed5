package configs

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// source is where values come from: the job file, a flag or a variable.
type source struct {
	// name is how messages call it. It is empty for a job file that there is none of.
	name string
	// base is the folder at which its relative paths start.
	base     string
	problems *problems
}

// value is what the user wrote for a key. Flags and variables become YAML nodes
// too, on line 0, so that one parser serves all three.
type value struct {
	*yaml.Node
	key  string
	from *source
}

func scalarNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func listNode(texts []string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, text := range texts {
		list.Content = append(list.Content, scalarNode(text))
	}
	return list
}

func (v value) inFile() bool { return v.Line > 0 }

func (v value) null() bool { return v.Kind == yaml.ScalarNode && v.Tag == "!!null" }

// fail reports a fault at the value.
func (v value) fail(format string, args ...any) {
	place := v.from.name
	if v.inFile() {
		place = fmt.Sprintf("%s:%d", place, v.Line)
		if v.key != "" {
			place += ": " + v.key
		}
	}
	if place != "" {
		place += ": "
	}
	v.from.problems.add(problem{v.Line, place + fmt.Sprintf(format, args...)})
}

// child is a node inside the value, with an alias followed.
func (v value) child(node *yaml.Node) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return value{node, v.key, v.from}
}

// part is a piece of a scalar's text, as a value in the same place.
func (v value) part(text string) value {
	node := scalarNode(text)
	node.Line = v.Line
	return v.child(node)
}

// text is a scalar as it was typed, whatever type YAML would give it.
func (v value) text() (string, bool) {
	if v.Kind != yaml.ScalarNode {
		v.fail("expected one value, not a list or a map; put text in quotes if it has brackets, braces or a colon")
		return "", false
	}
	return v.Value, true
}

// items is a list's elements. Anything else is a list of one.
func (v value) items() []value {
	if v.Kind != yaml.SequenceNode {
		return []value{v}
	}
	items := make([]value, len(v.Content))
	for i, node := range v.Content {
		items[i] = v.child(node)
	}
	return items
}

// words is items, with each scalar also cut at its commas.
func (v value) words() []value {
	var words []value
	for _, item := range v.items() {
		text, ok := item.text()
		if !ok {
			continue
		}
		for word := range strings.SplitSeq(text, ",") {
			words = append(words, item.part(strings.TrimSpace(word)))
		}
	}
	return words
}

// entry is one name of a map, and its value.
type entry struct{ name, value value }

// entries is a map's entries in order, followed by those that it merges in with
// <<. Two names are the same if fold makes them so.
func (v value) entries(fold func(string) string) []entry {
	if v.Kind != yaml.MappingNode {
		v.fail("expected a map, with `name: value` on each line and a space after the colon")
		return nil
	}
	var entries, merged []entry
	lines := map[string]int{}
	for i := 0; i < len(v.Content); i += 2 {
		name, content := v.child(v.Content[i]), v.child(v.Content[i+1])
		if name.Tag == "!!merge" {
			for _, other := range content.items() {
				merged = append(merged, other.entries(fold)...)
			}
		} else if text, ok := name.text(); ok {
			if first, seen := lines[fold(text)]; seen {
				name.fail("%.80q is set twice, here and on line %d; remove one", text, first)
				continue
			}
			lines[fold(text)] = name.Line
			entries = append(entries, entry{name, content})
		}
	}
	for _, e := range merged {
		if _, seen := lines[fold(e.name.Value)]; !seen {
			lines[fold(e.name.Value)] = e.name.Line
			entries = append(entries, e)
		}
	}
	return entries
}

// verbatim is the fold for names that the user chooses.
func verbatim(name string) string { return name }
