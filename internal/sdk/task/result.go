package task

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"
)

// Outcome is how an attempt ended.
type Outcome string

// Failed means that the function returned an error, and Lost that the fault was not the function's.
const (
	Succeeded   Outcome = "succeeded"
	Failed      Outcome = "failed"
	Crashed     Outcome = "crashed"
	TimedOut    Outcome = "timed-out"
	OutOfMemory Outcome = "out-of-memory"
	Lost        Outcome = "lost"
	Superseded  Outcome = "superseded"
)

// Result is what an attempt reports.
type Result struct {
	// Failure is nil if the attempt succeeded.
	Failure  *Failure         `json:"failure,omitempty"`
	Stats    Stats            `json:"stats"`
	Counters map[string]int64 `json:"counters,omitempty"`
	// Segments has an entry for each reducer, from a map.
	Segments []Digest `json:"segments,omitempty"`
	// Part describes the output file of a reduce, or of a map in a map-only job.
	Part *Digest `json:"part,omitempty"`
	// Read has an entry for each split.
	Read Packed[Fingerprint] `json:"read,omitempty"`
	// Keys is a sample's keys.
	Keys []KeyCount `json:"keys,omitempty"`
	// Skipped lists the files that a command failed on twice, and that the attempt set aside by itself.
	Skipped []Suspect `json:"skipped,omitempty"`
}

// Stats measures an attempt's work.
type Stats struct {
	RecordsIn  int64 `json:"records_in"`
	RecordsOut int64 `json:"records_out"`
	BytesIn    int64 `json:"bytes_in"`
	BytesOut   int64 `json:"bytes_out"`
	// HotKeys holds a reducer's largest keys, by the bytes of their values, largest first.
	HotKeys []KeyCount `json:"hot_keys,omitempty"`
}

// KeyCount is a key and its weight.
type KeyCount struct {
	Key   Text  `json:"key"`
	Count int64 `json:"count"`
}

// Failure says why an attempt did not succeed.
type Failure struct {
	Outcome Outcome `json:"outcome"`
	Message string  `json:"message"`
	// Permanent is true if another attempt would fail the same way.
	Permanent bool `json:"permanent,omitempty"`
	// RetryAfter is the pause that the function asked for.
	RetryAfter time.Duration `json:"retry_after,omitempty"`
	// Suspects lists the records that the function failed on. Message is about the first.
	Suspects []Suspect `json:"suspects,omitempty"`
	// Damaged lists the maps, by their place in the manifest, whose segments could not be read.
	Damaged []int `json:"damaged,omitempty"`
}

func (f *Failure) Error() string { return f.Message }

// Suspect is a record that the function failed on.
type Suspect struct {
	Position Position `json:"position"`
	// Key is the start of the key, in a reduce.
	Key    Text   `json:"key,omitempty"`
	Reason string `json:"reason"`
}

// Blames reports whether the failure can be a record's fault.
func (f *Failure) Blames() bool { return f.Outcome != Lost && !f.Permanent }

// Reason shortens a failure's message to one line for a Suspect.
func Reason(message string) string {
	const longest = 300
	line, _, _ := strings.Cut(message, "\n")
	return line[:min(len(line), longest)]
}

// FullDisk returns err with its remedy if its cause is a full disk, and else nil.
func FullDisk(err error) error {
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return nil
	}
	return fmt.Errorf("the disk is full: %w. Free some space or set compress_shuffle, and run again: finished work is kept", err)
}
