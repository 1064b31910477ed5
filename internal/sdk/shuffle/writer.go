package shuffle

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"os"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/writeback"
	"github.com/zeebo/xxh3"
)

// Options are what writing and merging have in common.
type Options struct {
	Compress bool
	// OnDisk has large segments synced as they grow, and leave the cache as they are read.
	OnDisk bool
	// Progress is called with the number of bytes of input that were handled, or with 0.
	Progress func(bytes int64)
}

// segment is what is remembered of a file between its runs.
type segment struct {
	path string
	salt salt
	size int64
	runs []run
	// digest chains the hashes of the blocks. It has no salt, so equal content gives an equal digest.
	digest [16]byte
	// syncer is never waited for, as checksums tell what did not reach the disk.
	syncer writeback.Syncer
}

// Writer writes the segments of one map attempt. It keeps one file open at a time.
type Writer struct {
	segments []segment
	blocks   blockWriter
}

// NewWriter returns a writer of one segment for each path. id names the attempt.
func NewWriter(id string, paths []string, options Options) *Writer {
	w := &Writer{blocks: blockWriter{Options: options}}
	for partition, path := range paths {
		w.segments = append(w.segments, segment{path: path, salt: saltFor(id, partition)})
	}
	return w
}

// Spill appends the records of a draining buffer to their segments.
func (w *Writer) Spill(b *Buffer) error {
	out := &w.blocks
	var previous *entry
	for partition, batch := range b.batches() {
		if s := &w.segments[partition]; out.segment != s {
			out.endRun()
			out.beginRun(s)
		}
		for i := range batch {
			e := &batch[i]
			if !out.inGroup() || e.head != previous.head || e.tail != previous.tail || isLong(e.tail) && string(b.key(e)) != string(b.key(previous)) {
				out.beginGroup(b.key(e))
			}
			if previous = e; b.isStored(e) {
				out.pending = append(out.pending, b.encoded(e)...)
			} else {
				out.pending = binary.LittleEndian.AppendUint64(out.pending, e.value)[:len(out.pending)+b.shortSize(e)]
			}
			out.endFullBlock()
		}
	}
	out.endRun()
	return out.err
}

// Close finishes every segment, the empty ones too, and describes them.
func (w *Writer) Close() ([]task.Digest, error) {
	digests := make([]task.Digest, len(w.segments))
	for i := range w.segments {
		s := &w.segments[i]
		var footer []byte
		for _, r := range s.runs {
			footer = binary.LittleEndian.AppendUint64(footer, uint64(r.end))
			footer = binary.LittleEndian.AppendUint32(footer, uint32(r.largestBlock))
		}
		footer = binary.LittleEndian.AppendUint32(footer, uint32(len(s.runs)))
		footer = binary.LittleEndian.AppendUint64(footer, s.salt.seal(xxh3.Hash(footer), s.size))
		file, err := s.open()
		if err != nil {
			return nil, err
		}
		_, err = file.Write(footer)
		if err := cmp.Or(err, file.Close()); err != nil {
			return nil, err
		}
		digests[i].Size = s.size + int64(len(footer))
		if len(s.runs) > 0 {
			digests[i].Hash = hex.EncodeToString(s.digest[:])
		}
	}
	return digests, nil
}

func (s *segment) open() (*os.File, error) {
	return os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
}

// writeSize is how much is gathered for one write call.
const writeSize = 4 * blockSize

// blockWriter turns sorted records into a run. Its first error is kept in err.
type blockWriter struct {
	Options
	segment *segment
	file    *os.File
	run     run
	// pending holds finished blocks, and from blockStart on the open one. The open
	// group's values begin at valuesStart, which is 0 with none.
	pending                 []byte
	blockStart, valuesStart int

	encoder    *zstd.Encoder
	compressed []byte
	err        error
}

func (w *blockWriter) beginRun(s *segment) {
	file, err := s.open()
	w.segment, w.file, w.err = s, file, cmp.Or(w.err, err)
	w.run = run{path: s.path, salt: s.salt, start: s.size, origin: noOrigin}
}

func (w *blockWriter) inGroup() bool { return w.valuesStart > 0 }

func (w *blockWriter) beginGroup(key []byte) {
	w.endGroup()
	pending := slices.Grow(w.pending, blockHeaderSize+maxLengthSize+len(key)+slack)
	if len(pending) == w.blockStart {
		pending = pending[:len(pending)+blockHeaderSize]
	}
	// One byte is set aside for the values' length, and most groups need no more.
	w.pending = append(putField(pending, key), 0)
	w.valuesStart = len(w.pending)
}

// endFullBlock follows each addition to the open group, and may end it.
func (w *blockWriter) endFullBlock() {
	if len(w.pending)-w.blockStart >= blockSize {
		w.endBlock()
	}
}

func (w *blockWriter) endGroup() {
	if w.valuesStart == 0 {
		return
	}
	if n := len(w.pending) - w.valuesStart; n < 0x80 {
		w.pending[w.valuesStart-1] = byte(n)
	} else {
		extra := uvarintSize(n) - 1
		w.pending = append(w.pending, make([]byte, extra)...)
		copy(w.pending[w.valuesStart+extra:], w.pending[w.valuesStart:])
		binary.PutUvarint(w.pending[w.valuesStart-1:], uint64(n))
	}
	w.valuesStart = 0
}

func (w *blockWriter) endBlock() {
	if len(w.pending) == w.blockStart {
		return
	}
	w.endGroup()
	s, start, flag := w.segment, w.blockStart+blockHeaderSize, uint32(0)
	w.run.largestBlock = max(w.run.largestBlock, len(w.pending)-start)
	if w.Compress && w.compress(w.pending[start:]) {
		w.pending, flag = append(w.pending[:start], w.compressed...), compressedFlag
	}
	hash := xxh3.Hash(w.pending[start:])
	binary.LittleEndian.PutUint32(w.pending[w.blockStart:], uint32(len(w.pending)-start)|flag)
	binary.LittleEndian.PutUint64(w.pending[w.blockStart+4:], s.salt.seal(hash, s.size+int64(flag)))
	s.digest = xxh3.Hash128Seed(s.digest[:], hash).Bytes()
	s.size += int64(len(w.pending) - w.blockStart)
	if w.blockStart = len(w.pending); w.blockStart >= writeSize {
		w.write()
	}
}

// compress reports whether compressing made the block smaller.
func (w *blockWriter) compress(block []byte) bool {
	if w.encoder == nil {
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), zstd.WithWindowSize(2*blockSize))
		if err != nil {
			w.err = cmp.Or(w.err, err)
			return false
		}
		w.encoder = encoder
	}
	w.compressed = w.encoder.EncodeAll(block, w.compressed[:0])
	return len(w.compressed) < len(block)
}

func (w *blockWriter) write() {
	if w.err == nil {
		_, w.err = w.file.Write(w.pending)
	}
	if s := w.segment; w.OnDisk {
		s.syncer.Grew(s.path, s.size)
	}
	w.pending, w.blockStart = w.pending[:0], 0
	w.Progress(0)
}

func (w *blockWriter) endRun() {
	if w.segment == nil {
		return
	}
	w.endBlock()
	w.write()
	w.err = cmp.Or(w.err, w.file.Close())
	w.run.end = w.segment.size
	w.segment.runs, w.segment = append(w.segment.runs, w.run), nil
}
