// Package codec turns a function's values into bytes and back, so that users
// write no codec. A type is inspected once, and then no reflection runs for
// numbers, strings, byte slices and structs of them. It imports only raw.
package codec

import (
	"reflect"

	"github.com/mrctl/mrctl/internal/sdk/raw"
)

// Codec encodes values of one type. It is not safe for concurrent use.
type Codec[V any] struct {
	// Width is the length of every encoding, or 0 if it varies. A type with a
	// Width holds no pointers, so assignment copies it whole.
	Width int

	bytesLike bool
	parts     *coder
	text      formatter
	value     V
	encoded   []byte
	decoder   decoder
}

// New returns the codec for V, or says which part of V cannot be encoded.
func New[V any]() (*Codec[V], error) {
	t := reflect.TypeFor[V]()
	parts, err := compiler{}.compile(t)
	if err != nil {
		return nil, err
	}
	c := &Codec[V]{parts: parts, text: formatterFor(t), bytesLike: isBytesLike(t)}
	if isFlat(t) {
		c.Width = int(t.Size())
	}
	return c, nil
}

// Clone returns a codec whose calls leave the results of c's valid.
func (c *Codec[V]) Clone() *Codec[V] {
	return &Codec[V]{Width: c.Width, bytesLike: c.bytesLike, parts: c.parts, text: c.text}
}

// Encode returns the bytes of v, which are valid until the next call.
func (c *Codec[V]) Encode(v V) []byte {
	c.value = v
	if c.Width > 0 {
		return raw.Bytes(&c.value)
	}
	return c.encodeVarying()
}

func (c *Codec[V]) encodeVarying() []byte {
	if c.bytesLike {
		return contents(raw.Pointer(&c.value))
	}
	c.encoded = c.parts.encode(c.encoded[:0], raw.Pointer(&c.value))
	return c.encoded
}

// Decode returns the value that Encode turned into encoded. The value shares no
// memory with encoded, so a function may keep it.
func (c *Codec[V]) Decode(encoded []byte) V {
	if c.Width > 0 {
		return *raw.As[V](encoded)
	}
	c.decodeVarying(encoded)
	return c.value
}

func (c *Codec[V]) decodeVarying(encoded []byte) {
	if c.bytesLike {
		c.parts.set(raw.Pointer(&c.value), c.decoder.keep(encoded))
		return
	}
	var zero V
	c.value, c.decoder.rest = zero, encoded
	c.parts.decode(&c.decoder, raw.Pointer(&c.value))
}

// IsText reports whether a value's encoding is also its text.
func (c *Codec[V]) IsText() bool { return c.bytesLike }

// Format returns v as output, valid until the next call: strings and bytes as
// they are, and all else as JSON.
func (c *Codec[V]) Format(v V) (text []byte, isJSON bool, err error) {
	c.value = v
	if c.bytesLike {
		return contents(raw.Pointer(&c.value)), false, nil
	}
	c.encoded, isJSON, err = c.text(c.encoded[:0], raw.Pointer(&c.value))
	return c.encoded, isJSON, err
}

// contents returns the bytes of the string or byte slice at p. Both start with a pointer and a length.
func contents(p raw.Pointer) []byte { return raw.StringBytes(*(*string)(p)) }

func isBytesLike(t reflect.Type) bool {
	return t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// isFlat reports whether t holds no pointers.
func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isFlat(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !isFlat(field.Type) {
				return false
			}
		}
		return true
	default:
		return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Complex128
	}
}
