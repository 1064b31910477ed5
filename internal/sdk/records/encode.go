package records

// outputHeader is the first row of every CSV part.
const outputHeader = "key,value"

// appendJSONString quotes text, which must be valid UTF-8.
func appendJSONString(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for {
		n := plainPrefix(text, '"', '\\')
		dst = append(dst, text[:n]...)
		if n == len(text) {
			return append(dst, '"')
		}
		switch c := text[n]; c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\t':
			dst = append(dst, `\t`...)
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[n+1:]
	}
}

func appendCSVRow(dst, key, value []byte, guard bool) []byte {
	// Unquoted, such a row would be read as an empty one.
	blank := isBlank(key, ' ') && isBlank(value, ' ')
	dst = append(appendCSVCell(dst, key, guard, blank), ',')
	return append(appendCSVCell(dst, value, guard, blank), '\n')
}

func appendCSVCell(dst, cell []byte, guard, quote bool) []byte {
	if quote = quote || needsQuotes(cell); quote {
		dst = append(dst, '"')
	}
	if guard && needsGuard(cell) {
		dst = append(dst, '\'')
	}
	if !quote {
		return append(dst, cell...)
	}
	for {
		n := plainPrefix(cell, '"', '"')
		if n == len(cell) {
			return append(append(dst, cell...), '"')
		}
		if dst = append(dst, cell[:n+1]...); cell[n] == '"' {
			dst = append(dst, '"')
		}
		cell = cell[n+1:]
	}
}

func needsQuotes(cell []byte) bool {
	for {
		n := plainPrefix(cell, '"', ',')
		if n == len(cell) {
			return false
		}
		if c := cell[n]; c == '"' || c == ',' || c == '\r' || c == '\n' {
			return true
		}
		cell = cell[n+1:]
	}
}
