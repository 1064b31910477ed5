package records

import (
	"encoding/binary"
	"math/bits"
)

// These search eight bytes at a time. On text as short as a key or a cell,
// that beats a call to bytes.IndexByte for each byte that is looked for.

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// equalBytes sets the high bit of each byte of word that equals c.
func equalBytes(word uint64, c byte) uint64 {
	x := word ^ lowBits*uint64(c)
	return ^((x&^highBits + ^uint64(highBits)) | x) & highBits
}

// plainPrefix counts the bytes of text before the first a, b or control character.
func plainPrefix(text []byte, a, b byte) int {
	i := 0
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		// A borrow can mark a wrong byte, but only after a right one.
		control := (word - lowBits*' ') &^ word & highBits
		if found := control | equalBytes(word, a) | equalBytes(word, b); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != a && text[i] != b {
		i++
	}
	return i
}

// appendIndexes appends the index of each c in text.
func appendIndexes(indexes []int32, text []byte, c byte) []int32 {
	i := 0
	for ; i+8 <= len(text); i += 8 {
		for found := equalBytes(binary.LittleEndian.Uint64(text[i:]), c); found != 0; found &= found - 1 {
			indexes = append(indexes, int32(i+bits.TrailingZeros64(found)/8))
		}
	}
	for ; i < len(text); i++ {
		if text[i] == c {
			indexes = append(indexes, int32(i))
		}
	}
	return indexes
}
