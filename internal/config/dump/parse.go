package dump

import (
	"errors"
	"regexp"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
)

var (
	netStart  = regexp.MustCompile(`^(Switch|Ca|Hca|Rt)[\s\xa0]*\d+[\s\xa0]*["“]|^(vendid|switchguid|caguid)=0x|^include\s*["“]`)
	portStart = regexp.MustCompile(`^(SW|CA|RT)\s+\d+\s+\d+\s+0x`)
)

// ErrNotDump is returned for text in which no line is that of a dump.
var ErrNotDump = errors.New("the text is not a dump")

// Parse reads decoded text. The first line that only one of the formats has decides the format.
func Parse(s textfile.Source, text string) (*plan.Fabric, error) {
	for _, line := range textfile.Lines(text) {
		// Testing the first letter spares most lines the regular expressions.
		switch line = withoutTerminalCodes(line); {
		case line == "" || strings.IndexByte("SCHRvsci", line[0]) < 0:
		case netStart.MatchString(line):
			return readNet(s, text)
		case portStart.MatchString(line):
			return readPortList(s.Name, text)
		}
	}
	return nil, ErrNotDump
}
