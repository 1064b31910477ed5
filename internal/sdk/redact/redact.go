// Package redact keeps the values of secrets and variables out of what mrctl
// stores and shows. It imports only task from this module.
package redact

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// shortestValue is the length below which a variable's value, such as 1 or
// true, is too common to hide. Secrets are hidden at any length.
const shortestValue = 8

// Redactor replaces each hidden value with ${NAME}.
type Redactor struct {
	values   []string
	replacer *strings.Replacer
	// starts marks the first bytes of the values.
	starts [256]bool
}

// New returns the redactor for a job's env and secrets.
func New(env, secrets map[string]string) *Redactor {
	names := map[string]string{}
	hide := func(name, value string, shortest int) {
		if len(value) >= shortest {
			names[value] = name
		}
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortestValue {
				names[line] = name
			}
		}
	}
	for name, value := range env {
		hide(name, value, shortestValue)
	}
	for name, value := range secrets {
		hide(name, value, 1)
	}
	r := &Redactor{}
	for value := range names {
		r.values, r.starts[value[0]] = append(r.values, value), true
	}
	// The longest goes first, as it may begin with a shorter one.
	slices.SortFunc(r.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, value := range r.values {
		pairs = append(pairs, value, "${"+names[value]+"}")
	}
	r.replacer = strings.NewReplacer(pairs...)
	return r
}

// Text hides the values in text.
func (r *Redactor) Text(text string) string { return r.replacer.Replace(text) }

// Stream hides the values in a piece of a longer text. It holds back an end
// that may be the start of a value, to be put before the next piece.
func (r *Redactor) Stream(piece string) (safe, held string) {
	for at := 0; at < len(piece); at++ {
		if !r.starts[piece[at]] {
			continue
		}
		for _, value := range r.values {
			if rest := piece[at:]; len(rest) < len(value) && strings.HasPrefix(value, rest) {
				return r.Text(piece[:at]), rest
			} else if strings.HasPrefix(rest, value) {
				at += len(value) - 1
				break
			}
		}
	}
	return r.Text(piece), ""
}

// Excerpt hides the values in a text that was cut short, perhaps in the middle of one.
func (r *Redactor) Excerpt(text string) string {
	safe, held := r.Stream(text)
	if len(held) < shortestValue/2 || slices.Contains(r.values, held) {
		return safe + r.Text(held)
	}
	return safe + "…"
}

// Suspects hides the values in what is said of failed records.
func (r *Redactor) Suspects(suspects []task.Suspect) {
	for i, s := range suspects {
		suspects[i].Key, suspects[i].Reason = task.Text(r.Excerpt(string(s.Key))), r.Excerpt(s.Reason)
	}
}

// Result hides the values in all that a function reported.
func (r *Redactor) Result(result *task.Result) {
	if f := result.Failure; f != nil {
		f.Message = r.Excerpt(f.Message)
		r.Suspects(f.Suspects)
	}
	r.Suspects(result.Skipped)
	for i, hot := range result.Stats.HotKeys {
		result.Stats.HotKeys[i].Key = task.Text(r.Excerpt(string(hot.Key)))
	}
	counters := make(map[string]int64, len(result.Counters))
	for name, count := range result.Counters {
		counters[r.Text(name)] += count
	}
	result.Counters = counters
}
