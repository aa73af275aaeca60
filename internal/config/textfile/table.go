package textfile

import (
	"encoding/csv"
	"strings"
)

// FindTable looks for a row of headings among the first rows of a text, whose cells may be parted by commas, semicolons,
// tabs or bars. It returns that row, and a reader of the rows under it, which is nil if there are no headings. Lines
// that start with the comment character are skipped, unless that is 0.
func FindTable(text string, comment rune, isHeadings func(row []string) bool) (headings []string, rest *csv.Reader) {
	for _, comma := range ",;\t|" {
		r := csv.NewReader(strings.NewReader(text))
		r.Comma, r.Comment, r.FieldsPerRecord, r.LazyQuotes = comma, comment, -1, true
		r.TrimLeadingSpace = comma != '\t'
		for range MostTitleRows {
			row, _ := r.Read() // a row that cannot be read is no heading
			if isHeadings(row) {
				r.ReuseRecord = true
				return row, r
			}
		}
	}
	return nil, nil
}

// MostTitleRows is how far down a table's headings may be.
const MostTitleRows = 50
