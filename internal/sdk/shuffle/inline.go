package shuffle

import (
	"encoding/binary"
	"math/bits"
)

// A key of up to inlineBytes fits in two little-endian words, head and tail:
// its bytes, zeros, and last its length plus one. As bytes, such pairs sort as their keys do.
const (
	inlineBytes = 15
	// goesOn is the last byte of a pair that holds only the start of its key.
	goesOn = inlineBytes + 2
)

// inlineMasks[n] keeps the first n bytes of head and tail, and marks their length.
var inlineMasks = func() (masks [inlineBytes + 2]struct{ head, tail, length, _ uint64 }) {
	for n := range masks {
		kept := min(n, inlineBytes)
		masks[n].head, masks[n].tail, masks[n].length = 1<<(8*kept)-1, 1<<(8*max(kept-8, 0))-1, uint64(n+1)<<56
	}
	return masks
}()

// trim turns the first 16 bytes at a key, of which any past its length are junk, into its pair.
func trim(first, second uint64, length int) (head, tail uint64) {
	mask := &inlineMasks[min(uint(length), inlineBytes+1)]
	return first & mask.head, second&mask.tail | mask.length
}

// inline returns the pair of a key that raw.Peek16 cannot load.
func inline(key []byte) (head, tail uint64) {
	var padded [16]byte
	copy(padded[:], key)
	return inlineWithSlack(padded[:], len(key))
}

// inlineWithSlack needs 16 bytes of capacity in key.
func inlineWithSlack(key []byte, length int) (head, tail uint64) {
	return trim(binary.LittleEndian.Uint64(key[:8]), binary.LittleEndian.Uint64(key[8:16]), length)
}

func isLong(tail uint64) bool { return tail >= goesOn<<56 }

func inlineLength(tail uint64) int { return int(tail>>56) - 1 }

// hashInline is the same in every process, as partitions go by it.
func hashInline(head, tail uint64) uint64 {
	high, low := bits.Mul64(head^0xA0761D6478BD642F, tail^0xE7037ED1A0B428DB)
	return (high ^ low) * goldenRatio
}
