package codec

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/mrctl/mrctl/internal/sdk/raw"
)

// formatter appends the value at p as output, and reports whether that is JSON.
type formatter func(dst []byte, p raw.Pointer) (text []byte, isJSON bool, err error)

func formatterFor(t reflect.Type) formatter {
	switch {
	case t == reflect.TypeFor[int64]():
		return formatInt[int64]
	case t == reflect.TypeFor[int]():
		return formatInt[int]
	case t == reflect.TypeFor[float64]():
		return formatFloat
	case t.Size() == 0:
		return func(dst []byte, _ raw.Pointer) ([]byte, bool, error) { return dst, false, nil }
	}
	if field := hiddenField(t, map[reflect.Type]bool{}); field != "" {
		return func(dst []byte, _ raw.Pointer) ([]byte, bool, error) {
			return dst, false, fmt.Errorf("a %s cannot be output as JSON without losing %s: use exported, named fields, or call Write in Reduce", t, field)
		}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	return func(dst []byte, p raw.Pointer) ([]byte, bool, error) {
		out.Reset()
		err := encoder.Encode(reflect.NewAt(t, p).Interface())
		if replacedInvalidText(out.Bytes()) {
			err = errors.New("it holds a string that is not valid UTF-8, which JSON cannot: use []byte, or call Write in Reduce")
		}
		return append(dst, bytes.TrimSuffix(out.Bytes(), []byte("\n"))...), true, err
	}
}

// replacedInvalidText finds the escape that the encoder writes for invalid UTF-8. It leaves a real U+FFFD unescaped.
func replacedInvalidText(text []byte) bool {
	for found := true; found; text = text[min(1, len(text)):] {
		if _, text, found = bytes.Cut(text, []byte(`\`)); bytes.HasPrefix(text, []byte("ufffd")) {
			return true
		}
	}
	return false
}

func formatInt[T int | int64](dst []byte, p raw.Pointer) ([]byte, bool, error) {
	return strconv.AppendInt(dst, int64(*(*T)(p)), 10), true, nil
}

// formatFloat uses an exponent where JSON encoders do. NaN and the infinities are text.
func formatFloat(dst []byte, p raw.Pointer) ([]byte, bool, error) {
	f, style := *(*float64)(p), byte('f')
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		style = 'e'
	}
	return strconv.AppendFloat(dst, f, style, -1, 64), !math.IsNaN(f) && !math.IsInf(f, 0), nil
}

func formatsItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// hiddenField describes a field within t that encoding/json would drop in silence.
func hiddenField(t reflect.Type, seen map[reflect.Type]bool) string {
	if seen[t] {
		return ""
	}
	seen[t] = true
	if formatsItself(t) {
		if t.Kind() != reflect.Struct || t.NumField() == 1 {
			return ""
		}
		for field := range t.Fields() {
			if field.Anonymous && formatsItself(field.Type) {
				return "the fields beside the embedded " + field.Name
			}
		}
		return ""
	}
	switch t.Kind() {
	case reflect.Array, reflect.Slice, reflect.Map, reflect.Pointer:
		return hiddenField(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Tag.Get("json") == "-" {
				continue
			}
			if !field.IsExported() && !field.Anonymous {
				return "its unexported field " + field.Name
			}
			if name := hiddenField(field.Type, seen); name != "" {
				return name
			}
		}
	}
	return ""
}
