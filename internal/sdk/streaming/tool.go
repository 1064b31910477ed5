package streaming

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mrctl/mrctl/internal/sdk/cgroup"
	"github.com/mrctl/mrctl/internal/sdk/engine"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/tree"
)

// tool is a mapper that is run once for each whole file. What a run prints,
// counts and writes is held until it has succeeded, so a bad file can be set
// aside on the spot, with no new container and no work done twice.
type tool struct {
	*command
	// files is the run's output folder, and spool holds its lines.
	files   string
	spool   *os.File
	spooled *bufio.Writer
	replay  lineSplitter
	counts  map[string]int64
	// oomKills is the container's count so far, and hungry the files that raised it.
	oomKills int
	hungry   []task.Suspect
}

func newTool(a *engine.Attempt, handle func(line []byte)) *tool {
	t := &tool{files: a.Path(task.ScratchDir, task.FilesDir), counts: map[string]int64{}}
	t.command = newCommand(a, "mapper", a.Spec.Commands.Mapper, handle)
	t.patience, t.patienceKey = a.Spec.StallTimeout, "stall_timeout"
	if half := a.Spec.Timeout / 2; half > 0 && (t.patience == 0 || half < t.patience) {
		t.patience, t.patienceKey = half, "half of timeout"
	}
	if a.Spec.SkipBudget > 0 {
		t.replay = t.stdout
		t.stdout.handle = func(line []byte) {
			// The writer keeps its first error for Flush.
			_, _ = t.spooled.Write(line)
			_ = t.spooled.WriteByte('\n')
		}
		t.stderr.count = func(name string, n int64) {
			if _, known := t.counts[name]; known || len(t.counts) < engine.MaxCounters {
				t.counts[name] += n
			} else {
				t.counts[engine.OverflowCounter] += n
			}
		}
	}
	return t
}

func (t *tool) close() {
	if t.spool != nil {
		t.spool.Close()
	}
}

// handleFile runs the command on one file. It tries twice before it sets the file aside.
func (t *tool) handleFile(position task.Position, record []byte) error {
	a := t.attempt
	for try := 1; ; try++ {
		if err := t.reset(); err != nil {
			return err
		}
		err := t.runOn(record)
		mayGoOn := len(a.Result.Skipped)+len(t.hungry) < a.Spec.SkipBudget
		if kills := t.countOOMKills(); kills > t.oomKills {
			// The attempt can no longer be committed. It goes on only to find all such files.
			t.oomKills = kills
			t.hungry = append(t.hungry, task.Suspect{Position: position, Reason: "the mapper ran out of memory"})
			if mayGoOn && a.Spec.AtMaxMemory {
				return nil
			}
			return t.outOfMemory()
		}
		if err == nil {
			return t.keep()
		}
		failure := blame(a, err)
		// A second hang might outlast the attempt, so the next attempt makes that try.
		shortOfTime := failure.Outcome == task.TimedOut && a.Spec.Timeout > 0
		if a.Fault() != nil || !failure.Blames() || !mayGoOn || shortOfTime {
			return failure
		}
		if try == 2 {
			a.Result.Skipped = append(a.Result.Skipped, failure.Suspects...)
			a.Result.Stats.RecordsIn--
			return nil
		}
	}
}

func (t *tool) countOOMKills() int {
	if !t.attempt.Spec.Contained {
		return 0
	}
	return cgroup.OOMKills()
}

// outOfMemory is the attempt's failure if any file made the command run out of memory.
func (t *tool) outOfMemory() error {
	if len(t.hungry) == 0 {
		return nil
	}
	return &task.Failure{Outcome: task.OutOfMemory, Message: t.hungry[0].Reason, Suspects: t.hungry}
}

// runOn gives the command a file's bytes, or its path as a line.
func (t *tool) runOn(record []byte) error {
	env, feed := []string{"MRCTL_OUTPUT_DIR=" + t.files}, func() error { return t.write(record) }
	if t.attempt.Split.Format == task.Paths {
		env, feed = append(env, "MRCTL_FILE="+string(record)), func() error { return t.writeLine(record) }
	}
	return t.run(env, feed)
}

// reset drops what the last run left.
func (t *tool) reset() (err error) {
	clear(t.counts)
	if err := cmp.Or(tree.RemoveAll(t.files), os.Mkdir(t.files, 0o777)); err != nil || t.attempt.Spec.SkipBudget == 0 {
		return err
	}
	if t.spool == nil {
		if t.spool, err = os.OpenFile(t.attempt.Path(task.ScratchDir, "spool"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return err
		}
		t.spooled = bufio.NewWriterSize(t.spool, pipeSize)
	}
	t.spooled.Reset(t.spool)
	return t.spool.Truncate(0)
}

// keep makes what a run left part of the attempt's result.
func (t *tool) keep() error {
	for name, n := range t.counts {
		t.attempt.Count(name, n)
	}
	if err := tree.Unlock(t.files); err != nil {
		return err
	}
	if err := t.moveFiles(t.files, t.attempt.Path(task.OutDir, task.FilesDir)); err != nil || t.spool == nil {
		return err
	}
	err := t.spooled.Flush()
	for offset := int64(0); err == nil; {
		var n int
		n, err = t.spool.ReadAt(t.replay.space(), offset)
		t.replay.took(n)
		offset += int64(n)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// moveFiles merges the folder from into the folder to.
func (t *tool) moveFiles(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		existing, err := os.Lstat(target)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = os.Rename(source, target)
		case err != nil:
		case existing.IsDir() && entry.IsDir():
			err = t.moveFiles(source, target)
		default:
			err = engine.Permanent(fmt.Errorf("the names of output files clash: the mapper wrote %s for %s, and for an earlier file too",
				source[len(t.files)+1:], t.attempt.Split.Source))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
