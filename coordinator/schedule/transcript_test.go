package schedule

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

var update = flag.Bool("update", false, "rewrite the transcripts")

// A transcript has an event on each line, and below it, indented, the actions that follow.
func TestTranscripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no transcripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			p := player{t: t}
			for line := range strings.Lines(string(want)) {
				if !strings.HasPrefix(line, " ") {
					p.out.WriteString(line)
					p.play(strings.Fields(line))
				}
			}
			if *update {
				err = os.WriteFile(path, []byte(p.out.String()), 0o666)
			} else if diff := cmp.Diff(string(want), p.out.String()); diff != "" {
				t.Error(diff)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

type player struct {
	t     *testing.T
	s     *Scheduler
	clock time.Duration
	// rates is each running attempt's progress in bytes a second. It is negative for one that is silent.
	rates map[AttemptID]int64
	out   strings.Builder
}

func (p *player) now() time.Time { return time.Unix(1, 0).Add(p.clock) }

// options are the NAME=VALUE words of a line.
type options map[string]string

func (o options) number(name string, otherwise int) int {
	if n, err := strconv.Atoi(o[name]); err == nil {
		return n
	}
	return otherwise
}

func (o options) duration(name string) time.Duration {
	d, _ := time.ParseDuration(o[name])
	return d
}

func (o options) list(name string) (numbers []int) {
	for field := range strings.SplitSeq(o[name], ",") {
		if n, err := strconv.Atoi(field); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func (o options) work(tasks int) []Work {
	work := make([]Work, tasks)
	for i := range work {
		work[i].Bytes = 100
	}
	for _, i := range o.list("done") {
		work[i].Done = true
	}
	return work
}

func (p *player) play(words []string) {
	if len(words) == 0 || words[0] == "#" {
		return
	}
	o := options{}
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		o[name] = value
	}
	switch words[0] {
	case "new":
		var actions []Action
		p.clock, p.rates = 0, map[AttemptID]int64{}
		p.s, actions = New(p.now(), Config{
			Reducers: o.number("reducers", 0), Slots: o.number("slots", 2), Capacity: int64(o.number("capacity", 100)),
			Memory: 1, MaxMemory: int64(o.number("max_memory", 1)), Timeout: o.duration("timeout"), StallTimeout: o.duration("stall"),
			MaxAttempts: o.number("attempts", 4), SkipBudget: o.number("skip", 0), Speculate: o["speculate"] == "on",
		}, o.work(o.number("maps", 1)))
		p.show(actions)
	case "partitioned":
		p.show(p.s.Partitioned(p.now(), o.work(len(p.s.reduces))))
	case "wait":
		p.wait(o.duration("for"), o["engine"] == "down")
	case "sleep":
		p.clock += o.duration("for")
		p.show(p.s.Tick(p.now()))
	default:
		p.attemptEvent(words[0], words[1], o)
	}
}

func (p *player) attemptEvent(name, event string, o options) {
	var id AttemptID
	for running := range p.rates {
		if running.String() == name {
			id = running
		}
	}
	if id.Number == 0 {
		p.t.Fatalf("%s does not run:\n%s", name, p.out.String())
	}
	if event == "reads" {
		p.rates[id] = int64(o.number("rate", 0))
		return
	}
	delete(p.rates, id)
	var failure *task.Failure
	if outcome := task.Outcome(event); outcome != task.Succeeded {
		failure = &task.Failure{Outcome: outcome, Damaged: o.list("damaged"), RetryAfter: o.duration("after"), Permanent: o["permanent"] == "yes"}
		for _, record := range o.list("on") {
			failure.Suspects = append(failure.Suspects, task.Suspect{Position: task.Position(record)})
		}
	}
	p.show(p.s.Ended(p.now(), id, failure, o.number("skipped", 0)))
}

func (p *player) wait(d time.Duration, engineDown bool) {
	const tick = 50 * time.Millisecond
	for end := p.clock + d; p.clock < end; {
		p.clock += tick
		for id, rate := range p.rates {
			if age := p.now().Sub(p.s.find(id).applied); rate >= 0 {
				p.s.Heard(p.now(), id, task.Progress{Position: 7, Bytes: int64(age.Seconds() * float64(rate))})
			}
		}
		if engineDown && p.s.Silent(p.now()) {
			p.s.Excuse(p.now())
		}
		p.show(p.s.Tick(p.now()))
	}
}

func (p *player) show(actions []Action) {
	for _, action := range actions {
		fmt.Fprintf(&p.out, "  %v %s\n", p.clock, describe(action))
		if start, ok := action.(Start); ok {
			p.rates[start.ID] = 0
			p.s.Applied(p.now(), start.ID)
		}
	}
}

func describe(action Action) string {
	switch a := action.(type) {
	case Start:
		text := "start " + a.ID.String()
		if a.Backup {
			text += " as a backup"
		}
		if a.Memory > 1 {
			text += fmt.Sprint(" with memory ", a.Memory)
		}
		for _, skip := range a.Skip {
			text += fmt.Sprint(" without ", skip.Position)
		}
		return text
	case Kill:
		return "kill " + a.ID.String()
	case Settle:
		if a.Failure == nil {
			return "commit " + a.ID.String()
		}
		return fmt.Sprintf("drop %v: %s", a.ID, a.Failure.Outcome)
	case Reset:
		return fmt.Sprint("reset map-", a.Map)
	case Finish:
		if a.Failure == nil {
			return "done"
		}
		return fmt.Sprintf("fail for %v%s", a.Cause, map[Limit]string{AttemptLimit: ": max_attempts", SkipLimit: ": skip_bad_records", FaultLimit: ": too many faults"}[a.Limit])
	}
	return "partition"
}
