package finding

import (
	"maps"
	"slices"

	"github.com/softib/softib/internal/engine/why"
)

// A Level says how sure softib is that a finding is a mistake.
type Level string

// The levels.
const (
	// Warning is for a mistake. It is printed at once, and fails a job under --strict=fail.
	Warning Level = "warning"
	// Note is for what sound programs also do, such as asking for a feature to see whether it is there.
	Note Level = "note"
)

// A Kind is one class of mistake.
type Kind struct {
	// Name never changes, because users' suppressions hold it.
	Name  string
	Level Level
	// Summary says in a few words what the program did, and Hardware what a real adapter would do then.
	Summary, Hardware string
}

var kinds = map[string]*Kind{}

func warning(name, summary, hardware string) *Kind {
	kinds[name] = &Kind{name, Warning, summary, hardware}
	return kinds[name]
}

func note(name, summary, hardware string) *Kind {
	kinds[name] = &Kind{name, Note, summary, hardware}
	return kinds[name]
}

// Kinds returns every kind, in order of name.
func Kinds() (all []*Kind) {
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		all = append(all, kinds[name])
	}
	return all
}

// Named returns the kind that has a name, or nil.
func Named(name string) *Kind { return kinds[name] }

// A Finding is one mistake of one program.
type Finding struct {
	Kind *Kind
	why.Place
	// Object names what was misused, such as "region 0x1a2". If it is empty, that is the place's QP.
	Object string
	// Cause says what happened, with its numbers.
	Cause string
	// At is where it happened. If it is nil, the first of Related that has a stack stands in for it.
	At      *Stack
	Related []Site
}

// A Site is another place in a program that a finding concerns. One with no stack is left out of reports.
type Site struct {
	// Label completes a heading, as in "the region was registered at".
	Label string
	Stack *Stack
}

// A Stack is the calls that a thread was in. It never changes, so it may be kept and shared.
type Stack struct {
	PID int
	// Program is the name of the process.
	Program string
	// Calls are in order from the innermost. There are none if the stack could not be read.
	Calls []Call
}

// A Call is the address of an instruction.
type Call struct {
	// Module is nil if the address is in no file.
	Module Module
	// Offset is the address as the module's symbols have it.
	Offset uint64
}

// A Module is a program or a shared library.
type Module interface {
	Path() string
	// Lookup returns the functions at an offset, inlined ones first. It may read the file.
	Lookup(offset uint64) []Line
}

// A Line is a place in source code. Any field may be unknown.
type Line struct {
	Function, File string
	Number         int
}
