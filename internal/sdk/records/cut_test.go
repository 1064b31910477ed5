package records

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

func TestSixLinesAtEverySplitSize(t *testing.T) {
	const data = "a\nbb\nccc\n\ndddddddd\ne\n"
	whole := wholeOf("x", task.Lines, data)
	wantRecords(t, whole, data, "a", "bb", "ccc", "", "dddddddd", "e")
	checkEveryCutting(t, whole, data)
}

func lineStarts(data string) (starts []int64) {
	for i := range len(data) {
		if i == 0 || data[i-1] == '\n' || data[i-1] == '\r' && data[i] != '\n' {
			starts = append(starts, int64(i))
		}
	}
	return starts
}

func checkLines(t *testing.T, data string, every int64, step int) {
	whole := wholeOf("x", task.Lines, data)
	splits := checkCutting(t, whole, data, every, step)
	if isWide(markOf([]byte(data))) {
		return
	}
	wantRecords(t, whole, data, linesOf(data)...)
	want, got := []int64{0}, []int64{}
	for _, start := range lineStarts(data) {
		if start/every > want[len(want)-1]/every {
			want = append(want, start)
		}
	}
	for _, split := range splits {
		got = append(got, split.Offset)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q every %d: cut at %v, want %v", data, every, got, want)
	}
}

func TestAnyCuttingGivesTheSameRecords(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		every, step := 1+random.Int64N(20), 1+random.IntN(9)
		checkLines(t, randomText(random, 60, "a", "bcd", "\n", "\r", "\r\n", markUTF8, markUTF16BE, "\x00"), every, step)
		data := randomText(random, 60, "a", "bcd", "1", ",", ",", ";", "\t", "\"", "\"\"", "\n", "\n", "\r", " ", markUTF8, "sep=;\n")
		whole := wholeOf("x", task.CSV, data)
		whole.SkipLines = random.IntN(2)
		checkCutting(t, whole, data, every, step)
	}
}

func FuzzLines(f *testing.F) {
	f.Add("a\r\nbb\rccc\n\n"+markUTF8+"d", uint8(2), uint8(1))
	f.Fuzz(func(t *testing.T, data string, every, step uint8) {
		checkLines(t, data, int64(every)+1, int(step)+1)
		checkCutting(t, wholeOf("x", task.Pairs, data), data, int64(every)+1, int(step)+1)
	})
}

func FuzzCSV(f *testing.F) {
	f.Add("sep=;\nk;v\n\"x\ny\"\"\";1\n;\nw;2", uint8(4), uint8(1), uint8(0))
	f.Add("Title,,\na,b,c\n1,2,3\n", uint8(4), uint8(1), uint8(1))
	f.Fuzz(func(t *testing.T, data string, every, step, skip uint8) {
		whole := wholeOf("x", task.CSV, data)
		whole.SkipLines = int(skip % 3)
		checkCutting(t, whole, data, int64(every)+1, int(step)+1)
	})
}

func TestWhatCannotBeCut(t *testing.T) {
	const data = "a,b\n1,2\n3,4\n5,6\n"
	for whole, data := range map[task.Split]string{
		wholeOf("x", task.Files, data):                 data,
		wholeOf("x", task.Paths, data):                 data,
		wholeOf("x", task.CSV, data):                   data,
		wholeOf("x.Bz2", task.Lines, data):             data,
		wholeOf("x", task.Lines, inUTF16(data, false)): inUTF16(data, false),
	} {
		if got, err := Cut(strings.NewReader(data), whole.Length, whole, 2, false); !slices.Equal(got, []task.Split{whole}) {
			t.Errorf("%+v: got %+v, %v", whole, got, err)
		}
	}
}

type meteredFile struct {
	data         string
	reads, bytes atomic.Int64
}

func (f *meteredFile) ReadAt(p []byte, at int64) (int, error) {
	f.reads.Add(1)
	f.bytes.Add(int64(len(p)))
	return strings.NewReader(f.data).ReadAt(p, at)
}

