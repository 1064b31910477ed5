package coordinator

import (
	"bytes"
	"fmt"

	"github.com/mrctl/mrctl/internal/sdk/wire"
)

// attemptLog bounds what is kept of an attempt's output: its start, and its end.
type attemptLog struct {
	total int
	end   []byte
}

const logStart, logEnd = wire.WholeLog, 16 << 10

// add returns the part of text that belongs to the start.
func (l *attemptLog) add(text []byte) []byte {
	room := max(logStart-l.total, 0)
	l.total += len(text)
	l.end = append(l.end, text[max(len(text)-logEnd, 0):]...)
	l.end = l.end[max(len(l.end)-logEnd, 0):]
	return text[:min(room, len(text))]
}

// rest returns the end, as far as add has not.
func (l *attemptLog) rest() []byte {
	past := max(l.total-logStart, 0)
	if past <= len(l.end) {
		return l.end[len(l.end)-past:]
	}
	return fmt.Appendf(nil, "\n[mrctl: %d bytes left out]\n%s", past-len(l.end), l.end)
}

// lastLines returns the last few lines, each cut to a readable length. After a
// Go panic the cause comes first and long stacks follow, so it starts there.
func (l *attemptLog) lastLines() (lines []string) {
	const most, longest = 20, 300
	all := bytes.Split(bytes.TrimSpace(l.end), []byte("\n"))
	start := max(len(all)-most, 0)
	for i, line := range all[:start] {
		if bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: ")) {
			start = i
			break
		}
	}
	for _, line := range all[start:min(start+most, len(all))] {
		if len(line) > 0 {
			lines = append(lines, string(line[:min(len(line), longest)]))
		}
	}
	return lines
}
