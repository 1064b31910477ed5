package records

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

var outputFormats = []task.OutputFormat{task.OutputText, task.OutputJSONL, task.OutputCSV, task.OutputPairs}

func newWriter(t testing.TB, out io.Writer, writing task.Writing) *Writer {
	t.Helper()
	w, err := NewWriter(out, writing)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func written(t *testing.T, writing task.Writing, pairs ...[2]string) (string, error) {
	t.Helper()
	var out bytes.Buffer
	w := newWriter(t, &out, writing)
	for _, pair := range pairs {
		w.Write([]byte(pair[0]), []byte(pair[1]))
	}
	err := w.Close()
	return out.String(), err
}

func TestOutputFormats(t *testing.T) {
	for writing, want := range map[task.Writing]string{
		{Format: task.OutputText}:                            "a\t=b\ne\nn\t-1.5\nx\t\"y\"\t\nz\t\n",
		{Format: task.OutputText, Separator: ", "}:           "a, =b\ne\nn, -1.5\nx\t\"y\"\t\nz\t\n",
		{Format: task.OutputText, Separator: " ", Raw: true}: "a =b\ne \nn -1.5\nx\t\"y\"\t\nz\t\n",
		{Format: task.OutputCSV}:                             "key,value\na,'=b\ne,\nn,-1.5\nx,\"\"\"y\"\"\t\"\nz,\n",
		{Format: task.OutputCSV, Raw: true}:                  "key,value\na,=b\ne,\nn,-1.5\nx,\"\"\"y\"\"\t\"\nz,\n",
		{Format: task.OutputPairs}:                           "a\t=b\ne\t\nn\t-1.5\nx\t\"y\"\t\nz\t\n",
		{Format: task.OutputJSONL}: `{"key":"a","value":"=b"}
{"key":"e","value":""}
{"key":"n","value":-1.5}
{"key":"x","value":"\"y\"\t"}
{"key":"z","value":""}
`,
	} {
		var out bytes.Buffer
		w := newWriter(t, &out, writing)
		w.Write([]byte("a"), []byte("=b"))
		w.Write([]byte("e"), nil)
		w.WriteJSON([]byte("n"), []byte("-1.5"))
		w.WriteLine([]byte("x\t\"y\"\t"))
		w.WriteLine([]byte("z\t"))
		if err := w.Close(); err != nil || out.String() != want || w.Records() != 5 {
			t.Errorf("%+v: got %q, %d records, %v", writing, out.String(), w.Records(), err)
		}
	}
}

func TestRecordsThatAFormatCannotHold(t *testing.T) {
	good := slices.Repeat([][2]string{{"a\tb\x00", "value"}}, 50_000)
	for _, test := range []struct {
		format           task.OutputFormat
		key, value, want string
	}{
		{task.OutputText, "a\nb", "", `"a\nb": its key or value has a line break`},
		{task.OutputText, "k", "a\rb", "jsonl or csv"},
		{task.OutputText, strings.Repeat("k", 999), "\n", `kkk"…`},
		{task.OutputJSONL, "k\xff", "", `"k\xff"`},
		{task.OutputJSONL, "k", "\xff", "output_format: csv"},
	} {
		out, err := written(t, task.Writing{Format: test.format}, slices.Concat(good, [][2]string{{test.key, test.value}}, good, [][2]string{{"last", ""}})...)
		if _, ok := errors.AsType[*OutputError](err); !ok || !strings.Contains(err.Error(), test.want) || strings.Contains(out, "last") {
			t.Errorf("%+v: got %v", test, err)
		}
	}
	if out, err := written(t, task.Writing{Format: task.OutputText, Raw: true}, [2]string{"a\nb", "c"}); out != "a\nb\tc\n" {
		t.Errorf("raw text: got %q, %v", out, err)
	}
	w := newWriter(t, io.Discard, task.Writing{Format: task.OutputText})
	w.Write([]byte("a"), []byte("b"))
	w.WriteLine([]byte("as\rprinted"))
	if err := w.Close(); err != nil {
		t.Error(err)
	}
}

func TestWriteErrorsAreKept(t *testing.T) {
	_, closed := io.Pipe()
	closed.Close()
	for _, compression := range []task.Compression{"", task.Gzip, task.Zstd} {
		w := newWriter(t, closed, task.Writing{Format: task.OutputText, Compression: compression})
		w.Write([]byte("a"), nil)
		if err := w.Close(); !errors.Is(err, io.ErrClosedPipe) || w.Err() == nil {
			t.Errorf("%q: got %v", compression, err)
		}
	}
}

func TestFormulaGuard(t *testing.T) {
	for want, cells := range map[bool][]string{
		true:  {"=1+1", "@sum", "+a", "-1+2", "\t=x", "\r\t-1", "'=x", "--", "-1e", "-."},
		false: {"", "=", "-", "-1", "+1.5", "-.5E-3", "a=b", "'tis", "''", "'-1", "\t\t"},
	} {
		for _, cell := range cells {
			if needsGuard([]byte(cell)) != want {
				t.Errorf("needsGuard(%q) is %v", cell, !want)
			}
		}
	}
	const foreign = "name,value\n'=x,1\n"
	wantRecords(t, wholeOf("x", task.CSV, foreign), foreign, "'=x|1")
}

func checkRoundTrip(t *testing.T, compression task.Compression, pairs ...[2]string) {
	for output, input := range map[task.OutputFormat]task.InputFormat{task.OutputCSV: task.CSV, task.OutputPairs: task.Pairs, task.OutputJSONL: task.Lines} {
		writing := task.Writing{Format: output, Compression: compression}
		data, err := written(t, writing, pairs...)
		if output == task.OutputJSONL && slices.ContainsFunc(pairs, func(p [2]string) bool { return !utf8.ValidString(p[0] + " " + p[1]) }) {
			if err == nil {
				t.Fatalf("%q was written as JSON", pairs)
			}
			continue
		}
		if again, _ := written(t, writing, pairs...); err != nil || again != data {
			t.Fatalf("%s: two writes differ, or %v", output, err)
		}
		whole, r := wholeOf(task.PartName(0, compression), input, data), NewReader()
		if err := r.start(strings.NewReader(data), whole, 16); err != nil {
			t.Fatal(err)
		}
		var got [][2]string
		for record, ok := r.Next(); ok; record, ok = r.Next() {
			got = append(got, decodePair(t, r, record))
		}
		if r.Err() != nil || !slices.Equal(got, pairs) {
			t.Fatalf("%s: wrote %q, read %q, %v", output, pairs, got, r.Err())
		}
		checkCutting(t, whole, data, 7, 5)
	}
}

func decodePair(t *testing.T, r *Reader, record []byte) [2]string {
	switch r.split.Format {
	case task.CSV:
		key, _ := r.Field("key")
		value, err := r.Field("value")
		if err != nil {
			t.Fatal(err)
		}
		return [2]string{string(key), string(value)}
	case task.Pairs:
		key, value := r.Pair()
		if want := string(key) + "\t" + string(value); string(record) != want[:len(want)-1+min(len(value), 1)] {
			t.Fatalf("the record of %q and %q is %q", key, value, record)
		}
		return [2]string{string(key), string(value)}
	}
	var object struct{ Key, Value string }
	if err := json.Unmarshal(record, &object); err != nil {
		t.Fatal(err)
	}
	return [2]string{object.Key, object.Value}
}

func TestOutputRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pieces := []string{"a", "long enough", "\t", "\n", "\r", "\x00", "\\", "n", "\"", ",", ";", " ", "'", "=", "-", "1", "é", markUTF8}
	for _, compression := range []task.Compression{"", task.Gzip, task.Zstd} {
		checkRoundTrip(t, compression)
		checkRoundTrip(t, compression, [2]string{markUTF16LE, ""}, [2]string{"", ""}, [2]string{" ", "\t"})
	}
	for range 200 {
		var pairs [][2]string
		for range random.IntN(20) {
			pairs = append(pairs, [2]string{randomText(random, 4, pieces...), randomText(random, 4, pieces...)})
		}
		checkRoundTrip(t, "", pairs...)
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add("'=a\t\\", "\"b\",\r\n")
	f.Fuzz(func(t *testing.T, key, value string) {
		checkRoundTrip(t, "", [2]string{key, value}, [2]string{value, key})
	})
}

func TestWritingDoesNotAllocate(t *testing.T) {
	key, value := []byte("a \"key\""), []byte("=a, value\\")
	for _, format := range outputFormats {
		w := newWriter(t, io.Discard, task.Writing{Format: format})
		allocations := testing.AllocsPerRun(5, func() {
			for range 50_000 {
				w.Write(key, value)
			}
		})
		if allocations != 0 {
			t.Errorf("%s: %v allocations", format, allocations)
		}
	}
}
