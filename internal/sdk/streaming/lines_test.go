package streaming

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// feed gives s the text in reads of at most size bytes.
func feed(s *lineSplitter, text string, size int) {
	for text != "" {
		n := copy(s.space(), text[:min(size, len(text))])
		s.took(n)
		text = text[n:]
	}
}

func split(text string, size int) (lines []string) {
	s := lineSplitter{handle: func(line []byte) { lines = append(lines, string(line)) }, longest: len(text)}
	feed(&s, text, size)
	s.finish()
	return lines
}

func FuzzLineSplitter(f *testing.F) {
	for _, text := range []string{"", "\n", "a", "a\nbb\r\nccc\rd", "\r\r\n\n\r", "a\r", "\x00\xff\t\n"} {
		for size := range uint8(4) {
			f.Add(text, size)
		}
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		want := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
		if want[len(want)-1] == "" {
			want = want[:len(want)-1]
		}
		if got := split(text, int(size)+1); !slices.Equal(got, want) {
			t.Errorf("%q in reads of %d: got %q, want %q", text, int(size)+1, got, want)
		}
	})
}

func TestLinesLongerThanAReadStayWhole(t *testing.T) {
	want := []string{strings.Repeat("a", 65_535), strings.Repeat("b", 65_536), strings.Repeat("c", 5<<20), "end"}
	for _, size := range []int{4096, 65_536, pipeSize} {
		if !slices.Equal(split(strings.Join(want, "\r\n"), size), want) {
			t.Errorf("the lines differ with reads of %d bytes", size)
		}
	}
}

func TestReportsKeepCountersOutOfTheLog(t *testing.T) {
	var counted string
	var r reports
	r.init(func(name string, n int64) { counted += fmt.Sprint(name, "=", n, " ") })
	log := strings.Repeat("x", 3*pipeSize) + "\n  the cause \n\nreporter:status:busy\n"
	feed(&r.lineSplitter, "reporter:counter:a,b,1\n"+log+"reporter:counter:a,c,2", 5000)
	r.finish()
	if counted != "a.b=1 a.c=2 " || string(r.log) != log || r.last != "the cause" {
		t.Errorf("counted %q, logged %d of %d bytes, and the last words are %q", counted, len(r.log), len(log), r.last)
	}
}

func TestParseCounter(t *testing.T) {
	for line, want := range map[string]string{
		"reporter:counter:Group,Name,3":            "Group.Name=3",
		"reporter:counter:my group,a name, -4 ":    "my group.a name=-4",
		"reporter:counter:g,n,9223372036854775808": "",
		"reporter:counter:g,n,1.5":                 "",
		"reporter:counter:g,n,":                    "",
		"reporter:counter:n,1":                     "",
		"reporter:counter:g,n,m,1":                 "",
		" reporter:counter:g,n,1":                  "",
		"reporter:status:g,n,1":                    "",
	} {
		got := ""
		if name, n, ok := parseCounter([]byte(line)); ok {
			got = fmt.Sprint(name, "=", n)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func FuzzParseCounter(f *testing.F) {
	f.Add("group", "name", int64(1))
	f.Add("a,b", "", int64(-1))
	plain := regexp.MustCompile(`^[!-+\--~]+$`)
	f.Fuzz(func(t *testing.T, group, name string, amount int64) {
		got, n, ok := parseCounter(fmt.Appendf(nil, "reporter:counter:%s,%s,%d", group, name, amount))
		if ok == strings.Contains(group+name, ",") || ok && (n != amount || plain.MatchString(group) && got != group+"."+name) {
			t.Errorf("%q, %q, %d: got %q, %d, %t", group, name, amount, got, n, ok)
		}
	})
}

func TestCutFields(t *testing.T) {
	for _, c := range []struct {
		line       string
		n          int
		key, value string
	}{
		{"", 1, "", ""}, {"a", 0, "a", ""}, {"\tb", 1, "", "b"}, {"a\tb\tc", 0, "a", "b\tc"},
		{"a\tb\tc", 2, "a\tb", "c"}, {"a\tb", 2, "a\tb", ""}, {"\t\t\t", 2, "\t", "\t"},
	} {
		if key, value := cutFields([]byte(c.line), c.n); string(key) != c.key || string(value) != c.value {
			t.Errorf("%q at tab %d: got %q and %q", c.line, c.n, key, value)
		}
	}
}
