package mrtest_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/plugins/mr"
	"github.com/mrctl/mrctl/plugins/mrtest"
)

// echo emits each record with where it came from, unless the record asks for a failure.
var echo = mr.Job[string]{Map: func(t *mr.Task[string], record []byte) error {
	switch string(record) {
	case "fail":
		return errors.New("a bad record")
	case "panic":
		panic("a bug")
	}
	t.Emit(record, t.Param("p")+t.Input()+t.Source())
	return nil
}}

// copier copies each file to its output folder.
var copier = mr.Job[string]{Map: func(t *mr.Task[string], path []byte) error {
	content, err := os.ReadFile(string(path))
	return errors.Join(err, os.WriteFile(filepath.Join(t.OutputDir(), filepath.Base(t.Source())), content, 0o666))
}}

func TestOptions(t *testing.T) {
	for want, options := range map[string][]mrtest.Option{
		"[]":                         nil,
		"[{a input.txt}]":            {mrtest.Text("\ufeffa\r\n")},
		"[{a f} {b f} {c f} {d f}]":  {mrtest.File("f", "d\nb\nc\na\n"), mrtest.Reducers(3)},
		"[{b f} {a f} {0 ../g}]":     {mrtest.File("f", "b\na\n"), mrtest.File("../g", "0\n"), mrtest.Reducers(0)},
		"[{a\n\tb\n f}]":             {mrtest.Format("files"), mrtest.File("f", "a\n\tb\n")},
		"[{a =left/f} {a =right/f}]": {mrtest.Input("left"), mrtest.File("/f", "a"), mrtest.Input("right"), mrtest.File("/f", "a"), mrtest.Param("p", "=")},
	} {
		if got := fmt.Sprint(mrtest.Run(t, echo, options...).Pairs); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFiles(t *testing.T) {
	got := mrtest.Run(t, copier, mrtest.Format("paths"), mrtest.File("in/a", "1"), mrtest.File("b", "2"))
	if files := fmt.Sprint(got.Files); files != "map[a:1 b:2]" {
		t.Errorf("got %s", files)
	}
	_, err := mrtest.Try(copier, mrtest.Format("paths"), mrtest.File("in/a", "1"), mrtest.File("a", "2"))
	if err == nil || !strings.Contains(err.Error(), "clash") {
		t.Errorf("got %v, want a clash of names", err)
	}
}

func TestFailures(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	for words, options := range map[string][]mrtest.Option{
		"map-1: a bad record":   {mrtest.Text("fine\n"), mrtest.Text("fail\n")},
		"panic: a bug":          {mrtest.Text("panic\n")},
		"mrtest_test.go":        {mrtest.Text("panic\n")},
		"x.gz":                  {mrtest.File("x.gz", "not compressed\n")},
		`no input format "xml"`: {mrtest.Format("xml"), mrtest.Text("a\n")},
		"Reducers":              {mrtest.Text("a\n"), mrtest.Reducers(-1)},
		"before the files":      {mrtest.Text("a\n"), mrtest.Format("csv")},
	} {
		if _, err := mrtest.Try(echo, options...); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error that says %q", err, words)
		}
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}
