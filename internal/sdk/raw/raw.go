// Package raw is the SDK's one import of unsafe. Only codec does more with its Pointer than call these helpers. It imports nothing from this module.
package raw

import (
	"encoding/binary"
	"reflect"
	"unsafe"
)

// Pointer is the address of a value whose type is known only at run time.
type Pointer = unsafe.Pointer

// Offset returns the address n bytes after p.
func Offset(p Pointer, n uintptr) Pointer { return unsafe.Add(p, n) }

// View returns the n bytes at p.
func View(p Pointer, n uintptr) []byte { return unsafe.Slice((*byte)(p), n) }

// Bytes returns the memory of *v.
func Bytes[T any](v *T) []byte { return View(Pointer(v), unsafe.Sizeof(*v)) }

// As returns the start of memory as a *T. T must hold no pointers.
func As[T any](memory []byte) *T {
	var value T
	return (*T)(Pointer(&memory[:unsafe.Sizeof(value)][0]))
}

// At is As for the bytes from offset on, and checks only that the first of them exists.
func At[T any](memory []byte, offset uint32) *T { return (*T)(Pointer(&memory[offset])) }

// SizeOf is the number of bytes in a T.
func SizeOf[T any]() uint32 {
	var value *T
	return uint32(unsafe.Sizeof(*value))
}

// Slice returns memory, which must have room for them, as n elements. T must hold no pointers.
func Slice[T any](memory []byte, n int) []T { return unsafe.Slice(As[T](memory), n) }

// ValueAt returns the settable value of type t at p, also for an unexported field.
func ValueAt(t reflect.Type, p Pointer) reflect.Value { return reflect.NewAt(t, p).Elem() }

// String returns b as a string. b must not change while the string is in use.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// StringBytes returns the bytes of s, which must not be written to.
func StringBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

const smallestPage = 4096

// CanPeek16 reports whether b has 1 to most bytes, and the 16 at its start lie in one page, which is thus mapped.
func CanPeek16(b []byte, most uint) bool {
	return uint(len(b)-1) < most && uintptr(Pointer(unsafe.SliceData(b)))%smallestPage <= smallestPage-16
}

// Peek16 returns the 16 bytes at the start of b as two little-endian words, even
// if b is shorter. The caller asks CanPeek16 first, and masks off the rest.
//
//go:nocheckptr
//go:norace
func Peek16(b []byte) (first, second uint64) {
	window := (*[16]byte)(Pointer(unsafe.SliceData(b)))
	return binary.LittleEndian.Uint64(window[:8]), binary.LittleEndian.Uint64(window[8:])
}

// Peek64 is Peek16 for 64 bytes, which it copies to words unless they might not be mapped.
//
//go:nocheckptr
//go:norace
func Peek64(b []byte, words *[8]uint64) (ok bool) {
	p := Pointer(unsafe.SliceData(b))
	if len(b) < 64 && (len(b) == 0 || uintptr(p)%smallestPage > smallestPage-64) {
		return false
	}
	*words = *(*[8]uint64)(p)
	return true
}
