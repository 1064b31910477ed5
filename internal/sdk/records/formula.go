package records

// A spreadsheet runs a cell such as =1+1 as a formula, unless an apostrophe
// comes first. A cell that already looks guarded gets one more apostrophe, so
// that taking one away always gives back what was written.

func needsGuard(cell []byte) bool {
	for len(cell) > 0 && cell[0] == '\'' {
		cell = cell[1:]
	}
	if len(cell) < 2 {
		return false
	}
	for _, c := range cell {
		if c != '\t' && c != '\r' {
			return c == '=' || c == '@' || (c == '+' || c == '-') && !isNumber(cell)
		}
	}
	return false
}

func withoutGuard(cell []byte) []byte {
	if len(cell) > 0 && cell[0] == '\'' && needsGuard(cell) {
		return cell[1:]
	}
	return cell
}

// isNumber reports whether text is a decimal number, such as -1.5e3.
func isNumber(text []byte) bool {
	text, whole := skipDigits(skipSign(text))
	fraction := false
	if len(text) > 0 && text[0] == '.' {
		text, fraction = skipDigits(text[1:])
	}
	exponent := true
	if len(text) > 0 && (text[0] == 'e' || text[0] == 'E') {
		text, exponent = skipDigits(skipSign(text[1:]))
	}
	return (whole || fraction) && exponent && len(text) == 0
}

func skipSign(text []byte) []byte {
	if len(text) > 0 && (text[0] == '+' || text[0] == '-') {
		return text[1:]
	}
	return text
}

func skipDigits(text []byte) (rest []byte, found bool) {
	i := 0
	for i < len(text) && '0' <= text[i] && text[i] <= '9' {
		i++
	}
	return text[i:], i > 0
}
