package findings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/engine/finding"
)

// Version is that of a Report's JSON.
const Version = 1

// A Report is all that a fabric has found.
type Report struct {
	Version int `json:"version"`
	// Mode is "off", "on" or "fail", as --strict was given.
	Mode     Mode      `json:"mode"`
	Findings []Finding `json:"findings"`
	// Suppressed counts the findings that a suppression has matched, and Omitted the warnings that there was no room for.
	Suppressed int `json:"suppressed"`
	Omitted    int `json:"omitted"`
}

// A Finding is one mistake at one place of one host's program. Repeats only raise its Count.
type Finding struct {
	Name    string        `json:"name"`
	Level   finding.Level `json:"level"`
	Host    string        `json:"host"`
	Adapter string        `json:"adapter"`
	Program string        `json:"program,omitempty"`
	PID     int           `json:"pid,omitempty"`
	Object  string        `json:"object,omitempty"`
	// Message says what happened, and Hardware what a real adapter would do. Their words may change.
	Message  string `json:"message"`
	Hardware string `json:"hardware"`
	Count    int    `json:"count"`
	// Stack is where it happened. It is empty if softib has not seen that.
	Stack   []finding.Frame `json:"stack"`
	Related []Site          `json:"related"`
}

// A Site is another place that a finding concerns.
type Site struct {
	Label string          `json:"label"`
	Stack []finding.Frame `json:"stack"`
}

func describe(f *finding.Finding) Finding {
	d := Finding{
		Name: f.Kind.Name, Level: f.Kind.Level, Host: cmp.Or(f.Host, f.Node), Adapter: f.Node, Object: f.Object,
		Message: f.Cause, Hardware: f.Kind.Hardware, Stack: framesOf(f.At), Related: []Site{},
	}
	if d.Object == "" && f.QP != 0 {
		d.Object = fmt.Sprintf("QP %#x", uint32(f.QP))
	}
	if s := mainStack(f); s != nil {
		d.Program, d.PID = s.Program, s.PID
	}
	for _, site := range f.Related {
		if frames := framesOf(site.Stack); len(frames) > 0 {
			d.Related = append(d.Related, Site{site.Label, frames})
		}
	}
	return d
}

// mainStack returns where a finding happened, or else the first other place that it concerns, or nil.
func mainStack(f *finding.Finding) *finding.Stack {
	s := f.At
	for _, site := range f.Related {
		s = cmp.Or(s, site.Stack)
	}
	return s
}

// framesOf leaves out the insides of the C library and rdma-core, but keeps the function that the program has called.
func framesOf(s *finding.Stack) []finding.Frame {
	frames := s.Frames()
	return append([]finding.Frame{}, frames[max(firstOwn(frames)-1, 0):]...)
}

func firstOwn(frames []finding.Frame) int {
	return slices.IndexFunc(frames, func(f finding.Frame) bool { return !f.IsSystem() })
}

// isWorthPrinting leaves out the notes on code that has no source lines, which is seldom the user's own.
func (f *Finding) isWorthPrinting() bool {
	own := firstOwn(f.Stack)
	return f.Level == finding.Warning || own >= 0 && f.Stack[own].File != ""
}

// stacks returns the finding's stack, and then those of the related places.
func (f *Finding) stacks() (all []Site) {
	if len(f.Stack) > 0 {
		all = append(all, Site{"it happened at", f.Stack})
	}
	return append(all, f.Related...)
}

// subject names the host, the process and the object.
func (f *Finding) subject() string {
	parts := []string{f.Host}
	if f.PID != 0 {
		parts = append(parts, fmt.Sprintf("%s (pid %d)", f.Program, f.PID))
	}
	if f.Object != "" {
		parts = append(parts, f.Object)
	}
	return strings.Join(parts, ", ")
}

// Text returns the finding for a person, in several lines.
func (f *Finding) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s: %s", f.Level, f.Name, f.subject())
	if f.Count > 1 {
		fmt.Fprintf(&b, " (%d times)", f.Count)
	}
	fmt.Fprintf(&b, "\n  %s.\n  On hardware: %s", capitalize(f.Message), f.Hardware)
	for _, site := range f.stacks() {
		fmt.Fprintf(&b, "\n  %s:", capitalize(site.Label))
		for i, frame := range site.Stack {
			fmt.Fprintf(&b, "\n    #%d %v", i, frame)
		}
	}
	return b.String()
}

// capitalize begins a sentence, unless its first word is a name in code.
func capitalize(text string) string {
	if word, _, _ := strings.Cut(text, " "); word == "" || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") != "" || word == "softib" {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// Warnings returns the findings that are not mere notes.
func (r *Report) Warnings() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Level != finding.Warning })
}

// Failures counts what fails a job under --strict=fail, with repeats.
func (r *Report) Failures() int {
	if r.Mode != Fail {
		return 0
	}
	n := r.Omitted
	for _, f := range r.Warnings() {
		n += f.Count
	}
	return n
}

// add takes in the report of another part.
func (r *Report) add(other Report) {
	if r.Findings = append(r.Findings, other.Findings...); other.Mode == Fail {
		r.Mode = Fail
	}
	r.Suppressed, r.Omitted = r.Suppressed+other.Suppressed, r.Omitted+other.Omitted
}

// encode returns the report as a file of the given name has it: as SARIF if that says so, and otherwise as JSON.
func (r *Report) encode(name string) ([]byte, error) {
	if name = strings.ToLower(name); strings.HasSuffix(name, ".sarif") || strings.HasSuffix(name, ".sarif.json") {
		var text bytes.Buffer
		err := r.WriteSARIF(&text)
		return text.Bytes(), err
	}
	text, err := json.MarshalIndent(r, "", "  ")
	return append(text, '\n'), err
}
