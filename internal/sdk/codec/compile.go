package codec

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"reflect"

	"github.com/mrctl/mrctl/internal/sdk/raw"
)

// coder encodes the value at an address, and decodes into a zero value there.
type coder struct {
	encode func(dst []byte, p raw.Pointer) []byte
	decode func(d *decoder, p raw.Pointer)
	// set stores b in a string or a byte slice.
	set func(p raw.Pointer, b []byte)
}

// decoder reads bytes that a checksum has vouched for, so it checks nothing.
type decoder struct {
	rest  []byte
	chunk []byte
}

// chunkSize trades allocations against the memory that one kept value holds on to.
const chunkSize = 8 << 10

func (d *decoder) take(n uintptr) []byte {
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) count() int {
	n, size := binary.Uvarint(d.rest)
	d.rest = d.rest[size:]
	return int(n)
}

// keep copies b to memory that is never written again.
func (d *decoder) keep(b []byte) []byte {
	if len(b) > chunkSize/4 || len(b) == 0 {
		return append([]byte{}, b...)
	}
	if len(b) > cap(d.chunk)-len(d.chunk) {
		d.chunk = make([]byte, 0, chunkSize)
	}
	start := len(d.chunk)
	d.chunk = append(d.chunk, b...)
	return d.chunk[start:len(d.chunk):len(d.chunk)]
}

func appendCount(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// appendLength keeps nil apart from empty.
func appendLength(dst []byte, n int, isNil bool) []byte {
	if isNil {
		return appendCount(dst, 0)
	}
	return appendCount(dst, n+1)
}

func (d *decoder) length() (n int, isNil bool) {
	n = d.count()
	return n - 1, n == 0
}

// compiler remembers the types that it has met, so that a type may contain itself.
type compiler map[reflect.Type]*coder

type marshaler interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

func (seen compiler) compile(t reflect.Type) (c *coder, err error) {
	if c := seen[t]; c != nil {
		return c, nil
	}
	c = new(coder)
	seen[t] = c
	switch kind := t.Kind(); {
	case isFlat(t):
		*c = flatCoder(t.Size())
	case isBytesLike(t):
		*c = bytesCoder(kind)
	case marshalsItself(t):
		*c = marshalerCoder(t)
	case kind == reflect.Struct || kind == reflect.Array:
		*c, err = seen.fieldsCoder(t)
	case kind == reflect.Slice:
		*c, err = seen.sliceCoder(t)
	case kind == reflect.Map:
		*c, err = seen.mapCoder(t)
	case kind == reflect.Pointer:
		*c, err = seen.pointerCoder(t)
	default:
		err = fmt.Errorf("a value cannot hold %s: use numbers, strings, and structs, slices and maps of them", t)
	}
	return c, err
}

// marshalsItself is false for a struct with an embedded field, whose methods
// may be that field's and would then leave the other fields out.
func marshalsItself(t reflect.Type) bool {
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if field.Anonymous {
				return false
			}
		}
	}
	return reflect.PointerTo(t).Implements(reflect.TypeFor[marshaler]())
}

func flatCoder(size uintptr) coder {
	return coder{
		encode: func(dst []byte, p raw.Pointer) []byte { return append(dst, raw.View(p, size)...) },
		decode: func(d *decoder, p raw.Pointer) { copy(raw.View(p, size), d.take(size)) },
	}
}

func bytesCoder(kind reflect.Kind) coder {
	set := func(p raw.Pointer, b []byte) { *(*[]byte)(p) = b }
	if kind == reflect.String {
		set = func(p raw.Pointer, b []byte) { *(*string)(p) = raw.String(b) }
	}
	return coder{
		encode: func(dst []byte, p raw.Pointer) []byte {
			b := contents(p)
			return append(appendLength(dst, len(b), kind == reflect.Slice && b == nil), b...)
		},
		decode: func(d *decoder, p raw.Pointer) {
			if n, isNil := d.length(); !isNil {
				set(p, d.keep(d.take(uintptr(n))))
			}
		},
		set: set,
	}
}

// marshalerCoder serves types such as time.Time. Their errors become panics, which fail the attempt.
func marshalerCoder(t reflect.Type) coder {
	at := func(p raw.Pointer) marshaler { return reflect.NewAt(t, p).Interface().(marshaler) }
	return coder{
		encode: func(dst []byte, p raw.Pointer) []byte {
			b, err := at(p).MarshalBinary()
			if err != nil {
				panic(err)
			}
			return append(appendCount(dst, len(b)), b...)
		},
		decode: func(d *decoder, p raw.Pointer) {
			if err := at(p).UnmarshalBinary(d.take(uintptr(d.count()))); err != nil {
				panic(err)
			}
		},
	}
}

