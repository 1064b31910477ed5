package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"
)

// Segment is a map's file for one reducer. ID is the one it was written with.
type Segment struct{ Path, ID string }

// DamagedError says which segments, by their place in the list, cannot be read.
type DamagedError struct {
	Segments []int
	// Cause is about the first.
	Cause error
}

func (e *DamagedError) Error() string { return e.Cause.Error() }

// run is a sorted range of a file.
type run struct {
	path         string
	salt         salt
	start, end   int64
	largestBlock int
	// origin is the place of the run's segment in the list, or noOrigin for the result of a merge pass.
	origin int
}

const noOrigin = -1

// blame turns an error that running the map again would mend into a DamagedError.
func (r *run) blame(err error) error {
	if errors.Is(err, io.EOF) {
		err = errors.New("it is cut short")
	} else if !errors.Is(err, errChecksum) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	damaged := &DamagedError{Cause: fmt.Errorf("the intermediate file %s is damaged: %w", filepath.Base(r.path), err)}
	if r.origin != noOrigin {
		damaged.Segments = []int{r.origin}
	}
	return damaged
}

// listRuns reads the footers of segments, and reports all that are damaged at once.
func listRuns(segments []Segment, partition int, progress func(int64)) ([]run, error) {
	var runs []run
	var all *DamagedError
	for i, s := range segments {
		whole := run{path: s.Path, salt: saltFor(s.ID, partition), origin: i}
		found, err := readFooter(whole)
		runs = append(runs, found...)
		progress(0)
		if err == nil {
			continue
		}
		damaged, ok := errors.AsType[*DamagedError](whole.blame(err))
		if !ok {
			return nil, err
		}
		if all == nil {
			all = &DamagedError{Cause: damaged.Cause}
		}
		all.Segments = append(all.Segments, i)
	}
	if all != nil {
		return nil, all
	}
	return runs, nil
}

func readFooter(next run) ([]run, error) {
	file, err := os.Open(next.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	var tail [footerTailSize]byte
	if _, err := file.ReadAt(tail[:], max(size-footerTailSize, 0)); err != nil {
		return nil, err
	}
	const mostRuns = 1 << 20
	count := int64(binary.LittleEndian.Uint32(tail[:]))
	start := size - footerTailSize - count*runEntrySize
	if start < 0 || count > mostRuns {
		return nil, errChecksum
	}
	footer := make([]byte, size-8-start)
	if _, err := file.ReadAt(footer, start); err != nil {
		return nil, err
	}
	if next.salt.seal(xxh3.Hash(footer), start) != binary.LittleEndian.Uint64(tail[4:]) {
		return nil, errChecksum
	}
	var runs []run
	for ; len(footer) >= runEntrySize; footer = footer[runEntrySize:] {
		next.start, next.end = next.end, int64(binary.LittleEndian.Uint64(footer))
		next.largestBlock = int(binary.LittleEndian.Uint32(footer[8:]))
		runs = append(runs, next)
	}
	return runs, nil
}

// cursor reads a run one group at a time. key and values are valid until it moves.
type cursor struct {
	run
	file              *os.File
	key, values, rest []byte
	// cached is where the part of the run starts that may be in the page cache.
	cached int64
	// header belongs to the block at start. It is read along with the block before.
	header        [blockHeaderSize]byte
	stored, plain []byte
}

func (c *cursor) open() (err error) {
	if c.file, err = os.Open(c.path); err != nil {
		return err
	}
	c.stored = make([]byte, c.largestBlock+blockHeaderSize+slack)
	_, err = c.file.ReadAt(c.header[:], c.start)
	return err
}

// readBlock fills rest, and returns the number of bytes that it took from the file.
func (c *cursor) readBlock(decoder func() (*zstd.Decoder, error)) (int64, error) {
	word, checksum := binary.LittleEndian.Uint32(c.header[:]), binary.LittleEndian.Uint64(c.header[4:])
	length := int(word &^ compressedFlag)
	next := c.start + blockHeaderSize + int64(length)
	if length == 0 || length > c.largestBlock || next > c.end {
		return 0, errChecksum
	}
	read := c.stored[:length]
	if next < c.end {
		read = c.stored[:length+blockHeaderSize]
	}
	if _, err := c.file.ReadAt(read, c.start+blockHeaderSize); err != nil {
		return 0, err
	}
	copy(c.header[:], read[length:])
	c.rest = read[:length]
	if c.salt.seal(xxh3.Hash(c.rest), c.start+int64(word&compressedFlag)) != checksum {
		return 0, errChecksum
	}
	c.start = next
	if word&compressedFlag != 0 {
		d, err := decoder()
		if err != nil {
			return 0, err
		}
		if c.plain == nil {
			c.plain = make([]byte, 0, c.largestBlock+slack)
		}
		if c.rest, err = d.DecodeAll(c.rest, c.plain); err != nil {
			return 0, err
		}
	}
	return blockHeaderSize + int64(length), nil
}
