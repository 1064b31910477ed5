package records

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Reader reads the records of one split after another. It keeps its buffers,
// its decompressors and the last file open between them.
type Reader struct {
	scan scanner
	// isLines selects the fast path of Next, and next reads any other record.
	isLines bool
	next    func(*Reader) bool
	misfit  error
	// keyLength is that of the current pair.
	keyLength int
	table     table
	row       row
	rowLine   int64
	emptyRows int64

	split task.Split
	// mayOverrun is true if the bytes past the range continue the text as it is scanned.
	mayOverrun    bool
	stored        stored
	decompressors decompressors

	file       *os.File
	root       string
	path       task.Text
	lastWindow window
}

// NewReader returns a Reader with no records, until it is given a split.
func NewReader() *Reader {
	return &Reader{scan: scanner{limit: task.MaxRecord}, next: (*Reader).noRecord}
}

// Open starts on a split, whose Path is relative to root.
func (r *Reader) Open(root string, split task.Split) error {
	if split.Format == task.Paths {
		r.reset(nil, split, 0)
		return r.openPath(filepath.Join(root, string(split.Path)))
	}
	if err := r.openFile(root, split); err != nil {
		return err
	}
	return r.start(r.file, split, chunkSize)
}

func (r *Reader) openFile(root string, split task.Split) error {
	if r.file != nil && r.root == root && r.path == split.Path {
		return nil
	}
	_ = r.closeFile() // It was only read.
	r.reset(nil, split, 0)
	// With O_NONBLOCK, which a regular file ignores, Go spends four system calls fewer on opening it.
	file, err := os.OpenFile(filepath.Join(root, string(split.Path)), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return r.abandon(err)
	}
	r.file, r.root, r.path = file, root, split.Path
	return nil
}

// reset leaves the Reader with no records and no error.
func (r *Reader) reset(file io.ReaderAt, split task.Split, step int) {
	r.split, r.next, r.isLines, r.mayOverrun = split, (*Reader).noRecord, false, false
	r.misfit, r.emptyRows = nil, 0
	r.row.reset(nil)
	r.stored.reset(file, split.At, split.Length, split.Overrun)
	r.scan.reset(&r.stored, step)
}

// start prepares to read a split from file, with a first read of step bytes.
func (r *Reader) start(file io.ReaderAt, split task.Split, step int) error {
	r.reset(file, split, step)
	compression := compressionOf(split)
	if compression != "" && split.Length > 0 {
		src, err := r.decompressors.open(compression, &r.stored)
		if err != nil {
			return r.abandon(err)
		}
		r.scan.src = src
	}
	if split.Format == task.Files {
		r.next = (*Reader).wholeFile
		return nil
	}
	wide := split.Offset == 0 && split.Format != task.Pairs && isWide(r.scan.dropMark())
	if r.scan.err != nil {
		return r.Err()
	}
	if split.Overrun > 0 && split.Length > 0 && compression == "" && !wide {
		r.mayOverrun, r.stored.finishLine, r.scan.eof = true, true, false
	}
	switch split.Format {
	case task.Lines:
		r.isLines, r.next = true, (*Reader).nextLine
	case task.Pairs:
		r.next = (*Reader).nextPair
	case task.CSV:
		r.next = (*Reader).nextRow
		r.openTable()
	default:
		return r.abandon(r.inputError(0, "there is no input format %q", split.Format))
	}
	return r.Err()
}

// Next returns the next record, which is valid until the next call. After the last one, see Err.
func (r *Reader) Next() ([]byte, bool) {
	s := &r.scan
	if r.isLines {
		// This is the first case of scanner.addLine, without the calls.
		unread := s.buf[s.pos:s.cr]
		if i := bytes.IndexByte(unread, '\n'); i >= 0 {
			s.start, s.stop, s.pos = s.pos, s.pos+i, s.pos+i+1
			s.lines++
			return unread[:i:i], true
		}
	}
	if !r.next(r) {
		return nil, false
	}
	return s.record(), true
}

func (r *Reader) noRecord() bool { return false }

