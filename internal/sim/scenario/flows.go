package scenario

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/softib/softib/internal/config/textfile"
)

// A Flow is one message of a list.
type Flow struct {
	// From and To are each a host, or NODE[:PORT].
	From, To string
	Size     Size
	Start    time.Duration
	// SL is nil for the traffic's.
	SL   *uint8
	Line int
}

// The columns of a list of flows.
const (
	fromColumn = iota
	toColumn
	sizeColumn
	startColumn
	slColumn
	columnKinds
)

var columnNames = map[string]int{
	"source": fromColumn, "src": fromColumn, "from": fromColumn, "destination": toColumn, "dst": toColumn, "dest": toColumn, "to": toColumn,
	"bytes": sizeColumn, "size": sizeColumn, "sizebytes": sizeColumn, "start": startColumn, "sl": slColumn, "servicelevel": slColumn,
}

// startUnits are what the heading of the start column may end with.
var startUnits = map[string]string{
	"ns": "ns", "nsec": "ns", "us": "us", "µs": "us", "μs": "us", "usec": "us", "ms": "ms", "msec": "ms", "s": "s", "sec": "s", "seconds": "s",
}

var (
	// notComment matches a spreadsheet's error, or headings, where a comment would start.
	notComment = regexp.MustCompile(`(?m)^#(N/A|[A-Z/0]+[!?]| ?(?i:source|src|from)[,;\t|])`)
	// fence matches the marks around a table that was copied from Markdown.
	fence = regexp.MustCompile("(?m)^```.*")
	// dottedThousands is a whole number in some countries, and a thousandth of it in others.
	dottedThousands = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)
)

// A layout says where each kind of column is, or -1.
type layout struct {
	at        [columnKinds]int
	startUnit string
	// semicolons part the cells, as they do where spreadsheets write a decimal comma.
	semicolons bool
}

func (s *Scenario) readFlows(read map[string][]Flow) error {
	for i := range s.Traffic {
		t := &s.Traffic[i]
		if t.File != "" && read[t.File] == nil {
			data, err := textfile.Read(t.File)
			if err != nil {
				return s.Blame(err, "traffic", i, "file")
			}
			if read[t.File], err = ParseFlows(t.File, data); err != nil {
				return err
			}
		}
		t.Flows = read[t.File]
	}
	return nil
}

// ParseFlows reads a table with the headings source, destination and bytes, and perhaps
// start and sl. Cells may be parted by commas, semicolons, tabs or bars. Rows above the
// headings, empty rows, comments and other columns are skipped.
func ParseFlows(name string, data []byte) ([]Flow, error) {
	text, err := textfile.Decode(name, data)
	if err != nil {
		return nil, err
	}
	text = notComment.ReplaceAllString(fence.ReplaceAllString(text, ""), "$1")
	var l layout
	headings, r := textfile.FindTable(text, '#', func(row []string) (ok bool) {
		l, ok = readHeadings(row)
		return ok
	})
	if r != nil {
		l.semicolons = r.Comma == ';'
		return l.readRows(name, r, len(headings))
	}
	return nil, textfile.Errorf(name, 1, `there is no row of headings: start the file with "source,destination,bytes", and add "start" and "sl" if it has them`)
}

func readHeadings(row []string) (l layout, ok bool) {
	l.at = [columnKinds]int{-1, -1, -1, -1, -1}
	for i, cell := range row {
		word := strings.Join(strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return !unicode.IsLetter(r) }), "")
		// With a unit that is not known, a bare number is refused later, rather than the column skipped.
		if unit, isStart := strings.CutPrefix(word, "start"); isStart && l.at[startColumn] < 0 {
			word, l.startUnit = "start", startUnits[strings.TrimPrefix(unit, "time")]
		}
		if kind, known := columnNames[word]; known && l.at[kind] < 0 {
			l.at[kind] = i
		}
	}
	return l, slices.Min(l.at[:startColumn]) >= 0
}

func (l layout) readRows(name string, r *csv.Reader, width int) (flows []Flow, _ error) {
	for {
		row, err := r.Read()
		switch {
		case errors.Is(err, io.EOF) && len(flows) == 0:
			return nil, textfile.Errorf(name, 0, "there are no flows under the headings")
		case errors.Is(err, io.EOF):
			return flows, nil
		case err != nil:
			return nil, textfile.Errorf(name, 0, "%v", err)
		}
		if again, ok := readHeadings(row); ok && again.at == l.at && again.startUnit == l.startUnit || strings.TrimSpace(strings.Join(row, "")) == "" {
			continue
		}
		f, err := l.readFlow(row)
		if len(row) > width && strings.TrimSpace(strings.Join(row[width:], "")) != "" {
			err = fmt.Errorf("the row has %d cells under %d headings: put quotes round a cell that has a comma", len(row), width)
		}
		if f.Line, _ = r.FieldPos(0); err != nil {
			return nil, textfile.Errorf(name, f.Line, "%v", err)
		}
		flows = append(flows, f)
	}
}

func (l layout) readFlow(row []string) (f Flow, err error) {
	cell := func(kind int) string {
		if i := l.at[kind]; i >= 0 && i < len(row) {
			return strings.TrimSpace(row[i])
		}
		return ""
	}
	if f.From, f.To = cell(fromColumn), cell(toColumn); f.From == "" || f.To == "" {
		return f, errors.New("a flow needs a source and a destination")
	}
	if f.Size, err = l.readSize(cell(sizeColumn)); err != nil {
		return f, err
	}
	if f.Start, err = l.readStart(cell(startColumn)); err != nil {
		return f, err
	}
	if sl := cell(slColumn); sl != "" && (store(&f.SL, strings.TrimSuffix(textfile.WithDecimalPoint(sl), ".0")) != nil || *f.SL > maxSL) {
		return f, fmt.Errorf("%s is not an SL: want 0 to %d", textfile.Quote(sl), maxSL)
	}
	return f, source{}.checkBounds(nil, within("bytes", f.Size, 0, MaxMessage), within("start", f.Start, 0, maxTime))
}

func (l layout) readSize(text string) (size Size, _ error) {
	hasUnit := strings.ContainsAny(strings.ToLower(text), "kmgt")
	if dottedThousands.MatchString(text) || l.semicolons && hasUnit && textfile.CommaMayBeThousands(text) {
		return 0, fmt.Errorf("%s may be thousands or a fraction: write the bytes with no separator", textfile.Quote(text))
	}
	err := size.UnmarshalText([]byte(text))
	return size, err
}

func (l layout) readStart(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	if !l.semicolons && textfile.CommaMayBeThousands(text) {
		return 0, fmt.Errorf("%s may be thousands or a fraction: write it with a decimal point, or with no separator", textfile.Quote(text))
	}
	text = textfile.WithDecimalPoint(text)
	if number, notNumber := strconv.ParseFloat(text, 64); notNumber == nil {
		text = strconv.FormatFloat(number, 'f', -1, 64) + l.startUnit
	}
	start, err := parseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%w, or give the unit in the heading, as in start_us", err)
	}
	return start, nil
}
