// Package results judges the benchmark's figures against their targets, and
// writes them as tables and a chart. It imports nothing from this module.
package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Figure is what was measured of one program.
type Figure struct {
	Label string `json:"label"`
	// Seconds has the wall time of each run.
	Seconds []float64 `json:"seconds"`
	// Bytes is the size of its input.
	Bytes int64 `json:"bytes,omitempty"`
}

// Median is the middle of the figure's times.
func (f Figure) Median() float64 {
	sorted := slices.Sorted(slices.Values(f.Seconds))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Target bounds a row's ratio. At most one of its fields is set.
type Target struct {
	// Speed is the least multiple of the reference's speed, and Time the greatest multiple of its time.
	Speed float64 `json:"speed,omitempty"`
	Time  float64 `json:"time,omitempty"`
}

// Condition is a part of a row's target that is not a ratio of times.
type Condition struct {
	Wanted string `json:"wanted"`
	Found  string `json:"found"`
	Met    bool   `json:"met"`
}

// Row is one line of a table.
type Row struct {
	Group string `json:"group"`
	Name  string `json:"name"`
	Title string `json:"title"`
	Mrctl Figure `json:"mrctl"`
	// Against adds up to the reference. Beside is only shown.
	Against []Figure `json:"against,omitempty"`
	Beside  []Figure `json:"beside,omitempty"`
	// PerByte compares seconds per GiB, not seconds.
	PerByte   bool      `json:"per_byte,omitempty"`
	Target    Target    `json:"target,omitzero"`
	Condition Condition `json:"condition,omitzero"`
	// Machine says where and when the row was measured.
	Machine string `json:"machine"`
}

// ID is the name by which the row is selected.
func (r Row) ID() string { return r.Group + "/" + r.Name }

func (r Row) cost(f Figure) float64 {
	if r.PerByte {
		return f.Median() / float64(f.Bytes) * (1 << 30)
	}
	return f.Median()
}

// ratio is in the target's terms: of speeds or of times.
func (r Row) ratio() float64 {
	var reference float64
	for _, f := range r.Against {
		reference += r.cost(f)
	}
	if r.Target.Speed > 0 {
		return reference / r.cost(r.Mrctl)
	}
	return r.cost(r.Mrctl) / reference
}

// verdict gives the cells for the ratio, the target, and whether it was met.
func (r Row) verdict() (ratio, target, result string) {
	var found, wanted []string
	met := true
	if limit := cmp.Or(r.Target.Speed, r.Target.Time); limit > 0 {
		bound, unit := "≤", "time"
		if met = r.ratio() <= limit; r.Target.Speed > 0 {
			bound, unit, met = "≥", "speed", r.ratio() >= limit
		}
		found = append(found, fmt.Sprintf("%.2f× the %s", r.ratio(), unit))
		wanted = append(wanted, fmt.Sprintf("%s %g×", bound, limit))
	}
	if c := r.Condition; c.Wanted != "" {
		found, wanted, met = append(found, c.Found), append(wanted, c.Wanted), met && c.Met
	}
	if result = "met"; !met {
		result = "**missed**"
	} else if len(wanted) == 0 {
		result = ""
	}
	return strings.Join(found, "; "), strings.Join(wanted, "; "), result
}

func (r Row) amount(f Figure) string {
	if r.PerByte {
		return fmt.Sprintf("%s s/GiB", number(r.cost(f)))
	}
	return number(f.Median()) + " s"
}

func (r Row) list(figures []Figure, separator string) string {
	var cells []string
	for _, f := range figures {
		cells = append(cells, f.Label+": "+r.amount(f))
	}
	return strings.Join(cells, separator)
}

// number has about three digits.
func number(x float64) string {
	switch {
	case x >= 100:
		return fmt.Sprintf("%.0f", x)
	case x >= 10:
		return fmt.Sprintf("%.1f", x)
	}
	return fmt.Sprintf("%.2f", x)
}

// Table writes rows as Markdown.
func Table(rows []Row) string {
	if len(rows) == 0 {
		return ""
	}
	lines := [][]string{
		{"Row", "mrctl", "Against", "Measured", "Target", "Result", "Beside it"},
		{"---", "--:", "---", "---", "---", "---", "---"},
	}
	columns := len(lines[0]) - 1
	for _, r := range rows {
		ratio, target, result := r.verdict()
		lines = append(lines, []string{r.Title, r.amount(r.Mrctl), r.list(r.Against, " + "), ratio, target, result, r.list(r.Beside, "; ")})
		if len(r.Beside) > 0 {
			columns = len(lines[0])
		}
	}
	var table strings.Builder
	for _, cells := range lines {
		for _, cell := range cells[:columns] {
			table.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		table.WriteString("|\n")
	}
	return table.String()
}
