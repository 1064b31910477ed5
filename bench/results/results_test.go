package results

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func took(seconds ...float64) Figure { return Figure{Label: "a | b", Seconds: seconds, Bytes: 1 << 30} }

func TestVerdicts(t *testing.T) {
	tenfold := Figure{Seconds: []float64{30}, Bytes: 10 << 30}
	for want, row := range map[string]Row{
		`| 2.00 s | a \| b: 4.00 s | 2.00× the speed | ≥ 2× | met |`: {Mrctl: took(9, 1, 2), Against: []Figure{took(3, 5)}, Target: Target{Speed: 2}},
		"| 1.50× the speed | ≥ 2× | **missed** |":                    {Mrctl: took(2), Against: []Figure{took(3)}, Target: Target{Speed: 2}},
		"| 0.80× the time | ≤ 1× | met |":                            {Mrctl: took(4), Against: []Figure{took(3), took(2)}, Target: Target{Time: 1}},
		"2.00 s/GiB | 1.50× the time | ≤ 1.2× | **missed** |":        {Mrctl: tenfold, Against: []Figure{took(2)}, Target: Target{Time: 1.2}, PerByte: true},
		"the time; 1 | ≤ 1×; none | **missed** |":                    {Mrctl: took(1), Against: []Figure{took(2)}, Target: Target{Time: 1}, Condition: Condition{Wanted: "none", Found: "1"}},
		"| 1.00 s |  |  |  |  |":                                     {Mrctl: took(1)},
	} {
		if table := Table([]Row{row}); !strings.Contains(table, want) {
			t.Errorf("want %s in\n%s", want, table)
		}
	}
}

func TestWriteMerges(t *testing.T) {
	dir := t.TempDir()
	page := "Prose.\n"
	for _, name := range []string{"machine", "chart", ChartGroup} {
		page += "<!-- begin " + name + " -->\n<!-- end " + name + " -->\n"
	}
	if err := os.WriteFile(filepath.Join(dir, "benchmarks.md"), []byte(page+"More prose.\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	row := func(name string, seconds float64) Row {
		return Row{Group: ChartGroup, Name: name, Title: name + " & co", Mrctl: took(seconds), Machine: "<a machine>"}
	}
	order := []string{ChartGroup + "/a", ChartGroup + "/b"}
	for _, rows := range [][]Row{{row("b", 1), row("a", 2), row("gone", 3)}, {row("b", 4)}} {
		if err := Write(dir, rows, order); err != nil {
			t.Fatal(err)
		}
	}
	written, _ := os.ReadFile(filepath.Join(dir, "benchmarks.md"))
	for _, want := range []string{"Prose.\n", "More prose.\n", "- <a machine>\n", "benchmarks.svg", Table([]Row{row("a", 2), row("b", 4)}) + "\n<!-- end"} {
		if strings.Count(string(written), want) != 1 {
			t.Errorf("want %q once in\n%s", want, written)
		}
	}
	svg, _ := os.ReadFile(filepath.Join(dir, "benchmarks.svg"))
	var chart struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal(svg, &chart); err != nil || chart.Text[len(chart.Text)-1] != "<a machine>" {
		t.Errorf("the chart is %s: %v", svg, err)
	}
	if err := Write(dir, nil, []string{"unmarked/a"}); err == nil {
		t.Error("a page without a group's markers was accepted")
	}
}
