package mr

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// OrderInt appends n so that byte order is numeric order, for Job.Order. Pass ^n for descending order.
func OrderInt(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

// OrderFloat appends f so that byte order is numeric order, for Job.Order. Pass -f for descending order.
func OrderFloat(dst []byte, f float64) []byte {
	if f == 0 {
		// Negative zero equals zero, but has other bits.
		return OrderInt(dst, 0)
	}
	n := int64(math.Float64bits(f))
	return OrderInt(dst, n^n>>63&math.MaxInt64)
}

// In a secondary sort the stored key is the function's key with each zero byte
// escaped, then groupEnd, then what Order appended. That keeps keys in byte order.
const (
	escapedZero = "\x00\xff"
	groupEnd    = "\x00\x00"
)

func appendGroup(dst, key []byte) []byte {
	for {
		zero := slices.Index(key, 0)
		if zero < 0 {
			return append(append(dst, key...), groupEnd...)
		}
		dst, key = append(append(dst, key[:zero]...), escapedZero...), key[zero+1:]
	}
}

// groupOf returns the start of a stored key through groupEnd.
func groupOf(stored []byte) []byte {
	end := 0
	for {
		if end += bytes.IndexByte(stored[end:], 0) + 2; stored[end-1] == 0 {
			return stored[:end]
		}
	}
}

// appendPlain undoes appendGroup.
func appendPlain(dst, group []byte) []byte {
	for {
		zero := bytes.IndexByte(group, 0)
		if group[zero+1] == 0 {
			return append(dst, group[:zero]...)
		}
		dst, group = append(dst, group[:zero+1]...), group[zero+2:]
	}
}
