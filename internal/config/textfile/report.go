package textfile

import (
	"fmt"
	"sort"
)

// A Report collects the warnings of one file. After ten with one format, it only counts the rest.
// If the file includes others, lines are numbered through all of them as they are read.
type Report struct {
	File     string
	segments []segment
	warnings []Warning
	counts   map[string]int // by format
	last     map[string]int // the last one kept, by format
}

// A segment says that the lines from first on are those of a file, less an offset.
type segment struct {
	first, offset int
	file          string
}

const warningsOfAKind = 10

// place returns the file that a line is in, and its number there.
func (r *Report) place(line int) (file string, number int) {
	after := sort.Search(len(r.segments), func(i int) bool { return r.segments[i].first > line })
	if after == 0 {
		return r.File, line
	}
	return r.segments[after-1].file, line - r.segments[after-1].offset
}

// Cite names a line, in a message about another.
func (r *Report) Cite(line int) string {
	file, number := r.place(line)
	if r.segments == nil {
		return fmt.Sprint("line ", number)
	}
	return fmt.Sprintf("line %d of %s", number, file)
}

// Warn records a warning about a line, or about the whole file if line is 0.
func (r *Report) Warn(line int, format string, args ...any) {
	if r.counts == nil {
		r.counts, r.last = make(map[string]int), make(map[string]int)
	}
	if r.counts[format]++; r.counts[format] <= warningsOfAKind {
		r.last[format] = len(r.warnings)
		r.warnings = append(r.warnings, Warning{Line: line, Message: fmt.Sprintf(format, args...)})
	}
}

// Errorf returns an error that names the file and the line.
func (r *Report) Errorf(line int, format string, args ...any) error {
	file, number := r.place(line)
	return Errorf(file, number, format, args...)
}

// Finish returns the warnings, in the order of their lines. It is called once.
func (r *Report) Finish() []Warning {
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

// A Warning tells of something in a file that was read, but perhaps not as its author meant.
type Warning struct {
	File string `json:"file"`
	// Line is 0 if the warning is about the whole file.
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// String returns the warning as FILE:LINE: MESSAGE.
func (w Warning) String() string { return (*Problem)(&w).Error() }

// Continue says that the lines from first on are those of a file, where their numbers are offset lower.
func (r *Report) Continue(first, offset int, file string) {
	r.segments = append(r.segments, segment{first, offset, file})
}
