package records

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

const flushSize = 256 << 10

// encoding is an output format as a number, which is quicker to switch on.
type encoding uint8

const (
	asText encoding = iota
	asRawText
	asJSONL
	asCSV
	asPairs
)

// Writer writes keys and values in an output format. After an error it writes
// nothing more. An error may show some records late, at the latest in Close.
type Writer struct {
	buf       []byte
	encoding  encoding
	separator string
	guard     bool
	// unchecked locates the text records in buf, to name one that has a line break.
	unchecked []textRecord
	// flushed is the number of records that have left buf.
	records, flushed int64
	err              error
	out              io.Writer
	compressor       io.WriteCloser
}

// textRecord is the place of a key, and of the end of its value.
type textRecord struct{ start, keyEnd, end uint32 }

// NewWriter returns a Writer to w. The separator in text is a tab unless one is given.
func NewWriter(w io.Writer, writing task.Writing) (*Writer, error) {
	writer := &Writer{buf: make([]byte, 0, flushSize+flushSize/8), out: w, separator: cmp.Or(writing.Separator, "\t")}
	switch writing.Format {
	case task.OutputText:
		if writing.Raw {
			writer.encoding = asRawText
		}
	case task.OutputJSONL:
		writer.encoding = asJSONL
	case task.OutputCSV:
		writer.encoding, writer.guard = asCSV, !writing.Raw
		writer.buf = append(writer.buf, outputHeader+"\n"...)
	case task.OutputPairs:
		writer.encoding = asPairs
	default:
		return nil, fmt.Errorf("there is no output format %q", writing.Format)
	}
	if writing.Compression != "" {
		compressor, err := newCompressor(w, writing.Compression)
		if err != nil {
			return nil, err
		}
		writer.out, writer.compressor = compressor, compressor
	}
	return writer, nil
}

func newCompressor(w io.Writer, compression task.Compression) (io.WriteCloser, error) {
	switch compression {
	case task.Gzip:
		return gzip.NewWriterLevel(w, 2)
	case task.Zstd:
		return zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	}
	return nil, fmt.Errorf("there is no output compression %q", compression)
}

// Write writes a record whose key and value are both text.
func (w *Writer) Write(key, value []byte) {
	buf := w.buf
	switch w.encoding {
	case asText:
		start := len(buf)
		buf = append(buf, key...)
		if len(value) > 0 {
			buf = append(w.appendSeparator(buf), value...)
		}
		w.unchecked = append(w.unchecked, textRecord{uint32(start), uint32(start + len(key)), uint32(len(buf))})
		buf = append(buf, '\n')
	case asRawText:
		buf = append(append(w.appendSeparator(append(buf, key...)), value...), '\n')
	case asJSONL:
		buf = append(appendJSONString(w.startJSON(key, value), value), "}\n"...)
	case asCSV:
		buf = appendCSVRow(buf, key, value, w.guard)
	case asPairs:
		buf = appendPair(buf, key, value)
	}
	w.endRecord(buf)
}

// WriteJSON writes a record whose value is one line of JSON: as it is in jsonl, and as text elsewhere.
func (w *Writer) WriteJSON(key, value []byte) {
	if w.encoding != asJSONL || len(value) == 0 {
		w.Write(key, value)
		return
	}
	w.endRecord(append(append(w.startJSON(key, value), value...), "}\n"...))
}

// WriteLine writes a line that a command printed: in text as it is, and elsewhere cut at its first tab.
func (w *Writer) WriteLine(line []byte) {
	if w.encoding == asText || w.encoding == asRawText {
		w.endRecord(append(append(w.buf, line...), '\n'))
		return
	}
	key, value, _ := bytes.Cut(line, []byte{'\t'})
	w.Write(key, value)
}

func (w *Writer) appendSeparator(buf []byte) []byte {
	if len(w.separator) == 1 {
		return append(buf, w.separator[0])
	}
	return append(buf, w.separator...)
}

// startJSON returns buf with an object appended up to its value.
func (w *Writer) startJSON(key, value []byte) []byte {
	if !utf8.Valid(key) || !utf8.Valid(value) {
		w.refuse(key, "it is not valid UTF-8, which jsonl requires; use output_format: csv")
	}
	return append(appendJSONString(append(w.buf, `{"key":`...), key), `,"value":`...)
}

func (w *Writer) endRecord(buf []byte) {
	w.buf = buf
	w.records++
	if len(buf) >= flushSize {
		w.flush()
	}
}

func (w *Writer) refuse(key []byte, reason string) {
	if w.err == nil {
		w.err = &OutputError{Key: excerpt(key), Reason: reason}
	}
}

func (w *Writer) flush() {
	if w.encoding == asText {
		w.checkLineBreaks()
	}
	if w.err == nil && len(w.buf) > 0 {
		_, w.err = w.out.Write(w.buf)
	}
	w.buf, w.unchecked, w.flushed = w.buf[:0], w.unchecked[:0], w.records
}

// checkLineBreaks looks at single records only if the buffer as a whole has a line break too many.
func (w *Writer) checkLineBreaks() {
	if int64(bytes.Count(w.buf, []byte{'\n'})) == w.records-w.flushed && bytes.IndexByte(w.buf, '\r') < 0 {
		return
	}
	for _, record := range w.unchecked {
		key, rest := w.buf[record.start:record.keyEnd], w.buf[record.keyEnd:record.end]
		value := rest[min(len(w.separator), len(rest)):]
		if bytes.ContainsAny(key, "\r\n") || bytes.ContainsAny(value, "\r\n") {
			w.refuse(key, "its key or value has a line break, which text cannot hold; use output_format: jsonl or csv")
			return
		}
	}
}

// Err returns the first error. It is an *OutputError if a record is at fault.
func (w *Writer) Err() error { return w.err }

// Records counts the records written.
func (w *Writer) Records() int64 { return w.records }

// Close writes what is buffered and returns the first error. It leaves the underlying writer open.
func (w *Writer) Close() error {
	w.flush()
	if w.compressor != nil && w.err == nil {
		w.err = w.compressor.Close()
	}
	w.compressor = nil
	return w.err
}
