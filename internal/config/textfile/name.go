package textfile

import "strings"

// IsPlainName reports whether s can name a host or a device. Such names become file names and arguments of commands.
func IsPlainName(s string) bool {
	const longest = 63
	return s != "" && len(s) <= longest && s[0] != '.' && s[0] != '-' &&
		!strings.ContainsFunc(s, func(r rune) bool { return !IsNameChar(r) })
}

// IsNameChar reports whether a plain name may have r.
func IsNameChar(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '.' || r == '-'
}

// ToPlainName replaces each run of characters that a name cannot have with a hyphen.
func ToPlainName(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !IsNameChar(r) }), "-")
}
