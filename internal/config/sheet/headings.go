package sheet

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/softib/softib/internal/config/lazyregexp"
)

// The words of a heading.
const (
	nearWords = `from|source|src|start|local|near|a|1`
	farWords  = `to|connectsto|connectedto|destination|dest|dst|target|end|remote|peer|neighbou?r|far|b|z|2`
	sideWords = `(` + nearWords + `|` + farWords + `)?`
)

var (
	// heading matches the letters and digits of a heading such as "Source Port", "StartDevice" or "Host name".
	heading = lazyregexp.New(`^(?:side|end)??` + sideWords + `(?:side|end)?(device|dev|equipment|node|host|server|system|switch|leaf|spine|core){0,2}(?:ib)?` +
		`(hca|adapter|nic)?(port|interface|termination)?(name|description|desc|number|num|no|id)?` + sideWords + `$`)
	// remark matches a note in a heading, as in "Device (host name)".
	remark         = lazyregexp.New(`\s\([^()]{2,}\)`)
	numberedDevice = lazyregexp.New(`(?i)^\W*device[ _]?[12]\b`)
	nearWord       = lazyregexp.New(`^(` + nearWords + `)$`)
)

// columns says where the cells of one end of a cable are. A column that the sheet does not have is -1.
type columns struct {
	device, adapter, port int
	// qualifier is what its headings share: "near", "far", or a word such as "switch".
	qualifier string
}

// A layout has the columns of both ends.
type layout [2]columns

// readHeadings returns the layout that a row names, if it names two ends.
func readHeadings(row []string) (_ layout, ok bool) {
	type detail struct {
		column    int
		isPort    bool
		qualifier string
	}
	var ends []columns
	var details []detail
	// "Port 1" is a heading only beside "Device 1". Beside "leaf1", it is a cable's.
	numbered := slices.ContainsFunc(row, func(cell string) bool { return numberedDevice().MatchString(cell) })
	for i, cell := range row {
		m := heading().FindStringSubmatch(strings.Map(lowerAlphanumeric, cell))
		if m == nil && strings.Contains(cell, "(") {
			m = heading().FindStringSubmatch(strings.Map(lowerAlphanumeric, remark().ReplaceAllString(cell, "")))
		}
		if m == nil || !numbered && strings.ContainsFunc(m[0], unicode.IsDigit) {
			continue
		}
		side, noun, adapter, port, suffix := cmp.Or(m[6], m[1]), m[2], m[3], m[4], m[5]
		qualifier := noun
		if nearWord().MatchString(side) {
			qualifier = "near"
		} else if side != "" {
			qualifier = "far"
		}
		switch {
		case port != "" || adapter != "":
			details = append(details, detail{i, port != "", qualifier})
		case noun != "" || suffix == "name" || side != "" && suffix == "" && !strings.ContainsFunc(side, unicode.IsDigit):
			ends = append(ends, columns{i, -1, -1, qualifier})
		}
	}
	for _, d := range details {
		if end := endOf(ends, d.column, d.qualifier); end != nil && d.isPort && end.port < 0 {
			end.port = d.column
		} else if end != nil && !d.isPort && end.adapter < 0 {
			end.adapter = d.column
		}
	}
	if len(ends) > 2 {
		ends = slices.DeleteFunc(ends, func(c columns) bool { return c.port < 0 && c.adapter < 0 })
	}
	if len(ends) != 2 {
		return layout{}, false
	}
	// "From" and "To" alone are headings too, if the cells hold NODE:PORT. The caller sees to that.
	return layout(ends), ends[0].port >= 0 || ends[1].port >= 0 || ends[0].qualifier == "near" && ends[1].qualifier == "far"
}

func lowerAlphanumeric(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return unicode.ToLower(r)
	}
	return -1
}

// endOf returns the end that a column of ports or adapters belongs to. That is the nearest before it of those with its
// qualifier, or else the first after it. If no end has its qualifier, all count.
func endOf(ends []columns, column int, qualifier string) (found *columns) {
	shared := qualifier != "" && slices.ContainsFunc(ends, func(c columns) bool { return c.qualifier == qualifier })
	for i := range ends {
		if c := &ends[i]; (!shared || c.qualifier == qualifier) && (found == nil || c.device < column) {
			found = c
		}
	}
	return found
}

func (l layout) hasPorts() bool { return l[0].port >= 0 || l[1].port >= 0 }
