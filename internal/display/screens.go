package display

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/cupwriter"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// The escape codes of colours.
const (
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
	faint  = "2"
)

// terminal redraws the live rows in place.
type terminal struct {
	out   *cupwriter.Writer
	size  func() (width, height int, err error)
	color bool
	// drawn is true while live rows are on the screen.
	drawn bool
}

func (t *terminal) show(f frame, now time.Time) {
	if len(f.settled)+len(f.live) == 0 {
		return
	}
	// A terminal that was given no size reports zeros.
	width, height, _ := t.size()
	width, height = cmp.Or(width, 80), cmp.Or(height, 24)
	if t.drawn {
		// An echoed ^C has moved the cursor along.
		t.out.WriteString("\r")
	}
	var lines, live []string
	for _, e := range f.settled {
		if e.row == nil {
			lines = append(lines, e.note)
		} else {
			lines = append(lines, t.lines(*e.row, width, now)...)
		}
	}
	for _, r := range f.live {
		live = append(live, t.lines(r, width, now)...)
	}
	// What has scrolled off the top could not be erased.
	live = live[:min(len(live), height-1)]
	for _, line := range append(lines, live...) {
		fmt.Fprintln(t.out, line)
	}
	t.drawn = len(live) > 0
	if t.out.Flush(len(live)) != nil {
		t.out.Reset()
	}
}

// lines lays a row out. The facts that do not fit beside the bar flow onto further lines.
func (t *terminal) lines(r row, width int, now time.Time) []string {
	// Some terminals wrap as soon as the last column is written.
	width = max(1, width-1)
	percent := fmt.Sprintf(" %3d%%", r.percent())
	// Padding the name to its stage's longest lines up that stage's bars.
	nameWidth := runewidth.StringWidth(r.name) + len("reduce") - len(cmp.Or(r.Kind, "reduce"))
	nameWidth = min(nameWidth, max(width/2, 6))
	line := runewidth.FillRight(runewidth.Truncate(r.name, nameWidth, "~"), nameWidth)
	used := nameWidth + len(percent)
	if barWidth := min(max(width/6, 12), 30, width-used-1); barWidth >= 6 {
		line, used = line+" "+t.bar(r, barWidth)+percent, used+1+barWidth
	} else {
		line = runewidth.Truncate(line+percent, width, "")
	}
	var lines []string
	for _, fact := range r.facts(now) {
		text := "  " + fact
		if used+len(text) > width {
			lines = append(lines, line)
			line, used, text = "", 0, text[:min(len(text), width)]
		}
		used += len(text)
		if strings.HasSuffix(fact, "retried") {
			text = t.paint(yellow)(text)
		}
		line += text
	}
	return append(lines, line)
}

func (t *terminal) bar(r row, width int) string {
	color := cyan
	if r.complete() {
		color = green
	} else if !r.ended.IsZero() {
		color = red
	}
	style := mpb.BarStyle().FillerMeta(t.paint(color)).TipMeta(t.paint(color)).PaddingMeta(t.paint(faint))
	var bar strings.Builder
	// A strings.Builder does not fail.
	_ = style.Build().Fill(&bar, decor.Statistics{AvailableWidth: width, Total: 100, Current: r.percent(), Completed: r.complete()})
	return bar.String()
}

func (t *terminal) paint(color string) func(string) string {
	return func(text string) string {
		if !t.color || text == "" {
			return text
		}
		return "\x1b[" + color + "m" + text + "\x1b[0m"
	}
}

// plainLog writes a line when a row ends, and for live rows after pauses that grow to a minute.
type plainLog struct {
	out   io.Writer
	last  time.Time
	pause time.Duration
}

func (p *plainLog) show(f frame, now time.Time) {
	for _, e := range f.settled {
		if e.row == nil {
			fmt.Fprintln(p.out, e.note)
		} else {
			p.row(*e.row, now)
		}
	}
	if len(f.live) == 0 || p.last.IsZero() {
		p.last, p.pause = now, 5*time.Second
	}
	if now.Sub(p.last) >= p.pause {
		p.last, p.pause = now, min(2*p.pause, time.Minute)
		for _, r := range f.live {
			p.row(r, now)
		}
	}
}

func (p *plainLog) row(r row, now time.Time) {
	facts := append([]string{fmt.Sprintf("%s: %d%%", r.name, r.percent())}, r.facts(now)...)
	fmt.Fprintln(p.out, strings.Join(facts, ", "))
}
