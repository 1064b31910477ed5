package records

import "bytes"

// A pair is a line: key, tab, value. A backslash, tab, LF or CR in either is
// written as \\, \t, \n or \r, except that a value's tabs stay as they are.
// A file of pairs has no byte-order mark, whatever its first bytes.

func appendPair(dst, key, value []byte) []byte {
	dst = append(appendEscaped(dst, key, `\t`), '\t')
	return append(appendEscaped(dst, value, "\t"), '\n')
}

func appendEscaped(dst, text []byte, tab string) []byte {
	for {
		n := plainPrefix(text, '\\', '\\')
		dst = append(dst, text[:n]...)
		if n == len(text) {
			return dst
		}
		switch c := text[n]; c {
		case '\\':
			dst = append(dst, `\\`...)
		case '\t':
			dst = append(dst, tab...)
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		default:
			dst = append(dst, c)
		}
		text = text[n+1:]
	}
}

// nextPair unescapes the next line in place.
func (r *Reader) nextPair() bool {
	s := &r.scan
	if !s.line() {
		return false
	}
	line := s.record()
	tab := bytes.IndexByte(line, '\t')
	ok := tab >= 0
	if ok && bytes.IndexByte(line, '\\') >= 0 {
		key, keyOK := appendUnescaped(line[:0], line[:tab])
		line, ok = appendUnescaped(append(key, '\t'), line[tab+1:])
		tab, ok = len(key), ok && keyOK
	}
	if !ok {
		s.fail(r.inputError(s.lines, "the earlier stage's output is damaged; run the job again with --no-cache"))
		return false
	}
	r.keyLength, s.stop = tab, s.start+len(line)
	if tab == len(line)-1 {
		s.stop--
	}
	return true
}

// appendUnescaped never writes ahead of what it has read, so dst may overlap text.
func appendUnescaped(dst, text []byte) (_ []byte, ok bool) {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...), true
		}
		if i+1 == len(text) {
			return dst, false
		}
		c := text[i+1]
		switch c {
		case '\\':
		case 't':
			c = '\t'
		case 'n':
			c = '\n'
		case 'r':
			c = '\r'
		default:
			return dst, false
		}
		dst, text = append(append(dst, text[:i]...), c), text[i+2:]
	}
}
