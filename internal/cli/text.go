package cli

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// safe returns s as one line that cannot control a terminal: control characters,
// direction overrides and invalid bytes are shown as escapes.
func safe(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 || !unicode.IsGraphic(r) {
			quoted := strconv.Quote(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// safeLines is safe for text whose line breaks are our own.
func safeLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = safe(line)
	}
	return strings.Join(lines, "\n")
}

// enumerate returns "a, b or c".
func enumerate(words []string, conjunction string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

func upOrDown(up bool) string {
	if up {
		return "up"
	}
	return "down"
}

// withDetails returns "subject (a, b)".
func withDetails(subject any, details []string) string {
	if len(details) == 0 {
		return fmt.Sprint(subject)
	}
	return fmt.Sprintf("%v (%s)", subject, strings.Join(details, ", "))
}