func (r *Reader) nextLine() bool { return r.scan.line() }

func (r *Reader) wholeFile() bool {
	r.next = (*Reader).noRecord
	s := &r.scan
	if compressionOf(r.split) == "" {
		if r.split.Length > int64(s.limit) {
			s.fail(errTooLong)
			return false
		}
		// With the size known, the buffer need not grow by doubling.
		if size := int(r.split.Length) + s.step; len(s.buf) < size {
			s.buf = make([]byte, size+s.step)
		}
	}
	s.peek(s.limit + 1)
	return s.err == nil && s.take(s.end, 0)
}

func (r *Reader) openPath(path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return r.abandon(err)
	}
	r.scan.buf = append(r.scan.buf[:0], path...)
	r.scan.stop = len(path)
	r.scan.buf = r.scan.buf[:cap(r.scan.buf)]
	r.next = (*Reader).onlyRecord
	return nil
}

func (r *Reader) onlyRecord() bool {
	r.next = (*Reader).noRecord
	return true
}

// Pair returns the current record's key and value: exactly as written for
// pairs, and otherwise the record cut at its first tab.
func (r *Reader) Pair() (key, value []byte) {
	record := r.scan.record()
	length := r.keyLength
	if r.split.Format != task.Pairs {
		length = bytes.IndexByte(record, '\t')
	}
	if length < 0 || length >= len(record) {
		return record, nil
	}
	return record[:length:length], record[length+1:]
}

// Err returns what kept the split from being read to its end. It is an *InputError if the data is at fault.
func (r *Reader) Err() error {
	err := r.scan.err
	if r.stored.err != nil {
		return fileError(r.split, r.stored.err)
	}
	if _, worded := errors.AsType[*InputError](err); worded || err == nil {
		return err
	}
	switch {
	case errors.Is(err, errTooLong) && r.split.Format == task.Files:
		return r.inputError(0, "%v; use input_format: paths or lines for a file this large", err)
	case errors.Is(err, errTooLong):
		return r.inputError(r.scan.lines+1, "%v; if the file is not made of lines, use input_format: paths", err)
	case errors.Is(err, errUTF32):
		return r.inputError(0, "%v", err)
	case r.stored.file != nil && compressionOf(r.split) != "":
		return r.inputError(0, "%s", explainDecompression(compressionOf(r.split), err))
	}
	return fileError(r.split, err)
}

// abandon ends the split with an error.
func (r *Reader) abandon(err error) error {
	r.scan.fail(err)
	return r.Err()
}

// inputError takes a line counted from the split's start, or 0.
func (r *Reader) inputError(line int64, format string, args ...any) *InputError {
	reason := fmt.Sprintf(format, args...)
	if line > 0 && r.split.Offset > 0 {
		line, reason = 0, fmt.Sprintf("line %d after byte %d: %s", line, r.split.Offset, reason)
	}
	return &InputError{Source: string(r.split.Source), Line: line, Reason: reason}
}

// fileError words a failed read of a split's file.
func fileError(split task.Split, err error) error {
	if errors.Is(shrunkIfEOF(err), errShrunk) {
		return &InputError{Source: string(split.Source), Reason: errShrunk.Error()}
	}
	return fmt.Errorf("reading %s: %w", split.Source, err)
}

// Consumed is the number of the split's stored bytes that have been read.
func (r *Reader) Consumed() int64 { return r.stored.pos - r.stored.start }

// Fingerprint describes the stored bytes that have been read. It is zero for paths.
func (r *Reader) Fingerprint() task.Fingerprint {
	if r.stored.file == nil {
		return task.Fingerprint{}
	}
	return task.Fingerprint{Length: r.Consumed(), Hash: r.stored.hash.Sum64()}
}

// Close releases the open file and the decompressors.
func (r *Reader) Close() error {
	r.next, r.isLines = (*Reader).noRecord, false
	r.decompressors.close()
	return r.closeFile()
}

func (r *Reader) closeFile() error {
	file := r.file
	r.file, r.lastWindow = nil, window{}
	if file == nil {
		return nil
	}
	return file.Close()
}
