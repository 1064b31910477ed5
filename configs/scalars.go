package configs

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/google/jsonschema-go/jsonschema"
)

// form is what flags and the schema know of a type of value.
type form struct {
	// placeholder stands for the value in a flag's help. A key without one has no flag.
	placeholder string
	// repeats is true if the flag may be given several times.
	repeats bool
	// schema returns a new schema on each call, as no two keys may share one.
	schema func() *jsonschema.Schema
}

// kind is a type of value. Its parse function reports faults through the value.
type kind[V any] struct {
	form
	parse func(value) V
}

// scalar is a kind written as one piece of text. The error of parse goes on from
// that text: `"x" is not a number`.
func scalar[V any](placeholder string, schema jsonschema.Schema, parse func(string) (V, error)) kind[V] {
	return kind[V]{
		form: form{placeholder: placeholder, schema: schema.CloneSchemas},
		parse: func(v value) (parsed V) {
			typed, ok := v.text()
			if !ok {
				return parsed
			}
			parsed, err := parse(typed)
			if err != nil {
				v.fail("%.80q %v", typed, err)
			}
			return parsed
		},
	}
}

// or lets a word such as auto stand for a value.
func (k kind[V]) or(word string, meaning V) kind[V] {
	either := k
	either.schema = func() *jsonschema.Schema { return anyOf(k.schema(), enumOf(word)) }
	either.parse = func(v value) V {
		if canonical(v.Value) == word {
			return meaning
		}
		return k.parse(v)
	}
	return either
}

// converted is k with its values passed through convert.
func converted[V, W any](k kind[V], convert func(V) W) kind[W] {
	return kind[W]{k.form, func(v value) W { return convert(k.parse(v)) }}
}

func checkText(typed string) error {
	switch {
	case strings.TrimSpace(typed) == "":
		return errors.New("is empty")
	case strings.Contains(typed, "\x00"):
		return errors.New("holds a NUL byte")
	}
	return nil
}

func text(placeholder string) kind[string] {
	return scalar(placeholder, jsonschema.Schema{Types: scalarTypes, MinLength: new(1)},
		func(typed string) (string, error) { return typed, checkText(typed) })
}

// matching is text that fits a pattern, which expected puts in words.
func matching(placeholder, pattern, expected string) kind[string] {
	valid := regexp.MustCompile(pattern)
	return scalar(placeholder, jsonschema.Schema{Types: scalarTypes, Pattern: pattern}, func(typed string) (string, error) {
		if !valid.MatchString(typed) {
			return "", fmt.Errorf("is not %s", expected)
		}
		return typed, nil
	})
}

// oneOf is one of some names, in any letter case.
func oneOf[V ~string](placeholder string, choices ...V) kind[V] {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return scalar(placeholder, *enumOf(names...), func(typed string) (V, error) {
		if i := slices.IndexFunc(names, func(name string) bool { return canonical(name) == canonical(typed) }); i >= 0 {
			return choices[i], nil
		}
		return "", fmt.Errorf("is not one of %s; did you mean %q?", strings.Join(names, ", "), nearest(typed, names))
	})
}

// switchPlaceholder is the type that pflag shows as a flag with no value.
const switchPlaceholder = "bool"

var truths = map[string]bool{
	"true": true, "yes": true, "on": true, "1": true,
	"false": false, "no": false, "off": false, "0": false,
}

var boolean = scalar(switchPlaceholder, jsonschema.Schema{Type: "boolean"}, func(typed string) (bool, error) {
	truth, known := truths[canonical(typed)]
	if !known {
		return false, errors.New("is not true or false")
	}
	return truth, nil
})

var optionalBoolean = converted(boolean, func(truth bool) *bool { return &truth }).or("auto", nil)

// unbounded is the upper bound of a number that has no other.
const unbounded = math.MaxInt32

func integer(least, most int) kind[int] {
	schema := jsonschema.Schema{Type: "integer", Minimum: new(float64(least)), Maximum: new(float64(most))}
	return scalar("N", schema, func(typed string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(typed))
		switch {
		case err != nil && !errors.Is(err, strconv.ErrRange):
			return 0, errors.New("is not a whole number written in digits alone")
		case n < least:
			return 0, fmt.Errorf("is too small; the least is %d", least)
		case n > most:
			return 0, fmt.Errorf("is too large; the most is %d", most)
		}
		return n, nil
	})
}

