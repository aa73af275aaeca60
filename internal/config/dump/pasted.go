package dump

import (
	"errors"
	"fmt"
	"strings"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/textfile"
)

// terminalCodes matches colours, cursor movements, window titles and a pager's prompt.
var terminalCodes = lazyregexp.New(`\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\a]*\a|\x1b[=>]|\x08|--More--(\(\d+%\))?`)

// mailQuote matches the marks before a line that is quoted in a reply.
var mailQuote = lazyregexp.New(`^(\s*>)+`)

// withoutTerminalCodes also takes off mail's quoting. Lines keep their numbers.
func withoutTerminalCodes(text string) string {
	hasAny := func(s string) bool {
		return strings.IndexByte(s, '\x1b') >= 0 || strings.Contains(s, "--More--") || strings.HasPrefix(s, ">") || strings.Contains(s, "\n>")
	}
	if !hasAny(text) {
		return text
	}
	var clean strings.Builder
	for line := range strings.Lines(text) {
		if hasAny(line) {
			line = mailQuote().ReplaceAllString(terminalCodes().ReplaceAllString(line, ""), "")
		}
		clean.WriteString(line)
	}
	return clean.String()
}

// withoutTypography undoes what a word processor or a web page does to a pasted dump.
func withoutTypography(text string) string {
	for _, pair := range [...][2]string{{"\u00a0", " "}, {"“", `"`}, {"”", `"`}, {"‘", "'"}, {"’", "'"}, {"–", "-"}, {"—", "-"}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

// eachLine calls read for each line that is not empty, without what a word processor changed.
// It gives an error its file and line.
func eachLine(r *textfile.Report, text string, read func(number int, line string) error) error {
	text = withoutTypography(text)
	unended := strings.Count(text, "\n") + 1
	for number, line := range textfile.Lines(text) {
		if line == "" {
			continue
		}
		if err := read(number, line); err != nil {
			return lineError(r, number, number == unended, err)
		}
	}
	return nil
}

// lineError reports a line that cannot be read. If it is the last, the file was cut.
func lineError(r *textfile.Report, line int, last bool, err error) error {
	if errors.As(err, new(*textfile.Problem)) {
		return err
	}
	if last {
		err = fmt.Errorf("the file is cut off in this line (%w): copy it again, or remove the line", err)
	}
	return r.Errorf(line, "%v", err)
}
