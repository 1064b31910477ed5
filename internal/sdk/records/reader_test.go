package records

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// bzipped is "a\nb\n".
const bzipped = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x3c\x85\x41\x12\x00\x00\x01\x41\x00\x00\x10\x30\x00\x20\x00\x30\xcc\x0c\x7a\x82\x71\x77\x24\x53\x85\x09\x03\xc8\x54\x11\x20"

func TestLineEndsAndMarks(t *testing.T) {
	const text = "a\né😀\n\nz\n"
	for _, data := range []string{
		text, "a\r\né😀\r\n\r\nz\r\n", "a\ré😀\r\rz\r", "a\né😀\r\r\nz",
		markUTF8 + text, inUTF16(text, false), inUTF16(text, true),
	} {
		for name, stored := range map[string]string{
			"x": data, "x.GZ": compressed(t, task.Gzip, data), "x.zst": compressed(t, task.Zstd, data),
		} {
			wantRecords(t, wholeOf(name, task.Lines, stored), stored, "a", "é😀", "", "z")
		}
	}
	_, _, err := readSplits(markUTF32LE, 64, wholeOf("x", task.Lines, markUTF32LE))
	wantInputError(t, err, "UTF-32")
}

func TestLongLines(t *testing.T) {
	want := []string{strings.Repeat("a", 65535), strings.Repeat("b", 65536), strings.Repeat("c", 5<<20), "end"}
	for _, end := range []string{"\n", "\r\n", "\r"} {
		data := strings.Join(want, end)
		wantRecords(t, wholeOf("x", task.Lines, data), data, want...)
		checkCutting(t, wholeOf("x", task.Lines, data), data, 1, chunkSize)
		data = inUTF16(data, false)
		wantRecords(t, wholeOf("x", task.Lines, data), data, want...)
	}
}

func TestRecordLimit(t *testing.T) {
	const limit = 100_000
	fits := strings.Repeat("x", limit)
	for _, test := range []struct {
		name       string
		format     task.InputFormat
		data, want string
	}{
		{"x", task.Lines, "a\n" + fits + "\r\nb", ""},
		{"x", task.Lines, "a\n" + fits + "x\nb", "x, line 2: a record is longer"},
		{"x", task.Lines, fits + fits, "x, line 1: a record is longer"},
		{"x", task.Files, fits, ""},
		{"x", task.Files, fits + "x", "input_format: paths"},
		{"x.gz", task.Files, compressed(t, task.Gzip, fits), ""},
		{"x.gz", task.Files, compressed(t, task.Gzip, fits+fits), "input_format: paths"},
		{"x", task.CSV, "a,b\n1,\"" + strings.Repeat("x\n", limit), "line 2: a quote in this row is still open"},
	} {
		r := NewReader()
		r.scan.limit = limit
		err := r.start(strings.NewReader(test.data), wholeOf(test.name, test.format, test.data), 64)
		if err == nil {
			_, err = drain(r)
		}
		if test.want != "" {
			wantInputError(t, err, test.want)
		} else if err != nil {
			t.Error(err)
		}
	}
}

func TestCompressedFiles(t *testing.T) {
	for name, data := range map[string]string{
		"x.gz": compressed(t, task.Gzip, "a\nb\n"), "x.zst": compressed(t, task.Zstd, "a\nb\n"), "x.bz2": bzipped,
	} {
		wantRecords(t, wholeOf(name, task.Lines, ""), "")
		twice := data + data
		wantRecords(t, wholeOf(name, task.Lines, twice), twice, "a", "b", "a", "b")
		wantRecords(t, wholeOf(name, task.Files, data), data, "a\nb\n")
		raw := wholeOf(name, task.Files, data)
		raw.Raw = true
		wantRecords(t, raw, data, data)

		for length := 1; length < len(twice); length++ {
			if length != len(data) {
				_, _, err := readSplits(twice, 64, wholeOf(name, task.Lines, twice[:length]))
				wantInputError(t, err, name, "cut off")
			}
		}
		const plain = "this is only plain text\n"
		_, _, err := readSplits(plain, 64, wholeOf(name, task.Lines, plain))
		wantInputError(t, err, name, "as its name says")
	}
}

func TestGzipCutOffInAMembersName(t *testing.T) {
	data := compressed(t, task.Gzip, "a\n") + "\x1f\x8b\x08\x08\x00\x00\x00\x00\x00\x03nam"
	_, _, err := readSplits(data, 64, wholeOf("x.gz", task.Lines, data))
	wantInputError(t, err, "cut off")
}

