package dump

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/textfile"
)

// ErrNotDump is returned for text in which no line is that of a dump.
var ErrNotDump = errors.New("the text is not a dump")

// cableFormats has, for each format with cables, a line that no other format has. Testing the
// line's first letter spares most lines the regular expression.
var cableFormats = []struct {
	format  Format
	letters string
	line    func() *regexp.Regexp
	read    func(s textfile.Source, text string) (*File, error)
}{
	{Ibnetdiscover, "SCHRvsci", lazyregexp.New(`^(Switch|Ca|Hca|Rt)[\s\xa0]*\d+[\s\xa0]*["“]|^(vendid|switchguid|caguid)=0x|^include\s*["“]`), readNet},
	{PortList, "SCR", lazyregexp.New(`^(SW|CA|RT)\s+\d+\s+\d+\s+0x`), readPortList},
	{Iblinkinfo, "0123456789", lazyregexp.New(`\d\[[\s\xa0\d]*\][\s\xa0]*==\(`), readLinkInfo},
	{LinkList, "{", lazyregexp.New(`^\{[\s\xa0]*\w+(-SM)?[\s\xa0]+Ports:`), readLinkList},
	{NetDump, "\"\xe2", netDumpHeading, readNetDump},
	{Database, `S"`, sectionStart, readDatabase},
	{SlurmTopology, "SsBb", lazyregexp.New(`(?i)^(switch|block)name\s*=`), readSlurm},
	{SnapshotFile, "{\"\xe2", lazyregexp.New(`^(\{.*)?["“]` + snapshotKey + `["”]\s*:`), readSnapshot},
}

// counterFormats can share a file with any other format, as in the log of a terminal.
var counterFormats = []struct {
	format Format
	marks  []string
	read   func(r *counterReader, text string) error
}{
	{Ibqueryerrors, []string{"Errors for", "Data Counters for", "## Summary:"}, (*counterReader).readQueryErrors},
	{Perfquery, []string{"PortSelect:"}, (*counterReader).readPerfquery},
}

// sharesLogWith has the format whose lines a reader skips, and a text that shows cheaply that a file may have such lines.
var sharesLogWith = map[Format]struct {
	format Format
	mark   string
}{Ibnetdiscover: {Iblinkinfo, "==("}, Iblinkinfo: {Ibnetdiscover, "vendid=0x"}}

// Read reads decoded text. The first line that only one of the formats has decides the format.
func Read(s textfile.Source, text string) (*File, error) {
	text = withoutTerminalCodes(text)
	f, err := readCables(s, text, 0)
	if err != nil {
		return nil, err
	}
	if other, ok := sharesLogWith[f.Format]; ok && strings.Contains(text, other.mark) {
		if second, err := readCables(s, text, other.format); err != nil {
			return nil, err
		} else if second.Format != 0 {
			f.Other, second.Name = second, fmt.Sprintf("%s (%v)", s.Name, second.Format)
		}
	}
	if f.Name = s.Name; f.Format != SnapshotFile && f.Format != Database {
		if err := f.addCounters(withoutTypography(text)); err != nil {
			return nil, err
		}
	}
	if f.Format == 0 {
		return nil, ErrNotDump
	}
	if f.Fabric != nil {
		f.Fabric.Warnings = f.Warnings
	}
	return f, nil
}

// readCables reads one format, or for 0 the first of cableFormats that the text has. It returns an empty file if there is none.
func readCables(s textfile.Source, text string, wanted Format) (*File, error) {
	for _, line := range textfile.Lines(text) {
		if line == "" {
			continue
		}
		for _, c := range cableFormats {
			if (wanted == 0 || wanted == c.format) && strings.IndexByte(c.letters, line[0]) >= 0 && c.line().MatchString(line) {
				f, err := c.read(s, text)
				if err == nil {
					f.Format = c.format
				}
				return f, err
			}
		}
	}
	return new(File), nil
}

func (f *File) addCounters(text string) error {
	for _, c := range counterFormats {
		r := counterReader{Report: textfile.Report{File: f.Name}}
		for _, mark := range c.marks {
			if strings.Contains(text, mark) {
				if err := c.read(&r, text); err != nil {
					return err
				}
				break
			}
		}
		if r.recognized {
			f.Format, f.Ports, f.Warnings = max(f.Format, c.format), append(f.Ports, r.ports...), append(f.Warnings, r.Finish()...)
		}
	}
	return nil
}
