package digest_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/bench/digest"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestCheck(t *testing.T) {
	const right = "a\t9\nb\t10\nc\t9\n"
	var want digest.Digest
	for line := range strings.Lines(right) {
		want.Add([]byte(strings.TrimSuffix(line, "\n")))
	}
	plain, byKey, byCount := digest.Layout{}, digest.Layout{Order: digest.ByKey}, digest.Layout{Order: digest.ByCount}
	csv, packed := digest.Layout{Header: "key,value", Decode: digest.Separated(',')}, digest.Layout{Extension: ".gz"}
	for _, c := range []struct {
		name    string
		layout  digest.Layout
		parts   []string
		problem string
	}{
		{"any order", plain, []string{"c\t9\n", "", "b\t10\na\t9\n"}, ""},
		{"no output", plain, nil, "wrong result"},
		{"a lost line", plain, []string{"a\t9\nb\t10\n"}, "wrong result"},
		{"a doubled line", plain, []string{right, "a\t9\n"}, "wrong result"},
		{"swapped values", plain, []string{"a\t10\nb\t9\nc\t9\n"}, "wrong result"},
		{"a stray CR", plain, []string{"a\t9\r\nb\t10\nc\t9\n"}, "wrong result"},
		{"cut off", plain, []string{right[:len(right)-1]}, "unexpected EOF"},
		{"sorted", byKey, []string{"a\t9\n", "", "b\t10\nc\t9\n"}, ""},
		{"unsorted in a part", byKey, []string{"a\t9\nc\t9\nb\t10\n"}, "line 3 is out of order"},
		{"unsorted across parts", byKey, []string{"a\t9\nc\t9\n", "", "b\t10\n"}, "belongs before"},
		{"each part sorted", digest.Layout{Order: digest.ByKey, Hashed: true}, []string{"a\t9\nc\t9\n", "b\t10\n"}, ""},
		{"by count", byCount, []string{"b\t10\na\t9\nc\t9\n"}, ""},
		{"not by count", byCount, []string{right}, "out of order"},
		{"csv", csv, []string{"key,value\na,9\nb,10\nc,9\n"}, ""},
		{"no header", csv, []string{"a,9\nb,10\nc,9\n"}, "header"},
		{"text for csv", csv, []string{"key,value\n" + right}, "line 1"},
		{"json", digest.Layout{Decode: digest.JSON}, []string{`{"key":"a","value":"9"}` + "\n" + `{"key":"b","value":"10"}` + "\n" + `{"key":"c","value":"9"}` + "\n"}, ""},
		{"text for json", digest.Layout{Decode: digest.JSON}, []string{right}, "line 1"},
		{"gzip", packed, []string{gzipped(right)}, ""},
		{"text for gzip", packed, []string{right}, "gzip"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			files := map[string]string{"_SUCCESS": "not output\n"}
			for i, part := range c.parts {
				// From 9 on, so that byte order of the names would be wrong.
				files[fmt.Sprint("mr-out-", 9+i, c.layout.Extension)] = part
			}
			for name, content := range files {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			err := c.layout.Check(dir, want)
			if (err == nil) != (c.problem == "") || err != nil && !strings.Contains(strings.ReplaceAll(err.Error(), dir, ""), c.problem) {
				t.Errorf("got %v, want the problem %q", err, c.problem)
			}
		})
	}
}
