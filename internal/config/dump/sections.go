package dump

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/textfile"
)

// A section is one table of ibdiagnet2.db_csv, without its lines START_NAME and END_NAME.
type section struct {
	name, text string
	// start is the number of the line START_NAME.
	start int
}

// sectionStart allows for the quotes and the empty cells that a spreadsheet adds.
var sectionStart = lazyregexp.New(`^"?START_([A-Z][^\s",;=]*)[",;\s]*$`)

func splitSections(r *textfile.Report, text string) (map[string]section, error) {
	sections, open := map[string]section{}, section{}
	number, offset, from := 0, 0, 0
	for line := range strings.Lines(text) {
		number, offset = number+1, offset+len(line)
		switch word := strings.TrimLeft(line, "\" \t"); {
		case strings.HasPrefix(word, "START_"):
			m := sectionStart().FindStringSubmatch(strings.TrimSpace(line))
			if m == nil {
				continue
			}
			if open.name != "" {
				return nil, r.Errorf(number, "END_%s is missing before this line: copy the file again", open.name)
			}
			if first, seen := sections[m[1]]; seen && m[1] == "NODES" {
				return nil, r.Errorf(number, "START_NODES is already on %s: keep one run of ibdiagnet in a file", r.Cite(first.start))
			}
			open, from = section{name: m[1], start: number}, offset
		case open.name != "" && strings.HasPrefix(word, "END_"+open.name):
			open.text = text[from : offset-len(line)]
			sections[open.name], open = open, section{}
		}
	}
	if open.name != "" {
		return nil, r.Errorf(number, "the file is cut off in the table START_%s of %s: copy it again", open.name, r.Cite(open.start))
	}
	return sections, nil
}

// A row is one line of a section. Its methods take a heading in lower case, and keep the first error.
type row struct {
	line            int
	headings, cells []string
	at              map[string]int
	err             error
}

// eachRow calls read for each row under the headings. The cells are valid only during the call.
func (s section) eachRow(r *textfile.Report, read func(*row) error) error {
	table := csv.NewReader(strings.NewReader(s.text))
	table.Comment, table.FieldsPerRecord, table.LazyQuotes, table.ReuseRecord = '#', -1, true, true
	if i := strings.IndexAny(s.text, ",;\t"); i >= 0 {
		table.Comma = rune(s.text[i])
	}
	table.TrimLeadingSpace = table.Comma != '\t'
	for w := new(row); ; {
		var err error
		if w.cells, err = table.Read(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return r.Errorf(s.start, "in this table, %v", err)
		}
		w.line, _ = table.FieldPos(0)
		switch w.line += s.start; {
		case !slices.ContainsFunc(w.cells, func(cell string) bool { return strings.TrimSpace(cell) != "" }):
		case w.at == nil:
			w.readHeadings()
		case len(w.cells) < len(w.headings):
			return r.Errorf(w.line, "the row has %d cells under %d headings: copy the file again", len(w.cells), len(w.headings))
		default:
			if err := read(w); err != nil {
				return lineError(r, w.line, false, err)
			}
		}
	}
}

func (w *row) readHeadings() {
	w.at = map[string]int{}
	for i, heading := range w.cells {
		if heading = strings.TrimSpace(heading); heading != "" {
			w.headings = append(w.headings, make([]string, i+1-len(w.headings))...)
			w.headings[i], w.at[strings.ToLower(heading)] = heading, i
		}
	}
}

func (w *row) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// cell returns "" if there is no such column.
func (w *row) cell(heading string) string {
	if i, found := w.at[heading]; found {
		return strings.TrimSpace(w.cells[i])
	}
	return ""
}

func (w *row) required(heading string) string {
	if _, found := w.at[heading]; !found {
		w.fail(fmt.Errorf("the table has no column %s", heading))
	}
	return w.cell(heading)
}

func (w *row) number(heading string, most uint64) uint64 {
	n, err := textfile.ParseNumber(w.required(heading), most)
	if err != nil {
		w.fail(fmt.Errorf("in the column %s, %w", heading, err))
	}
	return n
}

// optional returns 0 if there is no such column, or if the cell has N/A.
func (w *row) optional(heading string) uint64 {
	if n, ok := counterValue(w.cell(heading)); ok {
		return n
	}
	return 0
}
