// Package shuffle sorts what maps emit into mr-X-Y segments, and merges those
// for reducers, in bounded memory and with no allocation per record. It imports
// only task, raw and writeback from this module.
//
// A map adds records to a Buffer, through a Table if it can combine them. Each
// time the Buffer fills, a Writer appends one sorted run to every segment. Maps
// never merge: a reducer merges the runs of all its segments at once.
//
//	segment  run... footer
//	run      block...
//	block    length u32 (top bit: zstd) | checksum u64 | group...
//	group    uvarint | key | uvarint | values
//	values   fixed-width values, or each as: uvarint | bytes
//	footer   (run's end u64 | its largest block u32)... | runs u32 | checksum u64
//
// Integers are little-endian. A key whose values span blocks has a group in
// each. A checksum is the XXH3 of the stored bytes, mixed with the map's ID,
// the partition and the offset, so that intact bytes in the wrong place fail too.
package shuffle

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/mrctl/mrctl/internal/sdk/raw"
	"github.com/zeebo/xxh3"
)

const (
	blockSize       = 64 << 10
	blockHeaderSize = 4 + 8
	compressedFlag  = 1 << 31
	runEntrySize    = 8 + 4
	footerTailSize  = 4 + 8
	// slack follows the bytes of every buffer, so that a key's start can be loaded as whole words.
	slack = 16
)

var errChecksum = errors.New("its checksum does not match")

// salt ties checksums to one segment of one attempt.
type salt uint64

func saltFor(id string, partition int) salt { return salt(xxh3.HashStringSeed(id, uint64(partition))) }

func (s salt) seal(hash uint64, offset int64) uint64 {
	return hash ^ uint64(s) ^ uint64(offset)*goldenRatio
}

const goldenRatio = 0x9E3779B97F4A7C15

// cut splits off a byte string that is preceded by its length. The string's
// capacity runs on to the end of b.
func cut(b []byte) (field, rest []byte) {
	// This is binary.Uvarint without its checks, and small enough to be inlined.
	n, size := int(b[0]), 1
	for more := 0x80; n >= more; more <<= 7 {
		n += (int(b[size]) - 1) * more
		size++
	}
	return b[size : size+n], b[size+n:]
}

func appendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

const maxLengthSize = 5

// putField is appendField for a dst that has room and slack. It copies a short field as two words.
func putField(dst, field []byte) []byte {
	if !raw.CanPeek16(field, 16) {
		return appendField(dst, field)
	}
	first, second := raw.Peek16(field)
	at := len(dst)
	out := dst[at : at+17]
	out[0] = byte(len(field))
	binary.LittleEndian.PutUint64(out[1:], first)
	binary.LittleEndian.PutUint64(out[9:], second)
	return dst[:at+1+len(field)]
}

func uvarintSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// CutValue splits the first value off a group's values. width is 0 if their lengths vary.
func CutValue(values []byte, width int) (value, rest []byte) {
	if width == 0 {
		return cut(values)
	}
	return values[:width], values[width:]
}