// fieldsCoder serves structs, and arrays as structs with numbered fields.
func (seen compiler) fieldsCoder(t reflect.Type) (coder, error) {
	var fields []reflect.StructField
	if t.Kind() == reflect.Array {
		for i := range t.Len() {
			fields = append(fields, reflect.StructField{Name: fmt.Sprint(i), Type: t.Elem(), Offset: uintptr(i) * t.Elem().Size()})
		}
	} else {
		for field := range t.Fields() {
			fields = append(fields, field)
		}
	}
	coders, offsets := make([]*coder, len(fields)), make([]uintptr, len(fields))
	for i, field := range fields {
		c, err := seen.compile(field.Type)
		if err != nil {
			return coder{}, fmt.Errorf("field %s of %s: %w", field.Name, t, err)
		}
		coders[i], offsets[i] = c, field.Offset
	}
	return coder{
		encode: func(dst []byte, p raw.Pointer) []byte {
			for i, c := range coders {
				dst = c.encode(dst, raw.Offset(p, offsets[i]))
			}
			return dst
		},
		decode: func(d *decoder, p raw.Pointer) {
			for i, c := range coders {
				c.decode(d, raw.Offset(p, offsets[i]))
			}
		},
	}, nil
}

func (seen compiler) sliceCoder(t reflect.Type) (coder, error) {
	element, err := seen.compile(t.Elem())
	size := t.Elem().Size()
	return coder{
		encode: func(dst []byte, p raw.Pointer) []byte {
			slice := raw.ValueAt(t, p)
			dst = appendLength(dst, slice.Len(), slice.IsNil())
			for i := range uintptr(slice.Len()) {
				dst = element.encode(dst, raw.Offset(slice.UnsafePointer(), i*size))
			}
			return dst
		},
		decode: func(d *decoder, p raw.Pointer) {
			n, isNil := d.length()
			if isNil {
				return
			}
			slice := reflect.MakeSlice(t, n, n)
			raw.ValueAt(t, p).Set(slice)
			for i := range uintptr(n) {
				element.decode(d, raw.Offset(slice.UnsafePointer(), i*size))
			}
		},
	}, err
}

func (seen compiler) mapCoder(t reflect.Type) (coder, error) {
	keyCoder, err := seen.compile(t.Key())
	if err != nil {
		return coder{}, err
	}
	valueCoder, err := seen.compile(t.Elem())
	return coder{
		encode: func(dst []byte, p raw.Pointer) []byte {
			entries, key, value := raw.ValueAt(t, p), reflect.New(t.Key()), reflect.New(t.Elem())
			dst = appendLength(dst, entries.Len(), entries.IsNil())
			for entry := entries.MapRange(); entry.Next(); {
				key.Elem().SetIterKey(entry)
				value.Elem().SetIterValue(entry)
				dst = valueCoder.encode(keyCoder.encode(dst, key.UnsafePointer()), value.UnsafePointer())
			}
			return dst
		},
		decode: func(d *decoder, p raw.Pointer) {
			n, isNil := d.length()
			if isNil {
				return
			}
			entries, key, value := reflect.MakeMapWithSize(t, n), reflect.New(t.Key()), reflect.New(t.Elem())
			for range n {
				key.Elem().SetZero()
				value.Elem().SetZero()
				keyCoder.decode(d, key.UnsafePointer())
				valueCoder.decode(d, value.UnsafePointer())
				entries.SetMapIndex(key.Elem(), value.Elem())
			}
			raw.ValueAt(t, p).Set(entries)
		},
	}, err
}

func (seen compiler) pointerCoder(t reflect.Type) (coder, error) {
	element, err := seen.compile(t.Elem())
	return coder{
		encode: func(dst []byte, p raw.Pointer) []byte {
			target := *(*raw.Pointer)(p)
			if target == nil {
				return appendCount(dst, 0)
			}
			return element.encode(appendCount(dst, 1), target)
		},
		decode: func(d *decoder, p raw.Pointer) {
			if d.count() == 1 {
				target := reflect.New(t.Elem()).UnsafePointer()
				element.decode(d, target)
				*(*raw.Pointer)(p) = target
			}
		},
	}, err
}