func TestOneReaderServesAPack(t *testing.T) {
	zipped := compressed(t, task.Gzip, "z\n")
	files := []struct {
		name   string
		format task.InputFormat
		data   string
		want   []string
	}{
		{"a", task.Lines, "a\nb", []string{"a", "b"}},
		{"b.gz", task.Lines, zipped, []string{"z"}},
		{"c", task.Files, markUTF8 + "x\r\n", []string{markUTF8 + "x\r\n"}},
		{"d", task.Files, "", []string{""}},
		{"e", task.CSV, "k;v\n1;2", []string{"1|2"}},
		{"f", task.CSV, "", nil},
		{"g.zst", task.Lines, compressed(t, task.Zstd, inUTF16("é\n", true)), []string{"é"}},
		{"h", task.Lines, "", nil},
	}
	var pack string
	for _, file := range files {
		pack += file.data
	}
	root, r := onDisk(t, task.Split{Path: "pack"}, pack), NewReader()
	for range 2 {
		var at int64
		for _, file := range files {
			split := wholeOf(file.name, file.format, file.data)
			split.Path, split.At = "pack", at
			at += split.Length
			if err := r.Open(root, split); err != nil {
				t.Fatal(err)
			}
			if got, err := drain(r); err != nil || !slices.Equal(got, file.want) {
				t.Errorf("%s: got %q, %v", file.name, got, err)
			}
			if want := (task.Fingerprint{Length: split.Length, Hash: xxh3.HashString(file.data)}); r.Fingerprint() != want {
				t.Errorf("%s: fingerprint %v, want %v", file.name, r.Fingerprint(), want)
			}
		}
		err := r.Open(root, wholeOf("doc.pdf", task.Paths, "unread"))
		got, _ := drain(r)
		if err != nil || !slices.Equal(got, []string{filepath.Join(root, "doc.pdf")}) || r.Fingerprint() != (task.Fingerprint{}) {
			t.Errorf("paths: got %q, %v, %v", got, err, r.Fingerprint())
		}
	}
	if err := r.Close(); err != nil {
		t.Error(err)
	}
}

func TestFileFaults(t *testing.T) {
	for _, name := range []string{"x", "x.gz"} {
		data := compressed(t, task.Gzip, "a\n")
		_, _, err := readSplits(data, 64, wholeOf(name, task.Lines, data+"more"))
		wantInputError(t, err, name, "shorter")

		err = NewReader().Open(t.TempDir(), wholeOf(name, task.Lines, data))
		if _, isData := errors.AsType[*InputError](err); isData || !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a missing file gave %v", err)
		}
	}
}

func TestOverrunOnlyFinishesTheLastRecord(t *testing.T) {
	for _, test := range []struct {
		format                task.InputFormat
		planned, read, unread string
		want                  []string
	}{
		{task.Lines, "a\nb", "c\n", "d\n", []string{"a", "bc"}},
		{task.Lines, "a\n", "", "d\n", []string{"a"}},
		{task.Lines, "a\r", "\n", "d\n", []string{"a"}},
		{task.Lines, "a\r", "", "d\r", []string{"a"}},
		{task.Lines, "a\nb", "c", "", []string{"a", "bc"}},
		{task.Lines, "", "", "a\n", nil},
		{task.Files, "a", "", "b\n", []string{"a"}},
		{task.CSV, "k,v\n1,\"x\n", "y\nz\"\r\n", "2,3\n", []string{"1|x\ny\nz"}},
		{task.CSV, "k,v\n1", "0,\"x\ny\"\n", "2,3\n", []string{"10|x\ny"}},
	} {
		split, r := wholeOf("x", test.format, test.planned), NewReader()
		split.Overrun = 1 << 20
		if err := r.start(strings.NewReader(test.planned+test.read+test.unread), split, 2); err != nil {
			t.Fatal(err)
		}
		got, err := drain(r)
		read := test.planned + test.read
		if err != nil || !slices.Equal(got, test.want) || r.Fingerprint() != (task.Fingerprint{Length: int64(len(read)), Hash: xxh3.HashString(read)}) {
			t.Errorf("%+v: got %q, %v, %+v", test, got, err, r.Fingerprint())
		}
	}
	split := wholeOf("x", task.Lines, "ab")
	split.Overrun = 2
	wantRecords(t, split, "abcdef\n", "abcd")
}

func TestPairOfALine(t *testing.T) {
	const data = "k\tv\tw\nalone\n"
	r := NewReader()
	if err := r.start(strings.NewReader(data), wholeOf("x", task.Lines, data), 64); err != nil {
		t.Fatal(err)
	}
	for _, want := range [][2]string{{"k", "v\tw"}, {"alone", ""}} {
		record, _ := r.Next()
		_ = append(record, "overwritten"...)
		if key, value := r.Pair(); [2]string{string(key), string(value)} != want {
			t.Errorf("got %q and %q, want %q", key, value, want)
		}
	}
}

func TestReadingDoesNotAllocate(t *testing.T) {
	for format, line := range map[task.InputFormat]string{
		task.Lines: "a line\nanother\r\n",
		task.Pairs: "k\tv\nk\\n\tv\\\\\n",
		task.CSV:   "Name,b\n\"x \"\"y\"\"\nz\",2\n",
	} {
		data := strings.Repeat(line, 200_000)
		split, r := wholeOf("x", format, data), NewReader()
		if err := r.Open(onDisk(t, split, data), split); err != nil {
			t.Fatal(err)
		}
		var object []byte
		allocations := testing.AllocsPerRun(5, func() {
			for range 50_000 {
				if _, ok := r.Next(); !ok {
					t.Fatal("too few records", r.Err())
				}
				r.Pair()
				if format == task.CSV {
					_, err := r.Field("name")
					if object, _ = r.AppendJSON(object[:0]); err != nil {
						t.Fatal(err)
					}
				}
			}
		})
		if allocations != 0 {
			t.Errorf("%s: %v allocations", format, allocations)
		}
	}
}
