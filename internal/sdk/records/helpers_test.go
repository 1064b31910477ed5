package records

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

func wholeOf(name string, format task.InputFormat, data string) task.Split {
	return task.Split{Reading: task.Reading{Format: format}, Source: task.Text(name), Path: task.Text(name), Length: int64(len(data))}
}

// onDisk stores data as the split's file, and returns its root.
func onDisk(t testing.TB, split task.Split, data string) string {
	t.Helper()
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, string(split.Path)), []byte(data), 0o600); err != nil {
		t.Fatal(err)
	}
	return root
}

// drain returns the remaining records. A CSV row is given as its cells, joined by |, or as its misfit.
func drain(r *Reader) (records []string, err error) {
	for record, ok := r.Next(); ok; record, ok = r.Next() {
		text := string(record)
		if r.Misfit() != nil {
			text = "misfit: " + r.Misfit().Error()
		} else if r.split.Format == task.CSV {
			var cells []string
			for i := range r.Columns() {
				cells = append(cells, string(r.cell(i)))
			}
			text = strings.Join(cells, "|")
		}
		records = append(records, text)
	}
	return records, r.Err()
}

// readSplits reads from memory, with a first read of step bytes.
func readSplits(data string, step int, splits ...task.Split) (records []string, empty int64, err error) {
	r := NewReader()
	defer r.Close()
	for _, split := range splits {
		split.At = split.Offset
		if err := r.start(strings.NewReader(data), split, step); err != nil {
			return nil, 0, err
		}
		more, err := drain(r)
		if err != nil {
			return nil, 0, err
		}
		records, empty = append(records, more...), empty+r.EmptyRows()
	}
	return records, empty, nil
}

func wantRecords(t *testing.T, split task.Split, data string, want ...string) {
	t.Helper()
	got, _, err := readSplits(data, chunkSize, split)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%.80q: got %.80q, %v; want %.80q", data, got, err, want)
	}
}

func wantInputError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*InputError](err); !ok {
		t.Fatalf("got %v, want an InputError with %q", err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

// checkCutting demands of a cut file what reading it whole gives: the same records, or an error.
func checkCutting(t *testing.T, whole task.Split, data string, every int64, step int) []task.Split {
	t.Helper()
	want, wantEmpty, wantErr := readSplits(data, chunkSize, whole)
	var got []string
	var empty, end int64
	splits, err := Cut(strings.NewReader(data), whole.Length, whole, every, true)
	if err == nil {
		for _, split := range splits {
			if split.Offset != end || split.Length <= 0 && data != "" {
				t.Fatalf("%q every %d: splits %+v are empty or not adjacent", data, every, splits)
			}
			end += split.Length
		}
		if end != whole.Length {
			t.Fatalf("%q every %d: splits end at %d", data, every, end)
		}
		got, empty, err = readSplits(data, step, splits...)
	}
	if (err == nil) != (wantErr == nil) || !slices.Equal(got, want) || empty != wantEmpty {
		t.Fatalf("%.300q every %d: got %.80q, %d empty, %v; want %.80q, %d empty, %v", data, every, got, empty, err, want, wantEmpty, wantErr)
	}
	return splits
}

func compressed(t testing.TB, compression task.Compression, data string) string {
	t.Helper()
	var out bytes.Buffer
	w, err := newCompressor(&out, compression)
	if err != nil {
		t.Fatal(err)
	}
	_, err = w.Write([]byte(data))
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func inUTF16(text string, bigEndian bool) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func randomText(random *rand.Rand, most int, pieces ...string) string {
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

// linesOf is the slow and plain way to read lines.
func linesOf(data string) []string {
	data = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(data, markUTF8))
	if data == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(data, "\n"), "\n")
}
