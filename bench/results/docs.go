package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ChartGroup is the group that the chart shows.
const ChartGroup = "peers"

// Write merges rows into benchmarks.json in dir, and from that renews
// benchmarks.svg and the marked sections of benchmarks.md. Order has the ID of
// every row there is; a stored row that it lacks is dropped.
func Write(dir string, rows []Row, order []string) error {
	path := func(extension string) string { return filepath.Join(dir, "benchmarks."+extension) }
	rows, err := merge(path("json"), rows, order)
	if err != nil {
		return err
	}
	stored, err := json.MarshalIndent(rows, "", "  ")
	if err != nil {
		return err
	}
	groups := map[string][]Row{}
	for _, r := range rows {
		groups[r.Group] = append(groups[r.Group], r)
	}
	sections := map[string]string{"machine": "", "chart": ""}
	for _, id := range order {
		group, _, _ := strings.Cut(id, "/")
		sections[group] = Table(groups[group])
	}
	for _, machine := range machines(rows) {
		sections["machine"] += "- " + machine + "\n"
	}
	if len(groups[ChartGroup]) > 0 {
		sections["chart"] = "![Seconds that mrctl and its peers take on each workload](benchmarks.svg)\n"
	}
	page, err := fill(path("md"), sections)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(path("json"), append(stored, '\n'), 0o666),
		os.WriteFile(path("md"), []byte(page), 0o666),
		os.WriteFile(path("svg"), []byte(chart(groups[ChartGroup])), 0o666))
}

func merge(path string, fresh []Row, order []string) ([]Row, error) {
	var old []Row
	stored, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(stored, &old)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	known := slices.Concat(fresh, old)
	merged := []Row{}
	for _, id := range order {
		if i := slices.IndexFunc(known, func(r Row) bool { return r.ID() == id }); i >= 0 {
			merged = append(merged, known[i])
		}
	}
	return merged, nil
}

// fill returns the page at path with each section's text between its two markers.
func fill(path string, sections map[string]string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	page := string(content)
	for name, text := range sections {
		begin, end := "<!-- begin "+name+" -->\n", "<!-- end "+name+" -->"
		before, rest, _ := strings.Cut(page, begin)
		_, after, found := strings.Cut(rest, end)
		if !found {
			return "", fmt.Errorf("%s needs the lines %s and %s", path, strings.TrimSpace(begin), end)
		}
		if text != "" {
			text = "\n" + text + "\n"
		}
		page = before + begin + text + end + after
	}
	return page, nil
}

func machines(rows []Row) []string {
	var all []string
	for _, r := range rows {
		all = append(all, r.Machine)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// chart draws a bar for each program, all on one scale.
func chart(rows []Row) string {
	const width, margin, barsAt, longest, line = 860, 16, 190, 600, 20
	figures := func(r Row) []Figure { return slices.Concat([]Figure{r.Mrctl}, r.Against, r.Beside) }
	var slowest float64
	for _, r := range rows {
		for _, f := range figures(r) {
			slowest = max(slowest, f.Median())
		}
	}
	var body strings.Builder
	y := margin + line/2
	text := func(x float64, attributes, words string) {
		fmt.Fprintf(&body, "<text x=\"%.0f\" y=\"%d\" %s>%s</text>\n", x, y, attributes, html.EscapeString(words))
	}
	text(margin, `font-size="15"`, "Seconds for the whole process; shorter is better")
	for _, r := range rows {
		y += line * 3 / 2
		text(margin, `font-weight="bold"`, r.Title)
		for i, f := range figures(r) {
			y += line
			colour, length := "#a8b1bb", f.Median()/slowest*longest
			if i == 0 {
				colour = "#0969da"
			}
			text(barsAt-8, `text-anchor="end"`, f.Label)
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"14\" fill=\"%s\"/>\n", barsAt, y-12, length, colour)
			text(barsAt+length+6, `font-size="12"`, number(f.Median()))
		}
	}
	y += line / 2
	for _, machine := range machines(rows) {
		y += line
		text(margin, `font-size="11" fill="#59636e"`, machine)
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, width, y+margin, body.String())
}
