package redact

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

var redactor = New(
	map[string]string{"DEBUG": "true", "REGION": "north-west"},
	map[string]string{"PIN": "42", "TOKEN": "token-42-sesame", "KEY": "first line\nsecond line\n", "EMPTY": ""},
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"true in north-west":        "true in ${REGION}",
		"token-42-sesame and 42":    "${TOKEN} and ${PIN}",
		"first line\nsecond line\n": "${KEY}",
		"> second line <":           "> ${KEY} <",
	} {
		if got := redactor.Text(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestExcerptHidesAValueThatWasCutShort(t *testing.T) {
	for text, want := range map[string]string{
		"got token-42-sesame": "got ${TOKEN}",
		"got token-42-ses":    "got …",
		"got north-w":         "got …",
		"got first line":      "got ${KEY}",
		"got 42":              "got ${PIN}",
		"went to":             "went to",
	} {
		if got := redactor.Excerpt(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestResult(t *testing.T) {
	const value = "north-west"
	suspects := func() []task.Suspect { return []task.Suspect{{Key: value, Reason: value}} }
	result := task.Result{
		Failure: &task.Failure{Message: value, Suspects: suspects()}, Skipped: suspects(),
		Counters: map[string]int64{value: 1, "${REGION}": 2}, Stats: task.Stats{HotKeys: []task.KeyCount{{Key: value}}},
	}
	redactor.Result(&result)
	if text, _ := json.Marshal(result); strings.Contains(string(text), value) || result.Counters["${REGION}"] != 3 {
		t.Errorf("the result is %s", text)
	}
}

// FuzzStream checks that where a text is cut makes no difference, and that little is held back.
func FuzzStream(f *testing.F) {
	f.Add("sesame", "sesame street", "open sesame street, sesame", uint8(2))
	f.Add("0000", "", strings.Repeat("0", 101), uint8(6))
	f.Add("abab", "ba", "ababababab", uint8(0))
	f.Fuzz(func(t *testing.T, first, second, text string, size uint8) {
		r := New(nil, map[string]string{"A": first, "B": second})
		var got, held string
		for rest := text; rest != ""; {
			n := min(int(size)+1, len(rest))
			var safe string
			safe, held = r.Stream(held + rest[:n])
			if got, rest = got+safe, rest[n:]; len(held) > max(len(first), len(second)) {
				t.Fatalf("it holds back %q", held)
			}
		}
		if got, want := got+r.Text(held), r.Text(text); got != want {
			t.Errorf("in pieces %q, whole %q", got, want)
		}
	})
}
