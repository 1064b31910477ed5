package data

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"
)

const cells = "function: PROBE\nreducers: 0\ninput: in.csv\ninput_format: csv\nmax_attempts: 1\n"

func TestQuotedLineBreaksStayWhole(t *testing.T) {
	p := newProject(t, cells+"params: {do: cells, key: k, value: v}\nsplit_size: 4", map[string]string{"in.csv": "k,v\n\"x\ny\nz\",1\nw,2\n"})
	equal(t, "the rows", output(p), `"x\ny\nz" "1"`+"\n"+`"w" "2"`+"\n")
}

func littleEndian(text string) string {
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	return string(wide)
}

// These are configs/data/users.csv as people and spreadsheets save it.
func TestVariantsOfACSVFile(t *testing.T) {
	for _, c := range []struct {
		name, content string
		flags         []string
	}{
		{name: "clean", content: "id,name\n1,Harbour Cafe\n2,\"Orchard, Ltd\"\n"},
		{name: "Windows", content: "\ufeffid,name\r\n1,Harbour Cafe\r\n2,\"Orchard, Ltd\""},
		{name: "semicolons", content: "id;name\r1;Harbour Cafe\r2;Orchard, Ltd\r"},
		{name: "a space after each separator", content: "\"id\"; \"name\"\n1;  Harbour Cafe\n2; \"Orchard, Ltd\"\n"},
		{name: "Excel's separator line", content: "sep=;\nid;name\n1;Harbour Cafe\n2;Orchard, Ltd\n"},
		{name: "Unicode text", content: littleEndian("id\tname\r\n1\tHarbour Cafe\r\n2\tOrchard, Ltd\r\n")},
		{name: "another header", content: "\"NAME\", Id \nHarbour Cafe,1\n\"Orchard, Ltd\",2\n"},
		{name: "empty rows and columns", content: "\nid,name,\n,,\n1,Harbour Cafe,\n\n2,\"Orchard, Ltd\",\n,,\n"},
		{name: "a title", content: "Customers\n\nid,name\n1,Harbour Cafe\n2,\"Orchard, Ltd\"\n", flags: []string{"--csv-skip-lines", "2"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t, cells+"params: {do: cells, key: id, value: name}\nsplit_size: 20", map[string]string{"in.csv": c.content})
			equal(t, "the rows", output(p, c.flags...), `"1" "Harbour Cafe"`+"\n"+`"2" "Orchard, Ltd"`+"\n")
		})
	}
}

func TestCSVErrorsNameTheFileTheLineAndTheColumns(t *testing.T) {
	const start = "id,name\n1,\"two\nlines\"\n2,b\n3,c\n"
	for _, c := range []struct {
		name, content string
		words         []string
	}{
		{"too many cells", start + "4,Orchard, Ltd\n", []string{"line 6", `"id"`, `"name"`}},
		{"too few cells", start + "4\n", []string{"line 6", `"id"`, `"name"`}},
		{"an open quote", start + "4,\"Orchard\n5,e\n", []string{"line 6", "quote"}},
		{"a missing column", "id,title\n1,a\n", []string{`"name"`, `"id"`, `"title"`}},
		{"a title", "Customers\n" + start, []string{"csv_skip_lines"}},
	} {
		for _, size := range []string{"1MiB", "8"} {
			t.Run(c.name+" in splits of "+size, func(t *testing.T) {
				p := newProject(t, cells+"params: {do: cells, key: id, value: name}", map[string]string{"in.csv": c.content})
				o := p.Mrctl("run", "--split-size", size)
				for _, word := range append(c.words, "in.csv") {
					if o.Exit == 0 || !strings.Contains(o.Stderr, word) {
						t.Errorf("exit status %d, want a failure that says %s:\n%s", o.Exit, word, o.Stderr)
					}
				}
			})
		}
	}
}

func TestRowsThatDoNotFitCanBeSetAside(t *testing.T) {
	p := newProject(t, cells+"params: {do: cells, key: k, value: v}\nskip_bad_records: 2\nsplit_size: 12", map[string]string{"in.csv": "k,v\na,1\nb\nc,3\nd,4,4\n"})
	equal(t, "the rows", output(p), `"a" "1"`+"\n"+`"c" "3"`+"\n")
	var places string
	for _, row := range p.Skipped("out") {
		places += fmt.Sprintf("%s:%d:%s ", row.Source, row.Line, row.Record)
	}
	equal(t, "the rows set aside", places, "in.csv:3:b in.csv:5:d,4,4 ")
}

func TestVariantsOfAJobFile(t *testing.T) {
	const job = "runtime: process\ninput: in\noutput: out\nmapper: |\n  cat |\n  tr a-z A-Z\n"
	for name, content := range map[string]string{
		"Windows":     "\ufeff" + strings.ReplaceAll(job, "\n", "\r\n"),
		"UTF-16":      littleEndian(strings.ReplaceAll(job, "\n", "\r\n")),
		"letter case": strings.NewReplacer("input", "Input", "process", "PROCESS").Replace(job),
	} {
		p := newProject(t, "", map[string]string{"in": "a\n"})
		p.Write("job.yaml", content)
		equal(t, name, output(p), "A\n")
	}
}
