package configs

import (
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// key is one name in a map of the job file, whose value goes into a T.
type key[T any] struct {
	form
	name, help string
	// fallback is the default, as a user would write it.
	fallback string
	scope    scope
	set      func(*T, value)
}

// field declares a key whose value replaces what is in a field.
func field[T, V any](name string, k kind[V], in func(*T) *V, help string) key[T] {
	return key[T]{form: k.form, name: name, help: help, set: func(t *T, v value) { *in(t) = k.parse(v) }}
}

// merging declares a key whose entries are added to those in a field.
func merging[T any](name string, k kind[map[string]string], in func(*T) *map[string]string, help string) key[T] {
	return key[T]{form: k.form, name: name, help: help, set: func(t *T, v value) {
		if *in(t) == nil {
			*in(t) = map[string]string{}
		}
		maps.Copy(*in(t), k.parse(v))
	}}
}

func (k key[T]) byDefault(fallback string) key[T] {
	k.fallback = fallback
	return k
}

// table lists the keys that a map may have.
type table[T any] []key[T]

// layer holds values by their keys' canonical names.
type layer map[string]value

func (l layer) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return l[name].Node != nil })
}

// refuse reports each of the named keys that has a value.
func (l layer) refuse(reason string, names ...string) {
	for _, name := range names {
		if l.has(name) {
			l[name].fail("%s", reason)
		}
	}
}

func (t table[T]) names() []string {
	names := make([]string, len(t))
	for i, k := range t {
		names[i] = k.name
	}
	return names
}

// read returns the entries of a map, and reports unknown keys. A key with no value counts as absent.
func (t table[T]) read(v value) layer {
	found, names := layer{}, t.names()
	for _, e := range v.entries(canonical) {
		name := canonical(e.name.Value)
		if !slices.Contains(names, name) {
			e.name.fail("unknown key %.80q; did you mean %q?", e.name.Value, nearest(name, names))
		} else if !e.value.null() {
			if e.value.key = name; v.key != "" {
				e.value.key = v.key + "." + name
			}
			found[name] = e.value
		}
	}
	return found
}

// apply parses a layer's values into target.
func (t table[T]) apply(target *T, values layer) {
	for _, k := range t {
		if values.has(k.name) {
			k.set(target, values[k.name])
		}
	}
}

// kind is a map with the table's keys.
func (t table[T]) kind() kind[T] {
	return kind[T]{form{schema: t.schema}, func(v value) (parsed T) {
		t.apply(&parsed, t.read(v))
		return parsed
	}}
}

func (t table[T]) schema() *jsonschema.Schema {
	object := &jsonschema.Schema{
		Type:                 "object",
		Properties:           map[string]*jsonschema.Schema{},
		PropertyOrder:        t.names(),
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for _, k := range t {
		property := k.schema()
		property.Description = k.describe()
		object.Properties[k.name] = property
	}
	return object
}

// describe is the key's help with its default.
func (k key[T]) describe() string {
	if k.fallback == "" {
		return k.help
	}
	return k.help + " (default " + k.fallback + ")"
}
