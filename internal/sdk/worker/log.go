package worker

import (
	"fmt"
	"sync"

	"github.com/mrctl/mrctl/internal/sdk/redact"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/wire"
)

// log holds what the function printed since the last heartbeat, redacted.
// Past wire.WholeLog it no longer holds the function up: of a flood it keeps the start and the end.
type log struct {
	sending  sync.Mutex
	redactor *redact.Redactor
	// send makes room, with a heartbeat ahead of its time.
	send func()

	mutex      sync.Mutex
	held       string
	start, end []byte
	dropped    int
	total      int
}

const logStart, logEnd = 128 << 10, 16 << 10

func (l *log) Write(p []byte) (int, error) {
	l.mutex.Lock()
	var safe string
	safe, l.held = l.redactor.Stream(l.held + string(p))
	l.add(safe)
	l.total += len(safe)
	crowded := len(l.start) > logStart/2 && l.total <= wire.WholeLog
	l.mutex.Unlock()
	if crowded {
		l.send()
	}
	return len(p), nil
}

func (l *log) add(text string) {
	n := min(len(text), logStart-len(l.start))
	l.start, l.end = append(l.start, text[:n]...), append(l.end, text[n:]...)
	if extra := len(l.end) - logEnd; extra > logEnd {
		l.dropped += extra
		l.end = append(l.end[:0], l.end[extra:]...)
	}
}

// finish lets out what was held back in case more followed.
func (l *log) finish() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.add(l.redactor.Excerpt(l.held))
	l.held = ""
}

func (l *log) take() task.Text {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.dropped > 0 {
		l.start = fmt.Appendf(l.start, "\n[mrctl: %d bytes left out]\n", l.dropped)
	}
	text := task.Text(l.start) + task.Text(l.end)
	l.start, l.end, l.dropped = l.start[:0], l.end[:0], 0
	return text
}

func (l *log) excerpt(text task.Text) task.Text { return task.Text(l.redactor.Excerpt(string(text))) }
