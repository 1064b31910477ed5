package history

import (
	"context"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

const (
	logsFile = "logs.jsonl"
	// Up to logBudget, all output is kept. The failure that ends a talkative
	// job comes last, so there is a reserve for the tails of failed attempts.
	logBudget  = 32 << 20
	logReserve = 8 << 20
	logTail    = 8 << 10

	followInterval = 100 * time.Millisecond
)

// LogEntry is a piece of an attempt's output. It may start or end within a line or a character.
type LogEntry struct {
	// Task is the task's name.
	Task    string    `json:"task"`
	Attempt int       `json:"attempt"`
	Text    task.Text `json:"text"`
}

type attemptID struct {
	taskID
	number int
}

// Log appends to an attempt's output. The caller has bounded it and masked its secrets.
func (r *Recorder) Log(stage string, kind task.Kind, index, attempt int, text []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended || r.lock == nil || len(text) == 0 {
		return
	}
	id := attemptID{taskID{stage, kind, index}, attempt}
	if !r.ledger.run.LogsCut {
		if r.logs.size+int64(len(text)) <= logBudget {
			r.writeLog(id, string(text))
			return
		}
		r.record(event{LogsCut: true})
	}
	tail := r.tails[id] + string(text[max(0, len(text)-logTail):])
	r.tails[id] = tail[max(0, len(tail)-logTail):]
	r.settleTail(id)
}

// settleTail keeps or drops the tail of an attempt's output, if the attempt has ended.
func (r *Recorder) settleTail(id attemptID) {
	tail, held := r.tails[id]
	if !held || r.ended {
		return
	}
	attempt := r.ledger.task(id.taskID).Attempt(id.number)
	if attempt == nil || attempt.Outcome == "" {
		return
	}
	delete(r.tails, id)
	if attempt.Failed() && r.logs.size < logBudget+logReserve {
		r.writeLog(id, "\n[the run's logs were full, so only the end of this one was kept]\n"+tail)
	}
}

func (r *Recorder) writeLog(id attemptID, text string) {
	r.note(writeLine(&r.logs, LogEntry{task.Name(id.Stage, id.Kind, id.Index), id.number, task.Text(text)}))
}

// ReadLogs visits the output of all of a run's attempts so far, in the order in which it came.
func ReadLogs(localDir, id string, visit func(LogEntry) error) error {
	_, err := readLines(runFile(localDir, id, logsFile), 0, visit)
	return err
}

// Follow is ReadLogs that waits for more, until the run ends.
func Follow(ctx context.Context, localDir, id string, visit func(LogEntry) error) error {
	var offset int64
	for {
		// Asking before reading means that the last pass sees everything.
		live, err := isLive(localDir, id)
		if err != nil {
			return err
		}
		if offset, err = readLines(runFile(localDir, id, logsFile), offset, visit); err != nil || !live {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followInterval):
		}
	}
}
