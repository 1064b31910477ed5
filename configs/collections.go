package configs

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

// listOf is one value of a kind, or a list of them.
func listOf[V any](k kind[V]) kind[[]V] { return splitList(k, value.items) }

// wordsOf is listOf for values that hold no comma, so that commas may part them.
func wordsOf[V any](k kind[V]) kind[[]V] { return splitList(k, value.words) }

func splitList[V any](k kind[V], split func(value) []value) kind[[]V] {
	schema := func() *jsonschema.Schema { return anyOf(k.schema(), arrayOf(k.schema())) }
	return kind[[]V]{form{k.placeholder, true, schema}, func(v value) (list []V) {
		for _, item := range split(v) {
			list = append(list, k.parse(item))
		}
		return list
	}}
}

// notUTF8 refuses a text that JSON would mangle on its way to a task.
const notUTF8 = "holds bytes that are not UTF-8; encode them, or pass them in one of `files`"

var command = kind[[]string]{
	form{placeholder: "COMMAND", schema: func() *jsonschema.Schema {
		return &jsonschema.Schema{
			Types:     append([]string{"array"}, scalarTypes...),
			MinLength: new(1), MinItems: new(1), Items: anyScalar(),
		}
	}},
	func(v value) (argv []string) {
		if v.Kind != yaml.SequenceNode {
			argv = []string{"sh", "-c"}
		}
		program := len(argv)
		for _, item := range v.items() {
			argument, ok := item.text()
			if !ok {
				return nil
			}
			argv = append(argv, argument)
		}
		if len(argv) == 0 || checkText(argv[program]) != nil || checkText(strings.Join(argv, "")) != nil {
			v.fail("the command is empty or holds a NUL byte")
		} else if !utf8.ValidString(strings.Join(argv, " ")) {
			v.fail("the command %s", notUTF8)
		}
		return argv
	},
}

// pairs is a map of texts, or a list of NAME=VALUE. The check returns what is
// wrong with a pair, if anything. No message quotes a pair, which may hold a password.
func pairs(check func(name, text string) string) kind[map[string]string] {
	schema := func() *jsonschema.Schema {
		return anyOf(
			&jsonschema.Schema{Type: "object", AdditionalProperties: &jsonschema.Schema{Types: append([]string{"null"}, scalarTypes...)}},
			arrayOf(&jsonschema.Schema{Type: "string", Pattern: "^[^=]+="}))
	}
	return kind[map[string]string]{form{"NAME=VALUE", true, schema}, func(v value) map[string]string {
		found := map[string]string{}
		for _, e := range pairEntries(v) {
			name := e.name.Value
			text, _ := e.value.text()
			if fault := check(name, text); fault != "" {
				e.name.fail("%s", fault)
			} else if !utf8.ValidString(name + "=" + text) {
				e.name.fail("%.80q %s", name, notUTF8)
			} else if _, seen := found[name]; seen && v.inFile() {
				e.name.fail("%.80q is set twice; remove one", name)
			}
			found[name] = text
		}
		return found
	}}
}

func pairEntries(v value) (entries []entry) {
	if v.Kind == yaml.MappingNode {
		return v.entries(verbatim)
	}
	for _, item := range v.items() {
		name, text, ok := strings.Cut(item.Value, "=")
		// YAML folds several NAME=VALUE lines without dashes into one scalar.
		if v.inFile() && (!ok || v.Kind != yaml.SequenceNode) {
			item.fail("expected `NAME: VALUE` on each line, with a space after the colon and no dash")
		} else if !ok {
			item.fail("expected NAME=VALUE")
		} else {
			entries = append(entries, entry{item.part(name), item.part(text)})
		}
	}
	return entries
}

var textMap = pairs(func(name, _ string) string {
	if name == "" {
		return "a name is empty"
	}
	return ""
})

var variables = pairs(func(name, text string) string {
	if strings.Contains(text, "\x00") {
		return "a variable cannot hold a NUL byte"
	}
	return checkVariable(name)
})

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

func checkVariable(name string) string {
	switch {
	case !variableName.MatchString(name):
		return "expected a variable's name: a letter or _, then letters, digits, _, . or -"
	case slices.Contains([]string{"MRCTL_TASK", "MRCTL_ATTEMPT", "MRCTL_OUTPUT_DIR"}, name):
		return name + " is set by mrctl for each attempt; choose another name"
	}
	return ""
}

// secretName does not quote a bad name, which may be the secret itself.
var secretName = kind[string]{
	form{placeholder: "NAME", schema: func() *jsonschema.Schema {
		return &jsonschema.Schema{Type: "string", Pattern: variableName.String()}
	}},
	func(v value) string {
		if fault := checkVariable(v.Value); fault != "" {
			v.fail("%s", fault)
		}
		return v.Value
	},
}

// located is a text that a later check may find fault with.
type located struct {
	text string
	at   value
}

func locate(k kind[string]) kind[located] {
	return kind[located]{k.form, func(v value) located { return located{k.parse(v), v} }}
}
