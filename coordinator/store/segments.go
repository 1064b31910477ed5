package store

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/zeebo/xxh3"
)

// A map's record ends with a size and a hash for each segment. They stay on
// disk, as there are maps times reducers of them. An empty segment's are zero.
const hashSize, segmentEntry = 16, 8 + 16

func packSegments(segments []task.Digest) []byte {
	packed := make([]byte, len(segments)*segmentEntry)
	for i, segment := range segments {
		if entry := packed[i*segmentEntry:]; segment.Hash != "" {
			binary.LittleEndian.PutUint64(entry, uint64(segment.Size))
			hash, _ := hex.DecodeString(segment.Hash)
			copy(entry[8:segmentEntry], hash)
		}
	}
	return packed
}

// Partition sums up one reducer's input.
type Partition struct {
	Bytes int64
	// Hash chains the hashes of its segments that are not empty, in order.
	Hash [hashSize]byte
}

// Partitions reads the segments' digests of maps. It lists the maps whose records are damaged.
func (s *Stage) Partitions(ctx context.Context, maps []*Record, reducers int) (partitions []Partition, damaged []int, err error) {
	const atOnce = 64
	partitions = make([]Partition, reducers)
	index := 0
	for batch := range slices.Chunk(maps, atOnce) {
		packed := make([][]byte, len(batch))
		err := parallel.Each(ctx, len(batch), func(ctx context.Context, i int) (err error) {
			if _, packed[i], err = readSealed(ctx, s.job.files, s.recordAddress(batch[i].ID)); isMiss(err) {
				return nil
			}
			return err
		})
		if err != nil {
			return nil, nil, err
		}
		for _, entries := range packed {
			if len(entries) == reducers*segmentEntry {
				fold(partitions, entries)
			} else {
				damaged = append(damaged, index)
			}
			index++
		}
	}
	return partitions, damaged, nil
}

func fold(partitions []Partition, entries []byte) {
	var chain [2 * hashSize]byte
	for i := range partitions {
		p, entry := &partitions[i], entries[i*segmentEntry:]
		if size := int64(binary.LittleEndian.Uint64(entry)); size > 0 {
			copy(chain[:], p.Hash[:])
			copy(chain[hashSize:], entry[8:])
			p.Bytes, p.Hash = p.Bytes+size, xxh3.Hash128(chain[:]).Bytes()
		}
	}
}
