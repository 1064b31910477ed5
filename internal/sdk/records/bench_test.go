package records

import (
	"io"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

func BenchmarkRead(b *testing.B) {
	const row = "user1234567,1700000000,/products/shoes/running/index.html,200,51234,some more text to make it 100 b\n"
	for _, test := range []struct {
		name   string
		format task.InputFormat
		line   string
	}{
		{"lines", task.Lines, row},
		{"crlf", task.Lines, strings.ReplaceAll(row, "\n", "\r\n")},
		{"pairs", task.Pairs, strings.Replace(row, ",", "\t", 1)},
		{"csv", task.CSV, row},
		{"quoted", task.CSV, `"` + strings.NewReplacer(",", `","`, "\n", "\"\n").Replace(row)},
	} {
		b.Run(test.name, func(b *testing.B) {
			data := strings.Repeat(test.line, 200_000)
			split, r := wholeOf("x", test.format, data), NewReader()
			defer r.Close()
			root := onDisk(b, split, data)
			b.SetBytes(split.Length)
			for b.Loop() {
				err := r.Open(root, split)
				for _, ok := r.Next(); ok && err == nil; _, ok = r.Next() {
					if test.format == task.CSV {
						_, err = r.Field("200")
					}
				}
				if err != nil || r.Err() != nil {
					b.Fatal(err, r.Err())
				}
			}
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	key, value := []byte("0123456789"), []byte(strings.Repeat("v", 88))
	for _, format := range outputFormats {
		b.Run(string(format), func(b *testing.B) {
			w := newWriter(b, io.Discard, task.Writing{Format: format})
			b.SetBytes(100)
			for b.Loop() {
				w.Write(key, value)
			}
		})
	}
}