// Docker refuses a share below minCPUs.
const minCPUs, maxCPUs = 0.01, 4096.0

var cpuCount = scalar("N", jsonschema.Schema{Type: "number", Minimum: new(0.0), Maximum: new(maxCPUs)}, func(typed string) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSpace(typed), 64)
	if err == nil && (n == 0 || minCPUs <= n && n <= maxCPUs) {
		return n, nil
	}
	return 0, fmt.Errorf("is not a number from %v to %v, such as 2 or 0.5", minCPUs, maxCPUs)
}).or("none", 0)

// sizePattern is stricter than humanize, which reads 1,5GB as 15GB.
var sizePattern = regexp.MustCompile(`^[0-9]+( ?[Bb]|(\.[0-9]+)? ?[KkMmGgTt][Ii]?[Bb]?)?$`)

func size(least uint64) kind[int64] {
	schema := jsonschema.Schema{Types: []string{"string", "integer"}, Pattern: sizePattern.String(), Minimum: new(float64(least))}
	return scalar("SIZE", schema, func(typed string) (int64, error) {
		typed = strings.TrimSpace(typed)
		bytes, err := humanize.ParseBytes(typed)
		switch {
		case !sizePattern.MatchString(typed):
			return 0, errors.New("is not a size, such as 64MiB, 1.5GB or a number of bytes")
		case err != nil || bytes > 1<<60:
			return 0, errors.New("is too large")
		case bytes < least:
			return 0, fmt.Errorf("is %s bytes; the least is %s", humanize.Comma(int64(bytes)), strings.ReplaceAll(humanize.IBytes(least), " ", ""))
		}
		return int64(bytes), nil
	})
}

var durationSchema = jsonschema.Schema{
	Types:   []string{"string", "integer"},
	Pattern: `^(0|([0-9.]+ ?(ns|us|ms|s|m|h) ?)+)$`,
	Minimum: new(0.0), Maximum: new(0.0),
}

var duration = scalar("DURATION", durationSchema, func(typed string) (time.Duration, error) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	if span, err := time.ParseDuration(unitSpace.ReplaceAllString(typed, "$1")); err == nil && span >= 0 {
		return span, nil
	}
	if span, err := time.ParseDuration(typed + "s"); err == nil && span > 0 && strings.Trim(typed, "0123456789.") == "" {
		return 0, fmt.Errorf("has no unit; write %[1]ss for seconds or %[1]sm for minutes", typed)
	}
	return 0, errors.New("is not a duration, such as 90s, 10m, 1h30m or none")
}).or("none", 0)

// unitSpace finds a duration's units with the spaces around them.
var unitSpace = regexp.MustCompile(` ?([a-z]+) ?`)

// separatorNames spells the separators that are awkward to type.
var separatorNames = map[string]string{"tab": "\t", `\t`: "\t", "space": " ", "comma": ",", "semicolon": ";"}

func separator(placeholder string, valid func(string) bool, expected string) kind[string] {
	return scalar(placeholder, jsonschema.Schema{Type: "string", MinLength: new(1)}, func(typed string) (string, error) {
		if named, ok := separatorNames[strings.ToLower(typed)]; ok {
			return named, nil
		}
		if strings.ContainsAny(typed, "\r\n") || !valid(typed) {
			return "", fmt.Errorf("cannot separate fields; write tab, space, comma, semicolon or %s", expected)
		}
		return typed, nil
	})
}

var (
	csvSeparator  = separator("CHAR", func(s string) bool { return len(s) == 1 && s != `"` && s != "\x00" }, "one ASCII character other than a quote")
	textSeparator = separator("TEXT", func(s string) bool { return s != "" }, "some text with no line break")
)

var networkName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

var network = scalar("NETWORK", jsonschema.Schema{Types: []string{"boolean", "string"}, Pattern: networkName.String()}, func(typed string) (string, error) {
	truth, known := truths[canonical(typed)]
	switch {
	case truth:
		return "default", nil
	case known || canonical(typed) == "none":
		return "", nil
	case !networkName.MatchString(typed):
		return "", errors.New("is not true, false or the name of a Docker network")
	}
	return typed, nil
})
