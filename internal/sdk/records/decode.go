package records

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

const (
	bzip2Compression task.Compression = "bzip2"
	// largestZstdWindow is what the zstd command accepts by default.
	largestZstdWindow = 128 << 20
)

func compressionOf(split task.Split) task.Compression {
	if split.Raw {
		return ""
	}
	switch strings.ToLower(path.Ext(string(split.Source))) {
	case ".gz", ".gzip":
		return task.Gzip
	case ".zst", ".zstd":
		return task.Zstd
	case ".bz2", ".bzip2":
		return bzip2Compression
	}
	return ""
}

// decompressors are made when first needed, and kept for later splits.
type decompressors struct {
	input *bufio.Reader
	gzip  gzip.Reader
	zstd  *zstd.Decoder
}

func (d *decompressors) open(compression task.Compression, src io.Reader) (io.Reader, error) {
	if d.input == nil {
		d.input = bufio.NewReaderSize(nil, 64<<10)
	}
	d.input.Reset(src)
	switch compression {
	case task.Gzip:
		return &d.gzip, d.gzip.Reset(d.input)
	case task.Zstd:
		if d.zstd != nil {
			return d.zstd, d.zstd.Reset(d.input)
		}
		var err error
		d.zstd, err = zstd.NewReader(d.input, zstd.WithDecoderConcurrency(1),
			zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(largestZstdWindow))
		return d.zstd, err
	default:
		return bzip2.NewReader(d.input), nil
	}
}

func (d *decompressors) close() {
	if d.zstd != nil {
		d.zstd.Close()
		d.zstd = nil
	}
}

// explainDecompression words a decompressor's error.
func explainDecompression(compression task.Compression, err error) string {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return "the " + string(compression) + " data is cut off; copy or compress the file again"
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return "the zstd data needs a window above 128 MiB; compress the file again without --long"
	}
	return "the file is damaged, or is not " + string(compression) + " as its name says (" + err.Error() + ")"
}

// The byte-order marks.
const (
	markUTF8    = "\xEF\xBB\xBF"
	markUTF16LE = "\xFF\xFE"
	markUTF16BE = "\xFE\xFF"
	markUTF32LE = "\xFF\xFE\x00\x00"
	markUTF32BE = "\x00\x00\xFE\xFF"
	longestMark = 4
)

var errUTF32 = errors.New("the file is UTF-32; convert it to UTF-8")

// markOf returns the byte-order mark at the start of a file, if it has one.
func markOf(start []byte) string {
	for _, mark := range [...]string{markUTF8, markUTF32LE, markUTF32BE, markUTF16LE, markUTF16BE} {
		if len(start) >= len(mark) && string(start[:len(mark)]) == mark {
			return mark
		}
	}
	return ""
}

// isWide reports whether a mark announces characters of more than one byte each.
func isWide(mark string) bool { return mark != "" && mark != markUTF8 }

// startsWide reports whether a split, stored at an offset in file, begins with a wide mark.
func startsWide(file io.ReaderAt, at int64, split task.Split) (bool, error) {
	if split.Offset > 0 || split.Format == task.Pairs {
		return false, nil
	}
	start := make([]byte, min(longestMark, split.Length))
	if n, err := file.ReadAt(start, at); n < len(start) {
		return false, err
	}
	return isWide(markOf(start)), nil
}

// dropMark, at the start of a file, removes a byte-order mark and decodes as it says.
func (s *scanner) dropMark() (mark string) {
	start := s.peek(longestMark)
	mark = markOf(start)
	switch mark {
	case markUTF8:
		s.pos += len(mark)
	case markUTF16LE, markUTF16BE:
		whole := io.MultiReader(bytes.NewReader(bytes.Clone(s.buf[:s.end])), s.src)
		s.reset(unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(whole), s.step)
	case markUTF32LE, markUTF32BE:
		s.fail(errUTF32)
	}
	return mark
}

// Compressed reports whether a split is decompressed as it is read.
func Compressed(split task.Split) bool { return compressionOf(split) != "" }
