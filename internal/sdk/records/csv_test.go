package records

import (
	"encoding/csv"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

func firstRow(t *testing.T, data string) *Reader {
	t.Helper()
	r := NewReader()
	if err := r.start(strings.NewReader(data), wholeOf("x.csv", task.CSV, data), 64); err != nil {
		t.Fatal(err)
	}
	if _, ok := r.Next(); !ok {
		t.Fatal("no row", r.Err())
	}
	return r
}

func checkEveryCutting(t *testing.T, whole task.Split, data string) {
	t.Helper()
	for every := range whole.Length + 1 {
		checkCutting(t, whole, data, every, 3)
	}
}

func TestVariantsGiveTheCleanResult(t *testing.T) {
	const clean = "name,amount\n\"Lee, A\",1\nBo,2\n"
	for _, data := range []string{
		clean, markUTF8 + clean, inUTF16(clean, false), strings.TrimSpace(clean),
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
		"name;amount\nLee, A;1\nBo;2\n", "name\tamount\nLee, A\t1\nBo\t2\n",
		markUTF8 + "\"NAME\",\" Amount \"\n\"Lee, A\",\"1\"\n\"Bo\" ,\"2\"\n",
		"sep=|\nname|amount\nLee, A|1\nBo|2\n", markUTF8 + "\"sep=;\"\r\nname;amount\nLee, A;1\nBo;2\n",
		"\n \n;\nname;amount\n\nLee, A;1\n;;\nBo;2\n\n\n",
	} {
		whole := wholeOf("x.csv", task.CSV, data)
		wantRecords(t, whole, data, "Lee, A|1", "Bo|2")
		checkEveryCutting(t, whole, data)
		if amount, err := firstRow(t, data).Field("amount"); string(amount) != "1" {
			t.Errorf("%q: amount is %q, %v", data, amount, err)
		}
	}
}

func TestRows(t *testing.T) {
	for data, want := range map[string][]string{
		"k,v\n\"x\ny\nz\",1\nw,2\n":         {"x\ny\nz|1", "w|2"},
		"k,v\n5\" nail,\"a\"\"\r\nb\"\n1,2": {"5\" nail|a\"\r\nb", "1|2"},
		"\"k\nk\",v\n1,2\n":                 {"1|2"},
		"name\nAl\nBo; Cy\n\"D, E\"\n":      {"Al", "Bo; Cy", "D, E"},
		",total\n0,5\n1,6\n":                {"0|5", "1|6"},
		"a,b,,\nx,y,,\n":                    {"x|y||"},
		"a;b (x,y,z)\n1;2\n":                {"1|2"},
		"a,b\n":                             nil,
		"\n\n":                              nil,
		"a,b\n1,\"x\n2,\"y\n3,4\n":          {"misfit: " + errStray.Error(), "3|4"},
		"a,b\n1,2,3\n4,5\n6\n": {
			`misfit: the row has 3 columns ("1", "2", "3"), but the header has 2 columns ("a", "b")`, "4|5",
			`misfit: the row has 1 column ("6"), but the header has 2 columns ("a", "b")`,
		},
	} {
		whole := wholeOf("x.csv", task.CSV, data)
		wantRecords(t, whole, data, want...)
		checkEveryCutting(t, whole, data)
	}
}

func TestEmptyRowsAreCounted(t *testing.T) {
	const data = "\na,b\n,\n1,2\n \n\"\",\"\"\n"
	if rows, empty, err := readSplits(data, 64, wholeOf("x", task.CSV, data)); len(rows) != 2 || empty != 3 {
		t.Errorf("got %q, %d empty, %v", rows, empty, err)
	}
}

func TestTitleRows(t *testing.T) {
	for _, separator := range []string{",", ";", "\t"} {
		for _, title := range []string{
			"Sales\n", "Sales||\n", "|Sales|\n", "Sales|2024|\n", "Sales, March\n",
			"Sales\nMade in May\n\n", "Sales||\nMade in May||\n||\n", "\"Sales\n\"\"A\"\"\"\n",
		} {
			data := strings.ReplaceAll("\n"+title+"name|amount|city\nAl|1|Rome\nBo|2|Oslo\n", "|", separator)
			whole := wholeOf("x.csv", task.CSV, data)
			_, _, err := readSplits(data, 64, whole)
			skip := 1 + strings.Count(title, "\n")
			wantInputError(t, err, "x.csv, line 2", "Sales", "csv_skip_lines: "+string(rune('0'+skip)), "csv_separator")
			checkEveryCutting(t, whole, data)

			whole.SkipLines = skip
			wantRecords(t, whole, data, "Al|1|Rome", "Bo|2|Oslo")
			checkEveryCutting(t, whole, data)
		}
	}
}

func TestSeparatorOfTheJobWins(t *testing.T) {
	const data = "note\na;b\nc;d\n"
	whole := wholeOf("x", task.CSV, data)
	whole.Separator = ","
	wantRecords(t, whole, data, "a;b", "c;d")
}

func TestBadTables(t *testing.T) {
	const unclosed = "a,b\n1,2\n3,\"x\n4,5\n"
	for data, want := range map[string]string{
		unclosed:            "x.csv, line 3: a quote in this row is never closed",
		"\"a,b\n1,2\n":      "x.csv, line 1: a quote in this row is never closed",
		"a\x00,\x00b\x00\n": "UTF-16",
	} {
		whole := wholeOf("x.csv", task.CSV, data)
		_, _, err := readSplits(data, 64, whole)
		wantInputError(t, err, want)
		_, err = Cut(strings.NewReader(data), whole.Length, whole, 2, true)
		wantInputError(t, err, want)
	}
	whole := wholeOf("x.csv", task.CSV, unclosed)
	if _, err := Cut(strings.NewReader(unclosed+"\"\n"), whole.Length, whole, 2, true); err != nil {
		t.Errorf("a growing file gave %v", err)
	}
	whole.SkipLines = 9
	_, _, err := readSplits(unclosed, 64, whole)
	wantInputError(t, err, "csv_skip_lines: 9")
}

func TestField(t *testing.T) {
	r := firstRow(t, "id,ID, Näme ,x,x\n\"1\"\"\",\"\"\"2\",3,4,5\n")
	first, _ := r.Field("id")
	second, _ := r.Field("ID")
	third, _ := r.Field("NÄME ")
	if got := string(first) + string(second) + string(third); got != `1""23` {
		t.Errorf("got %s", got)
	}
	for name, want := range map[string]string{"Id": "more than one", "x": "more than one", "age": `no column is named "age"`} {
		_, err := r.Field(name)
		wantInputError(t, err, want, `"id", "ID", "Näme"`)
	}
	if _, err := firstRow(t, "a,b\n1\n").Field("b"); err == nil {
		t.Error("a misfit has fields")
	}
	if _, err := NewReader().Field("a"); err == nil || !strings.Contains(err.Error(), "input_format: csv") {
		t.Errorf("another format gave %v", err)
	}
}

func TestAppendJSON(t *testing.T) {
	got, err := firstRow(t, ", a ,a,a_3,\n0,\"x\"\"\n\\\x01\",é,,\n").AppendJSON([]byte("> "))
	if want := `> {"column_1":"0","a":"x\"\n\\\u0001","a_3_3":"é","a_3":""}`; string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	_, err = firstRow(t, "a,b\ncaf\xe9,1\n").AppendJSON(nil)
	wantInputError(t, err, "line 2", "UTF-8")
}

func TestReadsWhatTheStandardLibraryWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 300 {
		var data strings.Builder
		w := csv.NewWriter(&data)
		w.Comma = rune(separators[round%len(separators)])
		rows := [][]string{{"a", "b", "c"}}
		var want []string
		for range random.IntN(30) {
			cells := []string{"", "", "x"}
			for i := range cells {
				cells[i] += randomText(random, 5, "text", "\"", ",", ";", "\t", "\n", "\r\n", "é", " ")
			}
			rows, want = append(rows, cells), append(want, strings.Join(cells, "|"))
		}
		if err := w.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		whole := wholeOf("x", task.CSV, data.String())
		wantRecords(t, whole, data.String(), want...)
		checkCutting(t, whole, data.String(), 1+random.Int64N(60), 1+random.IntN(20))
	}
}
