package workload

import "sort"

// A Label is how a file refers to an operation: a number, perhaps after some letters.
type Label struct {
	Prefix string
	Number uint64
}

// A Dependency is a reader's note that one operation requires another.
type Dependency struct {
	Op, Before Label
	OnStart    bool
	// Optional ones are dropped if Before is never defined.
	Optional bool
	Line     int
}

// Labels joins the operations of one rank by their labels, which may be used before they are defined.
//
// Programs number their labels in order, so a series is stored as its start and its steps.
// A rank of any length then takes little memory.
type Labels struct {
	builder *Builder
	// series are in rising order of their numbers. Others has the labels that came out of order.
	series map[string][]series
	others map[Label]ID
	// waiting has the dependencies that need each label which is not defined yet.
	waiting map[Label][]Dependency
}

// A series is labels whose numbers and IDs both rise in equal steps.
type series struct {
	number, numberStep uint64
	id, idStep, count  ID
}

func (s *series) last() uint64 { return s.number + s.numberStep*uint64(s.count-1) }

// NewLabels starts the labels of a rank.
func (b *Builder) NewLabels() *Labels {
	return &Labels{b, make(map[string][]series), make(map[Label]ID), make(map[Label][]Dependency)}
}

func (l *Labels) find(label Label) (ID, bool) {
	all := l.series[label.Prefix]
	if i := sort.Search(len(all), func(i int) bool { return all[i].last() >= label.Number }); i < len(all) {
		if s := &all[i]; label.Number >= s.number && (label.Number-s.number)%s.numberStep == 0 {
			return s.id + s.idStep*ID((label.Number-s.number)/s.numberStep), true
		}
	}
	id, ok := l.others[label]
	return id, ok
}

// Define gives the latest operation a label. It reports false if another has that label.
func (l *Labels) Define(label Label, id ID) bool {
	if _, taken := l.find(label); taken {
		return false
	}
	l.store(label, id)
	waiting := l.waiting[label]
	delete(l.waiting, label)
	for _, d := range waiting {
		l.Require(d)
	}
	return true
}

func (l *Labels) store(label Label, id ID) {
	all := l.series[label.Prefix]
	if len(all) > 0 {
		switch s := &all[len(all)-1]; {
		case label.Number < s.last():
			l.others[label] = id
			return
		case s.count == 1:
			s.numberStep, s.idStep, s.count = label.Number-s.number, id-s.id, 2
			return
		case label.Number-s.last() == s.numberStep && id == s.id+s.idStep*s.count:
			s.count++
			return
		}
	}
	l.series[label.Prefix] = append(all, series{number: label.Number, numberStep: 1, id: id, count: 1})
}

// Require adds a dependency, now or when both its labels have been defined.
func (l *Labels) Require(d Dependency) {
	op, hasOp := l.find(d.Op)
	before, hasBefore := l.find(d.Before)
	switch {
	case !hasOp:
		l.waiting[d.Op] = append(l.waiting[d.Op], d)
	case !hasBefore:
		l.waiting[d.Before] = append(l.waiting[d.Before], d)
	default:
		l.builder.Require(op, before, d.OnStart)
	}
}

// Undefined returns the first dependency that needs a label which was never defined, and that label.
func (l *Labels) Undefined() (first Dependency, missing Label, found bool) {
	for label, waiting := range l.waiting {
		for _, d := range waiting {
			if !d.Optional && (!found || d.Line < first.Line || d.Line == first.Line && label.Number < missing.Number) {
				first, missing, found = d, label, true
			}
		}
	}
	return first, missing, found
}
