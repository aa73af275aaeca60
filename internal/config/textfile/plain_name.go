package textfile

import "strings"

// ToPlainName replaces each run of characters that a name cannot have with a hyphen.
func ToPlainName(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !IsNameChar(r) }), "-")
}
