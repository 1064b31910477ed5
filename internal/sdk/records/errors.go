package records

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// ErrNotSeekable means that a split can only be read from its start.
var ErrNotSeekable = errors.New("the input can only be read from its start")

// InputError is a fault in an input's data. Reading it again would fail the same way.
type InputError struct {
	// Source is the file's path as the job named it.
	Source string
	// Line counts from 1. It is 0 if it is not known.
	Line   int64
	Reason string
}

func (e *InputError) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("%s, line %d: %s", e.Source, e.Line, e.Reason)
	}
	return e.Source + ": " + e.Reason
}

// OutputError means that the output format cannot hold a record. Writing it again would fail the same way.
type OutputError struct {
	// Key is the record's key, quoted and shortened.
	Key    string
	Reason string
}

func (e *OutputError) Error() string {
	return fmt.Sprintf("cannot write the record with key %s: %s", e.Key, e.Reason)
}

// excerpt quotes the start of a user's text for a message.
func excerpt[T string | []byte](text T) string {
	const most = 80
	if len(text) > most {
		return strconv.Quote(string(text[:most])) + "…"
	}
	return strconv.Quote(string(text))
}

// describeColumns counts and lists cells for a message.
func describeColumns(cells []string) string {
	const most = 30
	var quoted []string
	for _, cell := range cells[:min(len(cells), most)] {
		quoted = append(quoted, excerpt(cell))
	}
	if len(cells) > most {
		quoted = append(quoted, "…")
	}
	noun := "columns"
	if len(cells) == 1 {
		noun = "column"
	}
	return fmt.Sprintf("%d %s (%s)", len(cells), noun, strings.Join(quoted, ", "))
}
