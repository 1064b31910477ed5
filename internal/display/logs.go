package display

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/mrctl/mrctl/internal/history"
)

// maxHeld is how much of an unfinished line is held back, so that attempts do not cut into each other's lines.
const maxHeld = 4096

// source is an attempt that has output.
type source struct {
	task    string
	attempt int
}

// Logs writes the output of a run's attempts, each under a heading. An empty
// runID is the latest run, an empty taskName all tasks, and attempt 0 all
// attempts. One attempt of one task gets no heading. With follow, it goes on
// until the run ends.
func Logs(ctx context.Context, w io.Writer, localDir, runID, taskName string, attempt int, follow bool) error {
	run, err := history.Load(localDir, runID)
	for err == nil && follow && isAwaited(run, taskName) {
		select {
		case <-time.After(taskPause):
			run, err = history.Load(localDir, run.ID)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return err
	}
	follow = follow && run.Status == history.Running
	p := &logPrinter{out: w, run: run, follow: follow, want: source{attempt: attempt}, logs: map[source]*attemptLog{}}
	if err := p.choose(taskName); err != nil {
		return err
	}
	if !follow {
		return errors.Join(history.ReadLogs(localDir, run.ID, p.add), p.finish())
	}
	err = history.Follow(ctx, localDir, run.ID, p.add)
	if ended, err := history.Load(localDir, run.ID); err == nil {
		p.run = ended
	}
	return errors.Join(err, p.finish())
}

// taskPause separates looks for a task that a run has not planned yet, such as a reducer during the maps.
const taskPause = time.Second

func isAwaited(run *history.Run, taskName string) bool {
	if taskName == "" || run.Status != history.Running {
		return false
	}
	_, err := run.Find(taskName)
	return errors.Is(err, history.ErrNoTask)
}

type logPrinter struct {
	out    io.Writer
	run    *history.Run
	follow bool
	// want selects attempts; an empty field matches all.
	want source
	// chosen is the task that was asked for, if any.
	chosen *history.Task
	logs   map[source]*attemptLog
	order  []*attemptLog
	// current was printed last, and midLine says if its line is unfinished.
	current *attemptLog
	midLine bool
}

// attemptLog holds cleaned output that has not been printed.
type attemptLog struct {
	source
	held    bytes.Buffer
	cleaner *CleanWriter
}

func (p *logPrinter) choose(taskName string) (err error) {
	if p.want.attempt < 0 {
		return fmt.Errorf("there is no attempt %d; attempts count from 1", p.want.attempt)
	}
	if taskName == "" {
		return nil
	}
	if p.chosen, err = p.run.Find(taskName); err != nil {
		return err
	}
	p.want.task = p.chosen.Name()
	if p.want.attempt != 0 && !p.follow && p.chosen.Attempt(p.want.attempt) == nil {
		return fmt.Errorf("%s has no attempt %d in run %s; it has %s", p.want.task, p.want.attempt, p.run.ID, Plural(len(p.chosen.Attempts), "attempt"))
	}
	return nil
}

func (p *logPrinter) add(e history.LogEntry) error {
	if p.want.task != "" && p.want.task != e.Task || p.want.attempt != 0 && p.want.attempt != e.Attempt {
		return nil
	}
	from := source{e.Task, e.Attempt}
	log := p.logs[from]
	if log == nil {
		log = &attemptLog{source: from}
		log.cleaner = NewCleanWriter(&log.held)
		p.logs[from], p.order = log, append(p.order, log)
	}
	if _, err := log.cleaner.Write([]byte(e.Text)); err != nil || !p.follow {
		return err
	}
	ready := bytes.LastIndexByte(log.held.Bytes(), '\n') + 1
	if log.held.Len()-ready > maxHeld {
		ready = log.held.Len()
	}
	return p.print(log, log.held.Next(ready))
}

func (p *logPrinter) print(log *attemptLog, text []byte) error {
	if len(text) == 0 {
		return nil
	}
	if log != p.current && (p.want.task == "" || p.want.attempt == 0) {
		p.endLine()
		if p.current != nil {
			fmt.Fprintln(p.out)
		}
		fmt.Fprintf(p.out, "==> %s, attempt %d <==\n", Line(log.task, maxName), log.attempt)
	}
	p.current, p.midLine = log, text[len(text)-1] != '\n'
	_, err := p.out.Write(text)
	return err
}

func (p *logPrinter) endLine() {
	if p.midLine {
		fmt.Fprintln(p.out)
		p.midLine = false
	}
}

func (p *logPrinter) finish() error {
	for _, log := range p.order {
		if err := errors.Join(log.cleaner.Close(), p.print(log, log.held.Bytes())); err != nil {
			return err
		}
	}
	p.endLine()
	switch {
	case p.run.LogsCut:
		fmt.Fprintln(p.out, "["+LogsCutNotice+"]")
	case p.current != nil:
	case p.chosen != nil && p.chosen.Reused:
		fmt.Fprintf(p.out, "%s was reused, so it has no output in run %s.\n", Line(p.want.task, maxName), p.run.ID)
	case p.chosen != nil:
		fmt.Fprintf(p.out, "%s has no output in run %s.\n", Line(p.want.task, maxName), p.run.ID)
	default:
		fmt.Fprintf(p.out, "No attempt has any output in run %s.\n", p.run.ID)
	}
	return nil
}

// LogsCutNotice explains history.Run.LogsCut.
const LogsCutNotice = "This run wrote more output than mrctl keeps. Of later attempts, only the ends of failed ones were kept."
