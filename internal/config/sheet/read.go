package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
)

// ErrNotSheet is the error for a text that has no row of headings.
var ErrNotSheet = errors.New(`there is no row of headings such as "from,from_port,to,to_port"`)

// mostRows allows each cable of the largest fabric a row from each of its ends.
const mostRows = plan.MaxFabricPorts

// A Row is a cable as the sheet has it.
type Row struct {
	// File has the tab too, in a workbook.
	File string
	Line int
	ends [2]end
}

// An end is the cells of one end of a cable.
type end struct {
	device, adapter, port string
	// isHost is set if the heading says so.
	isHost bool
}

func (r Row) errorf(format string, args ...any) error {
	return textfile.Errorf(r.File, r.Line, format, args...)
}

// Parse reads the cables of a text, or of each visible tab of a workbook that has headings. Rows above
// the headings, empty rows, comments, repeated headings and other columns are skipped.
func Parse(name string, data []byte) (rows []Row, err error) {
	switch {
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		rows, err = parseWorkbook(name, data)
	case bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")):
		err = textfile.Errorf(name, 0, "this workbook is of the old XLS kind, or has a password: save it as XLSX or CSV, with none")
	default:
		rows, err = parseText(name, data)
	}
	if err == nil && len(rows) == 0 {
		err = textfile.Errorf(name, 0, "there are no cables under the headings")
	}
	return rows, err
}

func isHeadings(row []string) bool {
	_, ok := readHeadings(row)
	return ok
}

// yamlLine matches what a fabric file has and no sheet has. A line of its links could pass for headings.
var yamlLine = lazyregexp.New(`(?m)^\s*(-\s*\{|["']?version["']?\s*:\s*\d+\s*(,|#|$))`)

func parseText(name string, data []byte) ([]Row, error) {
	text, err := textfile.Decode(name, data)
	if err != nil {
		return nil, err
	}
	headings, r := textfile.FindTable(text, 0, isHeadings)
	if r == nil || yamlLine().MatchString(text) {
		return nil, fmt.Errorf("%s: %w", name, ErrNotSheet)
	}
	t := table{file: name}
	if err := t.add(0, headings); err != nil {
		return nil, err
	}
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return t.rows, nil
		} else if err != nil {
			return nil, textfile.Errorf(name, 0, "%v", err)
		}
		line, _ := r.FieldPos(0)
		if last := t.layout[1]; r.InputOffset() == int64(len(text)) && !strings.HasSuffix(text, "\n") && len(cells) > 1 &&
			len(cells) <= max(last.device, last.port) && !filler().MatchString(cells[1]) {
			return nil, textfile.Errorf(name, line, "the file stops in the middle of a row, so it seems to be cut off: copy it again")
		}
		if err := t.add(line, cells); err != nil {
			return nil, err
		}
	}
}

func parseWorkbook(name string, data []byte) (rows []Row, _ error) {
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: 2 * textfile.MaxSize, UnzipXMLSizeLimit: 2 * textfile.MaxSize})
	if err != nil {
		return nil, textfile.Errorf(name, 0, "this is not a whole XLSX workbook of at most %d MiB unpacked: %v", 2*textfile.MaxSize>>20, err)
	}
	defer book.Close()
	found := false
	for _, tab := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(tab); !visible {
			continue
		}
		t := table{file: fmt.Sprintf("%s[%s]", name, tab), rows: rows}
		cells, err := tabCells(book, tab)
		if err != nil {
			return nil, textfile.Errorf(t.file, 0, "%v", err)
		}
		top := slices.IndexFunc(cells[:min(len(cells), textfile.MostTitleRows)], isHeadings)
		if top < 0 {
			continue
		}
		found = true
		for i := top; i < len(cells); i++ {
			if err := t.add(i+1, cells[i]); err != nil {
				return nil, err
			}
		}
		rows = t.rows
	}
	if !found {
		return nil, textfile.Errorf(name, 0, "in no tab of this workbook is there a row of headings such as from, from_port, to and to_port")
	}
	return rows, nil
}

// tabCells returns the rows of a tab. A cell that is merged down over several rows is repeated in each.
func tabCells(book *excelize.File, tab string) ([][]string, error) {
	rows, err := book.GetRows(tab)
	if err != nil {
		return nil, err
	}
	merged, err := book.GetMergeCells(tab, true)
	for _, m := range merged {
		column, top, err := excelize.CellNameToCoordinates(m.GetStartAxis())
		_, bottom, err2 := excelize.CellNameToCoordinates(m.GetEndAxis())
		if err != nil || err2 != nil || top > len(rows) || column > len(rows[top-1]) {
			continue
		}
		for i := top; i < min(bottom, len(rows)); i++ {
			if column <= len(rows[i]) {
				rows[i][column-1] = rows[top-1][column-1]
			}
		}
	}
	return rows, err
}

// A table collects the rows under one row of headings or more.
type table struct {
	file string
	layout
	// firstHeading is the cell over the first device column.
	firstHeading string
	rows         []Row
}

var (
	// sheetError matches what a spreadsheet puts in a cell whose formula fails.
	sheetError = lazyregexp.New(`^#(N/A|[A-Z/0]+[!?])`)
	// filler matches a cell that says that a port is not used, or that rules off a table.
	filler = lazyregexp.New(`(?i)^([-–—=:+ ]*|n/?[ac]|none|spare|empty|unused|free|reserved|not (used|connected))$`)
	// comment matches the first cell of a row that is commented out. "#12" is the number of a row.
	comment = lazyregexp.New(`^#($|\D)`)
)

func (t *table) add(line int, cells []string) error {
	cell := func(column int) string {
		if column < 0 || column >= len(cells) {
			return ""
		}
		return strings.Join(strings.Fields(strings.TrimPrefix(cells[column], "'")), " ")
	}
	row := Row{File: t.file, Line: line}
	for i, c := range t.layout {
		row.ends[i] = end{cell(c.device), cell(c.adapter), cell(c.port), c.qualifier == "host" || c.qualifier == "server"}
	}
	a, b := row.ends[0], row.ends[1]
	// A later row of headings has port columns, or repeats the first. Otherwise "nodeA,nodeB" would be one.
	if l, ok := readHeadings(cells); ok && (l.hasPorts() || t.firstHeading == "" || strings.EqualFold(a.device, t.firstHeading)) {
		t.layout, t.firstHeading = l, strings.TrimSpace(cells[l[0].device])
		return nil
	}
	for _, text := range []string{a.device, a.port, b.device, b.port} {
		if sheetError().MatchString(text) {
			return row.errorf("a cell has the error %s: mend its formula", textfile.Quote(text))
		}
	}
	noA, noB := filler().MatchString(a.device), filler().MatchString(b.device)
	switch {
	case comment().MatchString(cell(0)):
	case noA && filler().MatchString(a.port), noB && filler().MatchString(b.port):
		// This is an empty row, a subtitle, a total, or a port that is kept free.
	case noA || noB:
		return row.errorf("the row names only one device: give both ends, or leave both cells of an unused port's far end empty")
	case len(t.rows) == mostRows:
		return row.errorf("the sheet has more than the limit of %d cables", mostRows)
	default:
		t.rows = append(t.rows, row)
	}
	return nil
}
