package dump

import (
	"regexp"
	"strings"
)

// terminalCodes matches colours, cursor movements, window titles and a pager's prompt.
var terminalCodes = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\a]*\a|\x1b[=>]|\x08|--More--(\(\d+%\))?`)

func withoutTerminalCodes(line string) string {
	if strings.IndexByte(line, '\x1b') < 0 && !strings.HasPrefix(line, "--More--") {
		return line
	}
	return strings.TrimSpace(terminalCodes.ReplaceAllString(line, ""))
}

// withoutTypography undoes what a word processor or a web page does to a pasted dump.
func withoutTypography(text string) string {
	for _, pair := range [...][2]string{{"\u00a0", " "}, {"“", `"`}, {"”", `"`}, {"‘", "'"}, {"’", "'"}, {"–", "-"}, {"—", "-"}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}
