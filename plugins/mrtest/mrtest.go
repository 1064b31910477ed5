// Package mrtest runs a function inside a Go test, through the same readers,
// shuffle and writers as a real job, with no container and no mrctl. It imports
// only mr and internal/sdk from this module.
package mrtest

import (
	"errors"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/plugins/mr"
)

// Result is what a job wrote.
type Result struct {
	// Pairs is the output, sorted by key. A map-only job's is in the order written.
	Pairs    []mr.KeyValue
	Counters map[string]int64
	// Files holds what the function wrote to its OutputDir, by name.
	Files map[string]string
}

// Map returns each key's last value.
func (r Result) Map() map[string]string {
	values := make(map[string]string, len(r.Pairs))
	for _, pair := range r.Pairs {
		values[pair.Key] = pair.Value
	}
	return values
}

// Option is an input or a setting.
type Option func(*setup)

type setup struct {
	files    []file
	reading  task.Reading
	reducers int
	params   map[string]string
}

type file struct {
	name, content string
	reading       task.Reading
}

// Text adds an input file with this content.
func Text(content string) Option { return File("input.txt", content) }

// File adds an input file whose name is what Task.Source returns. Each file is a map task.
func File(name, content string) Option {
	return func(s *setup) { s.files = append(s.files, file{name, content, s.reading}) }
}

// Format sets the input format of the files after it: lines, csv, files or paths.
func Format(format string) Option {
	return func(s *setup) { s.reading.Format = task.InputFormat(format) }
}

// Input makes the files after it belong to a named input.
func Input(name string) Option { return func(s *setup) { s.reading.Input = name } }

// Param sets one of the job's params.
func Param(name, value string) Option { return func(s *setup) { s.params[name] = value } }

// Reducers sets the number of reducers, which is 1 by default. 0 makes the job map-only.
func Reducers(n int) Option { return func(s *setup) { s.reducers = n } }

// Run runs job, and ends the test if it fails.
func Run[V any](t testing.TB, job mr.Job[V], options ...Option) Result {
	t.Helper()
	result, err := Try(job, options...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// Try runs job, and returns the failure of a task as an error.
func Try[V any](job mr.Job[V], options ...Option) (Result, error) {
	s := setup{reading: task.Reading{Format: task.Lines}, reducers: 1, params: map[string]string{}}
	for _, option := range options {
		option(&s)
	}
	if s.reducers < 0 {
		return Result{}, errors.New("mrtest.Reducers cannot be negative")
	}
	if n := len(s.files); n > 0 && s.files[n-1].reading != s.reading {
		return Result{}, errors.New("mrtest.Format and mrtest.Input must come before the files that they are for")
	}
	return s.run(job.Run)
}
