package transfer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"sort"
	"syscall"

	"github.com/zeebo/xxh3"

	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// A bundle holds one map's segments, so that a job has one object per map and
// not one per map and reducer:
//
//	┌─────────┬─────────┬───┬───────────┬────────┬────────┬───┬──────────┐
//	│ entry 0 │ entry 1 │ … │ entry R-1 │ mr-X-0 │ mr-X-1 │ … │ mr-X-R-1 │
//	└─────────┴─────────┴───┴───────────┴────────┴────────┴───┴──────────┘
//	entry Y = offset of mr-X-Y │ its length │ XXH3 of those two, seeded with Y
//
// Each field is 8 bytes, little-endian. Reducer Y reads its entry and then its
// segment. Without the hash, a zeroed entry would pass for an empty segment.
const entrySize = 24

var errBadEntry = errors.New("its index is damaged")

// BundleSize is the size of a bundle of so many segments, with so many bytes in all.
func BundleSize(segments int, bytes int64) int64 { return int64(segments)*entrySize + bytes }

// SegmentRequests is the number of requests that fetch one segment when none fails.
func SegmentRequests(length int64) int64 { return 1 + FetchRequests(length) }

func appendEntry(index []byte, partition int, offset, length int64) []byte {
	index = binary.LittleEndian.AppendUint64(index, uint64(offset))
	index = binary.LittleEndian.AppendUint64(index, uint64(length))
	return binary.LittleEndian.AppendUint64(index, xxh3.HashSeed(index[len(index)-16:], uint64(partition)))
}

func parseEntry(entry []byte, partition int) (offset, length int64, err error) {
	if len(entry) != entrySize || binary.LittleEndian.Uint64(entry[16:]) != xxh3.HashSeed(entry[:16], uint64(partition)) {
		return 0, 0, errBadEntry
	}
	offset, length = int64(binary.LittleEndian.Uint64(entry)), int64(binary.LittleEndian.Uint64(entry[8:]))
	if offset < BundleSize(partition+1, 0) || length < 0 || length > math.MaxInt64-offset {
		return 0, 0, errBadEntry
	}
	return offset, length, nil
}

// Bundle presents a map's segments, in the order of their reducers, as one
// object. They must be regular files. None is open between reads.
func Bundle(paths []string) (content io.ReaderAt, size int64, err error) {
	b := &bundle{paths: paths}
	size = BundleSize(len(paths), 0)
	for partition, path := range paths {
		info, err := os.Lstat(path)
		if err != nil {
			return nil, 0, err
		}
		if !info.Mode().IsRegular() {
			return nil, 0, fmt.Errorf("%s is not a regular file", path)
		}
		b.index = appendEntry(b.index, partition, size, info.Size())
		b.starts = append(b.starts, size)
		size += info.Size()
	}
	b.starts = append(b.starts, size)
	return b, size, nil
}

type bundle struct {
	index []byte
	paths []string
	// starts holds each file's offset, and then the bundle's size.
	starts []int64
}

func (b *bundle) ReadAt(buffer []byte, offset int64) (n int, err error) {
	if offset < int64(len(b.index)) {
		n = copy(buffer, b.index[offset:])
	}
	for n < len(buffer) {
		at := offset + int64(n)
		i := sort.Search(len(b.paths), func(i int) bool { return b.starts[i+1] > at })
		if i == len(b.paths) {
			return n, io.EOF
		}
		length := int(min(int64(len(buffer)-n), b.starts[i+1]-at))
		if err := readFileAt(b.paths[i], buffer[n:n+length], at-b.starts[i]); err != nil {
			return n, err
		}
		n += length
	}
	return n, nil
}

func readFileAt(path string, buffer []byte, offset int64) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = file.ReadAt(buffer, offset); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was sent", path)
	}
	return err
}

// FetchSegments fetches one partition's segment from each map's bundle to
// dir/ID/mr-X-Y. It lists, by their place in maps, the bundles that are missing,
// short or no bundles at all. A segment's content is checked by its reader.
func FetchSegments(ctx context.Context, dir string, maps []task.MapOutput, partition int, progress Progress) (damaged []int, err error) {
	isDamaged := make([]bool, len(maps))
	err = parallel.Each(ctx, len(maps), func(ctx context.Context, i int) error {
		// Reducers start at different maps, so that they do not all ask for one object at once.
		i = (i + partition*parallel.Width) % len(maps)
		err := fetchSegment(ctx, dir, maps[i], partition, piecesAtOnce(len(maps)), progress)
		_, local := errors.AsType[*os.PathError](err)
		isDamaged[i] = !local && (errors.Is(err, ErrMissing) || errors.Is(err, ErrChanged) || errors.Is(err, errBadEntry))
		if err != nil && !isDamaged[i] {
			return fmt.Errorf("fetch %s: %w", task.SegmentName(maps[i].Index, partition), err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i := range maps {
		if isDamaged[i] {
			damaged = append(damaged, i)
		}
	}
	return damaged, nil
}

func fetchSegment(ctx context.Context, dir string, from task.MapOutput, partition, atOnce int, progress Progress) error {
	index, err := Open(ctx, from.URL, "", BundleSize(partition, 0), entrySize)
	if err != nil {
		return err
	}
	entry, err := io.ReadAll(index)
	index.Close()
	if err != nil {
		return err
	}
	if progress != nil {
		progress(int64(len(entry)))
	}
	segment := Download{URL: from.URL, Path: task.Text(filepath.Join(from.ID, task.SegmentName(from.Index, partition)))}
	if segment.Offset, segment.Length, err = parseEntry(entry, partition); err != nil {
		return err
	}
	return segment.fetch(ctx, dir, atOnce, progress)
}
