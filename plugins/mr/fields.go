package mr

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"unicode"
	"unicode/utf8"
)

// Fields yields the words of text, split at white space. It gives the same
// words as [bytes.FieldsSeq], several times faster.
func Fields(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var spans [maxSpans]span
		for rest := text; len(rest) > 0; {
			n, used := findWords(rest, &spans)
			for _, s := range spans[:n] {
				if !yield(rest[s.start:s.end:s.end]) {
					return
				}
			}
			rest = rest[used:]
		}
	}
}

type span struct{ start, end int }

const (
	// stride is the number of bytes whose white space fits in one word's bits.
	stride   = 64
	maxSpans = stride / 2
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// findWords finds the whole words at the start of text, and says how many bytes it is done with.
func findWords(text []byte, spans *[maxSpans]span) (n, used int) {
	spaces, plain := findSpaces(text)
	if !plain || spaces == 0 {
		return findWordsSlowly(text, spans)
	}
	used = min(len(text), stride)
	if len(text) >= stride {
		// A word that touches the stride's end may go on, so it is left for the next call.
		used = bits.Len64(spaces)
	}
	letters := ^spaces
	starts, ends := letters&^(letters<<1), spaces&(letters<<1)
	for ; ends != 0; n++ {
		spans[n%maxSpans] = span{bits.TrailingZeros64(starts), bits.TrailingZeros64(ends)}
		starts, ends = starts&(starts-1), ends&(ends-1)
	}
	return n, used
}

// findSpaces sets a bit for each of the first 64 bytes that is white space or
// past the end. plain is false if any of them is not ASCII.
func findSpaces(text []byte) (spaces uint64, plain bool) {
	var seen uint64
	if len(text) < stride {
		var padded [stride]byte
		spaces = ^uint64(0) << copy(padded[:], text)
		text = padded[:(len(text)+7)&^7]
	}
	for at := 0; at < stride && at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		seen |= word
		// Adding 0x80-c to an ASCII byte sets its top bit if it is at least c.
		control := (word + (0x80-'\t')*lowBits) &^ (word + (0x80-'\r'-1)*lowBits)
		blank := ^((word ^ ' '*lowBits) + 0x7F*lowBits)
		spaces |= (control | blank) & highBits * 0x0002040810204081 >> 56 << (at & 63)
	}
	return spaces, seen&highBits == 0
}

// findWordsSlowly handles Unicode's spaces, and words longer than the stride.
func findWordsSlowly(text []byte, spans *[maxSpans]span) (n, used int) {
	start := -1
	for used < len(text) && (used < stride || start >= 0) && n < maxSpans {
		r, size := utf8.DecodeRune(text[used:])
		if !unicode.IsSpace(r) {
			if start < 0 {
				start = used
			}
		} else if start >= 0 {
			spans[n], n, start = span{start, used}, n+1, -1
		}
		used += size
	}
	if start >= 0 {
		spans[n], n = span{start, used}, n+1
	}
	return n, used
}