func TestCutReadsLittle(t *testing.T) {
	const size = 4 << 20
	for _, test := range []struct{ line, every, reads, bytes int64 }{
		{128, size / 32, 32, 32 * firstPeek},
		{128, 1, 100, size + 100},
		{size, 1, 100, size + 100},
	} {
		file := &meteredFile{data: strings.Repeat(strings.Repeat("x", int(test.line)-1)+"\n", int(size/test.line))}
		_, err := Cut(file, size, wholeOf("x", task.Lines, file.data), test.every, false)
		if err != nil || file.reads.Load() > test.reads || file.bytes.Load() > test.bytes {
			t.Errorf("%+v: %d reads of %d bytes, %v", test, file.reads.Load(), file.bytes.Load(), err)
		}
	}
	_, err := Cut(strings.NewReader("a\nb\nc\n"), 100, task.Split{Reading: task.Reading{Format: task.Lines}, Length: 100}, 10, false)
	wantInputError(t, err, "shorter")
}

func TestOpenWindow(t *testing.T) {
	const before, data = "other\n", markUTF8 + "a\r\nbbbbbb\r\rc\n\nd"
	split, r := wholeOf("x", task.Lines, data), NewReader()
	defer r.Close()
	split.At = int64(len(before))
	root := onDisk(t, split, before+data+"after\n")
	for from := range split.Length + 3 {
		if err := r.OpenWindow(root, split, from); err != nil {
			t.Fatal(err)
		}
		first, _ := slices.BinarySearch(lineStarts(data), from)
		if got, err := drain(r); err != nil || !slices.Equal(got, linesOf(data)[first:]) {
			t.Errorf("from %d: got %q, %v", from, got, err)
		}
	}
	wide := inUTF16("a\nb\n", true)
	for _, split := range []task.Split{wholeOf("x", task.Lines, wide), wholeOf("x.gz", task.Lines, wide)} {
		if err := r.OpenWindow(onDisk(t, split, wide), split, 2); !errors.Is(err, ErrNotSeekable) {
			t.Errorf("%s: got %v", split.Source, err)
		}
	}
}

func TestLocate(t *testing.T) {
	type place struct {
		line  int64
		start string
	}
	long := strings.Repeat("x", 300)
	for _, test := range []struct {
		name   string
		format task.InputFormat
		data   string
		want   []place
	}{
		{"x", task.Lines, markUTF8 + "a\r\n\r" + long, []place{{1, "a"}, {2, ""}, {3, long[:200]}}},
		{"x.gz", task.Lines, compressed(t, task.Gzip, "a\nb\n"), []place{{1, "a"}, {2, "b"}}},
		{"x", task.CSV, "\nk,v\n\"a\nb\",1\n\nc,2\nd\n", []place{{3, "\"a\nb\",1"}, {6, "c,2"}, {7, "d"}}},
		{"x", task.Files, "a\nb\n", []place{{}}},
	} {
		whole := wholeOf(test.name, test.format, test.data)
		for every := range whole.Length + 1 {
			var got []place
			for _, split := range checkCutting(t, whole, test.data, every, 64) {
				records, _, _ := readSplits(test.data, 64, split)
				var numbers []int64
				for i := range records {
					numbers = append(numbers, int64(i))
				}
				places, err := Locate(strings.NewReader(test.data), split, numbers...)
				if err != nil {
					t.Fatal(err)
				}
				for _, p := range places {
					got = append(got, place{p.Line, p.Start})
				}
			}
			if !slices.Equal(got, test.want) {
				t.Fatalf("%q every %d: got %v", test.data, every, got)
			}
		}
	}
	if _, err := Locate(strings.NewReader("a\n"), wholeOf("x", task.Lines, "a\n"), 1); err == nil {
		t.Error("found a record past the end")
	}
}
