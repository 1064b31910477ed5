package task

import (
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"
)

// Text is a string of any bytes that survives JSON, which would replace
// invalid UTF-8. Invalid bytes and the percent sign are written as %XX.
type Text string

// MarshalText implements encoding.TextMarshaler.
func (t Text) MarshalText() ([]byte, error) {
	if utf8.ValidString(string(t)) && !strings.Contains(string(t), "%") {
		return []byte(t), nil
	}
	out := make([]byte, 0, len(t))
	for rest := string(t); rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if r == '%' || r == utf8.RuneError && size == 1 {
			out = fmt.Appendf(out, "%%%02X", rest[0])
		} else {
			out = append(out, rest[:size]...)
		}
		rest = rest[size:]
	}
	return out, nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Text) UnmarshalText(escaped []byte) error {
	plain, err := url.PathUnescape(string(escaped))
	*t = Text(plain)
	return err
}
