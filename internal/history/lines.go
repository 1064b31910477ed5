package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// lineWriter appends JSON Lines to a file, which it makes at the first write.
type lineWriter struct {
	path string
	file *os.File
	size int64
}

func writeLine[T header | event | LogEntry](w *lineWriter, value T) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if w.file == nil {
		if w.file, err = os.OpenFile(w.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644); err != nil {
			return err
		}
	}
	n, err := w.file.Write(append(line, '\n'))
	if err != nil {
		// Part of a line would spoil the next one, should the disk have room again.
		return errors.Join(err, w.file.Truncate(w.size))
	}
	w.size += int64(n)
	return nil
}

func (w *lineWriter) close() error {
	if w.file == nil {
		return nil
	}
	return w.file.Close()
}

// readLines visits the whole lines of a file from an offset on, and returns
// the offset after them. A missing file has none.
func readLines[T header | event | LogEntry](path string, offset int64, visit func(T) error) (int64, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return offset, nil
	} else if err != nil {
		return offset, err
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return offset, err
	}
	lines := bufio.NewReaderSize(file, 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if err == io.EOF {
			return offset, nil
		} else if err != nil {
			return offset, err
		}
		var value T
		if err := json.Unmarshal(line, &value); err != nil {
			return offset, fmt.Errorf("%s is damaged at byte %d (mrctl clean removes it): %w", path, offset, err)
		}
		offset += int64(len(line))
		if err := visit(value); err != nil {
			return offset, err
		}
	}
}

// lastLineStart finds where a file's last line starts, without reading the rest.
func lastLineStart(path string, size int64) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	block := make([]byte, 4096)
	for end := size - 1; end > 0; {
		start := max(0, end-int64(len(block)))
		n, err := file.ReadAt(block[:end-start], start)
		if err != nil && err != io.EOF {
			return 0, err
		}
		if at := bytes.LastIndexByte(block[:n], '\n'); at >= 0 {
			return start + int64(at) + 1, nil
		}
		end = start
	}
	return 0, nil
}
