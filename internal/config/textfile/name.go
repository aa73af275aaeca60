package textfile

import "strings"

// IsPlainName admits host and device names. They become file names and arguments of commands.
func IsPlainName(s string) bool {
	const longest = 63
	return s != "" && len(s) <= longest && s[0] != '.' && s[0] != '-' &&
		!strings.ContainsFunc(s, func(r rune) bool { return !IsNameChar(r) })
}

// IsNameChar reports whether a plain name may have r.
func IsNameChar(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '.' || r == '-'
}
