package display

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mrctl/mrctl/internal/history"
)

// Bytes writes a size such as 1.5 GiB.
func Bytes(n int64) string { return humanize.IBytes(uint64(max(0, n))) }

// Count writes a number such as 1,234.
func Count[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Plural writes 1 task or 2 tasks.
func Plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Duration writes a time to two or three digits, such as 120ms, 4.2s or 3m5s.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", max(0, d.Milliseconds()))
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	case d < time.Hour:
		return d.Round(time.Second).String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}

// Outcome says how an attempt of a run ended, or why it has not.
func Outcome(run *history.Run, a history.Attempt) string {
	switch {
	case a.Outcome != "":
		return Line(string(a.Outcome), maxName)
	case run.Status == history.Running:
		return "running"
	}
	return "unfinished"
}

// Memory writes an attempt's peak memory against its limit.
func Memory(a history.Attempt) string {
	if a.MemoryLimit > 0 {
		return Bytes(a.PeakMemory) + " of " + Bytes(a.MemoryLimit)
	}
	return Bytes(a.PeakMemory)
}

// Worker names an attempt's worker. A container's ID is shortened as Docker does it.
func Worker(a history.Attempt) string {
	if len(a.Worker) == 64 && strings.Trim(a.Worker, "0123456789abcdef") == "" {
		return a.Worker[:12]
	}
	return Line(a.Worker, maxName)
}

// FirstLine is the start of a message, fit for a table's cell.
func FirstLine(message string, limit int) string {
	first, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return Line(first, limit)
}

// table lines up rows of cells. The cells hold no tabs.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer) table { return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}
