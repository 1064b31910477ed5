// Package digest sums up a set of lines whatever their order, and checks a
// program's output against such a sum. It imports nothing from this module, so
// that a fault in mrctl cannot hide in its own check.
package digest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
)

// Digest stands for a multiset of lines.
type Digest struct {
	Lines int64 `json:"lines"`
	// Sum adds the lines' hashes; with XOR, a line written twice would cancel itself.
	Sum uint64 `json:"sum"`
}

// Add includes a line, given without its line break.
func (d *Digest) Add(line []byte) {
	d.Lines++
	d.Sum += xxh3.Hash(line)
}

// Merge includes the lines of other.
func (d *Digest) Merge(other Digest) {
	d.Lines += other.Lines
	d.Sum += other.Sum
}

// Layout says how to read an output folder. Its zero value is lines of key, tab and value, in any order.
type Layout struct {
	// Folder is where the files are, under the output folder.
	Folder string
	// Extension is how each file's name must end. It is .gz or .zst for a compressed file.
	Extension string
	// Header is the line with which each file must start, if any.
	Header string
	Decode Decoder
	// Order is the comparison by which the files, one after another, must be sorted.
	Order func(a, b []byte) int
	// Hashed asks for that order only within each file.
	Hashed bool
}

// A Decoder turns a line into key, tab and value. It may change the line.
type Decoder func(line []byte) ([]byte, error)

// Separated decodes lines whose key ends at the first separator.
func Separated(separator byte) Decoder {
	return func(line []byte) ([]byte, error) {
		at := bytes.IndexByte(line, separator)
		if at < 0 {
			return nil, fmt.Errorf("no %q in it", separator)
		}
		line[at] = '\t'
		return line, nil
	}
}

// JSON decodes an object whose key and value are strings.
func JSON(line []byte) ([]byte, error) {
	var pair struct{ Key, Value string }
	err := json.Unmarshal(line, &pair)
	return append(append(append(line[:0], pair.Key...), '\t'), pair.Value...), err
}

// ByKey orders lines by the bytes before their first tab.
func ByKey(a, b []byte) int {
	a, _, _ = bytes.Cut(a, []byte{'\t'})
	b, _, _ = bytes.Cut(b, []byte{'\t'})
	return bytes.Compare(a, b)
}

// ByCount orders lines of key, tab and count: the highest count first, and ties by key.
func ByCount(a, b []byte) int {
	_, countA, _ := bytes.Cut(a, []byte{'\t'})
	_, countB, _ := bytes.Cut(b, []byte{'\t'})
	return cmp.Or(cmp.Compare(len(countB), len(countA)), bytes.Compare(countB, countA), ByKey(a, b))
}

// Check fails unless the files in output hold just the lines that want stands for.
func (l Layout) Check(output string, want Digest) error {
	paths, err := l.files(output)
	if err != nil {
		return err
	}
	parts := make([]part, len(paths))
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i, path := range paths {
		group.Go(func() (err error) {
			if parts[i], err = l.read(path); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var whole part
	for i, p := range parts {
		if p.Lines == 0 {
			continue
		}
		if l.Order != nil && !l.Hashed && whole.Lines > 0 && l.Order(whole.last, p.first) > 0 {
			return fmt.Errorf("%s: its first line belongs before the end of the file before it", paths[i])
		}
		whole.Merge(p.Digest)
		whole.last = p.last
	}
	if whole.Digest != want {
		return fmt.Errorf("%s: wrong result: %d lines with digest %016x, want %d with %016x",
			output, whole.Lines, whole.Sum, want.Lines, want.Sum)
	}
	return nil
}

// files lists the output without its markers, with part 9 before part 10.
func (l Layout) files(output string) ([]string, error) {
	folder := filepath.Join(output, l.Folder)
	entries, err := os.ReadDir(folder)
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '_' && name[0] != '.' {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return len(a) - len(b) })
	return paths, err
}

// part is what one file holds. Its first and last lines are kept only if order matters.
type part struct {
	Digest
	first, last []byte
}

func (l Layout) read(path string) (p part, err error) {
	if !strings.HasSuffix(path, l.Extension) {
		return p, fmt.Errorf("its name does not end in %s", l.Extension)
	}
	file, err := os.Open(path)
	if err != nil {
		return p, err
	}
	defer file.Close()
	content, err := l.decompress(file)
	if err != nil {
		return p, err
	}
	defer content.Close()

	lines := bufio.NewScanner(content)
	lines.Buffer(make([]byte, 256<<10), 64<<20)
	lines.Split(wholeLines)
	if l.Header != "" && (!lines.Scan() || lines.Text() != l.Header) {
		return p, fmt.Errorf("its first line is not the header %s", l.Header)
	}
	for lines.Scan() {
		line := lines.Bytes()
		if l.Decode != nil {
			if line, err = l.Decode(line); err != nil {
				return p, fmt.Errorf("line %d: %w", p.Lines+1, err)
			}
		}
		if l.Order != nil {
			if p.Lines == 0 {
				p.first = bytes.Clone(line)
			} else if l.Order(p.last, line) > 0 {
				return p, fmt.Errorf("line %d is out of order", p.Lines+1)
			}
			p.last = append(p.last[:0], line...)
		}
		p.Add(line)
	}
	return p, lines.Err()
}

func (l Layout) decompress(file io.Reader) (io.ReadCloser, error) {
	switch l.Extension {
	case ".gz":
		return gzip.NewReader(file)
	case ".zst":
		decoder, err := zstd.NewReader(file)
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(file), nil
}

// wholeLines is stricter than bufio.ScanLines: it keeps a stray CR, and refuses a last line that was cut off.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end:end], nil
	}
	if atEOF && len(data) > 0 {
		return 0, nil, io.ErrUnexpectedEOF
	}
	return 0, nil, nil
}
