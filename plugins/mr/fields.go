package mr

import (
	"bytes"
	"iter"
	"math/bits"
	"unicode"
	"unicode/utf8"

	"github.com/mrctl/mrctl/internal/sdk/raw"
)

// Fields yields the words of text, split at white space. It gives the same
// words as [bytes.FieldsSeq], faster.
func Fields(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := text; len(rest) > 0; {
			starts, ends, extra, used := findWords(rest)
			for ; ends != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
				end := bits.TrailingZeros64(ends) + extra
				if !yield(rest[bits.TrailingZeros64(starts):end:end]) {
					return
				}
			}
			rest = rest[used:]
		}
	}
}

const (
	// stride is the number of bytes whose white space fits in one word's bits.
	stride   = 64
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// findWords sets a bit where each whole word in text's first stride starts and
// ends, and says how many bytes it is done with. A word that is longer than the
// stride comes alone, and ends extra bytes past its bit.
func findWords(text []byte) (starts, ends uint64, extra, used int) {
	spaces := findSpaces(text)
	if spaces == 0 {
		if used = bytes.IndexFunc(text, unicode.IsSpace); used < 0 {
			used = len(text)
		}
		return 1, 1, used, used
	}
	letters := ^spaces
	// A word that touches the stride's end may go on, so it is left for the next call.
	return letters &^ (letters << 1), spaces & (letters << 1), 0, min(bits.Len64(spaces), len(text))
}

// findSpaces sets a bit for each byte of the first stride that is white space or past the end.
func findSpaces(text []byte) uint64 {
	var words [stride / 8]uint64
	if !raw.Peek64(text, &words) {
		copy(raw.Bytes(&words), text)
	}
	past := ^uint64(0) << min(len(text), stride)
	spaces := past | asciiSpaces(words[0]) | asciiSpaces(words[1])<<8 | asciiSpaces(words[2])<<16 | asciiSpaces(words[3])<<24 |
		asciiSpaces(words[4])<<32 | asciiSpaces(words[5])<<40 | asciiSpaces(words[6])<<48 | asciiSpaces(words[7])<<56
	if (words[0]|words[1]|words[2]|words[3]|words[4]|words[5]|words[6]|words[7])&highBits == 0 {
		return spaces
	}
	var leads uint64
	for i, word := range words {
		leads |= topBits(word&(word<<1)) << (8 * i)
	}
	for leads &^= past; leads != 0; leads &= leads - 1 {
		at := bits.TrailingZeros64(leads)
		if r, size := utf8.DecodeRune(text[at:]); unicode.IsSpace(r) && at+size <= stride {
			spaces |= (1<<size - 1) << at
		}
	}
	return spaces
}

// asciiSpaces sets a bit for each of a word's bytes that is ASCII white space.
func asciiSpaces(word uint64) uint64 {
	// Adding 0x80-c to a byte of seven bits sets its top bit if it is at least c.
	low := word &^ highBits
	control := (low + (0x80-'\t')*lowBits) &^ (low + (0x80-'\r'-1)*lowBits)
	blank := ^((low ^ ' '*lowBits) + 0x7F*lowBits)
	return topBits((control | blank) &^ word)
}

// topBits gathers the top bit of each of a word's bytes.
func topBits(word uint64) uint64 { return word & highBits * 0x0002040810204081 >> 56 }
