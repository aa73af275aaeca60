package topology

import (
	"fmt"
	"sort"

	"github.com/softib/softib/internal/config/textfile"
)

// A report collects the warnings of one file. Past a few of a kind it only counts them.
// If the file includes others, lines are numbered through all of them as they are read.
type report struct {
	file      string
	stretches []stretch
	warnings  []Warning
	counts    map[string]int // by format
	last      map[string]int // the last one kept, by format
}

// A stretch says that the lines from first on are those of a file, less an offset.
type stretch struct {
	first, offset int
	file          string
}

const warningsOfAKind = 10

// place returns the file that a line is in, and its number there.
func (r *report) place(line int) (file string, number int) {
	after := sort.Search(len(r.stretches), func(i int) bool { return r.stretches[i].first > line })
	if after == 0 {
		return r.file, line
	}
	return r.stretches[after-1].file, line - r.stretches[after-1].offset
}

// cite names a line, in a message about another.
func (r *report) cite(line int) string {
	file, number := r.place(line)
	if r.stretches == nil {
		return fmt.Sprint("line ", number)
	}
	return fmt.Sprintf("line %d of %s", number, file)
}

func (r *report) warn(line int, format string, args ...any) {
	if r.counts == nil {
		r.counts, r.last = make(map[string]int), make(map[string]int)
	}
	if r.counts[format]++; r.counts[format] <= warningsOfAKind {
		r.last[format] = len(r.warnings)
		r.warnings = append(r.warnings, Warning{Line: line, Message: fmt.Sprintf(format, args...)})
	}
}

func (r *report) errorf(line int, format string, args ...any) error {
	file, number := r.place(line)
	return textfile.Errorf(file, number, format, args...)
}

// finish returns the warnings, in the order of their lines. It is called once.
func (r *report) finish() []Warning {
	for format, count := range r.counts {
		if count > warningsOfAKind {
			r.warnings[r.last[format]].Message += fmt.Sprintf(" (and %d more like it)", count-warningsOfAKind)
		}
	}
	sort.SliceStable(r.warnings, func(i, j int) bool { return r.warnings[i].Line < r.warnings[j].Line })
	for i := range r.warnings {
		w := &r.warnings[i]
		w.File, w.Line = r.place(w.Line)
	}
	return r.warnings
}
