// Package streaming is the built-in function that runs commands by the Hadoop
// Streaming protocol, on the same engine as Go functions. It imports only
// internal/sdk from this module.
package streaming

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/mrctl/mrctl/internal/sdk/engine"
	"github.com/mrctl/mrctl/internal/sdk/shuffle"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Run runs one attempt.
func Run(a *engine.Attempt) error {
	// As under Hadoop, a script among the side files is found by its name alone.
	if path := os.Getenv("PATH"); path != "" && a.Spec.SideDir != "" {
		if err := os.Setenv("PATH", path+":"+a.Path(task.WorkDir)); err != nil {
			return err
		}
	}
	commands := &a.Spec.Commands
	switch {
	case a.Spec.Kind == task.Reduce:
		return a.Merge(engine.Shape{}, func(keys *engine.Keys) error { return reduce(a, keys) })
	case a.Spec.Reducers == 0:
		return runMapper(a, outputLines(a))
	}
	shape := engine.Shape{Combining: commands.Combiner != nil}
	if n := commands.PartitionFields; n > 0 && n < commands.KeyFields && a.Spec.Range {
		shape.Group = func(key []byte) []byte { return throughTab(key, n) }
	} else if n > 0 {
		shape.Group = func(key []byte) []byte {
			group, _ := cutFields(key, n)
			return group
		}
	}
	return a.Shuffle(shape, func(out *shuffle.Buffer) error {
		if commands.Combiner == nil {
			return runMapper(a, shuffleLines(a, out))
		}
		in := combinerBuffer(a, out)
		err := runMapper(a, shuffleLines(a, in))
		if err == nil {
			in.Flush()
		}
		return err
	})
}

// cutFields cuts line at its nth tab. With fewer tabs, all of it is the key.
func cutFields(line []byte, n int) (key, value []byte) {
	end := -1
	for range max(n, 1) {
		tab := bytes.IndexByte(line[end+1:], '\t')
		if tab < 0 {
			return line, nil
		}
		end += tab + 1
	}
	return line[:end], line[end+1:]
}

// throughTab returns the first n fields of key and the tab after them. With the
// tab, groups sort as their keys do, even if a field holds a lower byte.
func throughTab(key []byte, n int) []byte {
	group, _ := cutFields(key, n)
	if len(group) < len(key) {
		return key[:len(group)+1]
	}
	// The partitioner loads a whole word.
	const spare = 16
	return append(append(make([]byte, 0, len(key)+spare), key...), '\t')
}

func shuffleLines(a *engine.Attempt, out *shuffle.Buffer) func(line []byte) {
	n := a.Spec.Commands.KeyFields
	return func(line []byte) { out.Add(cutFields(line, n)) }
}

func outputLines(a *engine.Attempt) func(line []byte) {
	out := a.Output()
	return func(line []byte) {
		out.WriteLine(line)
		a.Abort(out.Err())
	}
}

func combinerBuffer(a *engine.Attempt, out *shuffle.Buffer) *shuffle.Buffer {
	combiner := newCommand(a, "combiner", a.Spec.Commands.Combiner, shuffleLines(a, out))
	return a.CombinerBuffer(func(in *shuffle.Buffer) error {
		return combiner.run(nil, func() error {
			for key, value := range in.Sorted() {
				if err := combiner.writePair(key, value); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func reduce(a *engine.Attempt, keys *engine.Keys) error {
	each := func(write func(key, value []byte) error) error {
		return keys.Each(func(key []byte) error {
			for value, ok := keys.Next(); ok; value, ok = keys.Next() {
				if err := write(key, value); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if a.Spec.Commands.Reducer == nil {
		out := a.Output()
		return each(func(key, value []byte) error {
			out.Write(key, value)
			return out.Err()
		})
	}
	reducer := newCommand(a, "reducer", a.Spec.Commands.Reducer, outputLines(a))
	return reducer.run(nil, func() error { return each(reducer.writePair) })
}

// runMapper starts the mapper once for each split, as scripts read the file's name from a variable.
func runMapper(a *engine.Attempt, handle func(line []byte)) error {
	argv := a.Spec.Commands.Mapper
	if argv == nil {
		return a.EachSplit(func(in *engine.Input) error {
			return feedLines(a, in, func(line []byte) error { handle(line); return nil })
		})
	}
	mapper, tool := newCommand(a, "mapper", argv, handle), newTool(a, handle)
	defer tool.close()
	err := a.EachSplit(func(in *engine.Input) error {
		if isWhole(a.Split.Format) {
			return in.Each(func(record []byte) error { return tool.handleFile(in.Position(), record) })
		}
		return mapper.run(nil, func() error {
			err := feedLines(a, in, mapper.writeLine)
			if errors.Is(err, errStopped) && mapper.err == nil {
				// The rest is still read: a cut-off file must fail, and the fingerprint must be whole.
				return in.Each(func([]byte) error { a.Gauge.Position = 0; return nil })
			}
			return err
		})
	})
	return cmp.Or(err, tool.outOfMemory())
}

func isWhole(format task.InputFormat) bool { return format == task.Files || format == task.Paths }

// feedLines passes on a split's records as lines. A CSV row becomes a JSON object.
func feedLines(a *engine.Attempt, in *engine.Input, write func(line []byte) error) error {
	format := a.Split.Format
	var object []byte
	return in.Each(func(record []byte) (err error) {
		// A command reads ahead, so the record that was fed last is not the one it fails on.
		a.Gauge.Position = 0
		switch format {
		case task.Lines:
		case task.CSV:
			if object, err = a.Reader.AppendJSON(object[:0]); err != nil {
				return err
			}
			record = object
		default:
			if bytes.ContainsAny(record, "\r\n") {
				return engine.Permanent(fmt.Errorf("a record of %s holds a line break, so a command cannot read it as a line: %.60q", a.Split.Source, record))
			}
		}
		return write(record)
	})
}

// blame makes the current record the suspect of err.
func blame(a *engine.Attempt, err error) *task.Failure {
	failure := engine.Classify(err)
	if failure.Blames() {
		failure.Suspects = a.Gauge.Read().Suspects(task.Reason(failure.Message))
	}
	return failure
}

// hadoopVariables returns the variables that scripts written for Hadoop read, and the job's params as it passes settings.
func hadoopVariables(a *engine.Attempt) []string {
	spec, letter := a.Spec, "m"
	if spec.Kind == task.Reduce {
		letter = "r"
	}
	var env []string
	for name, value := range spec.Params {
		env = append(env, strings.Map(underscore, name)+"="+value)
	}
	env = append(env,
		fmt.Sprintf("mapreduce_task_partition=%d", spec.Index),
		fmt.Sprintf("mapreduce_task_ismap=%t", spec.Kind != task.Reduce),
		fmt.Sprintf("mapreduce_task_attempt_id=attempt_%s_%s_%06d_%d", spec.Run, letter, spec.Index, spec.Attempt-1),
		"mapreduce_job_id=job_"+spec.Run,
		fmt.Sprintf("mapreduce_job_reduces=%d", spec.Reducers),
	)
	if split := a.Split; split != nil {
		env = append(env, "mapreduce_map_input_file="+string(split.Source), "map_input_file="+string(split.Source), "MRCTL_INPUT_NAME="+split.Input)
	}
	return env
}

func underscore(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return r
	}
	return '_'
}
