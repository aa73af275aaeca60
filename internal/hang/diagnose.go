package hang

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/finding"
)

// shownCauses is how many causes of one wait are put into words.
const shownCauses = 6

// A Wait is one thread that waits.
type Wait struct {
	Process *Process
	Thread  *Thread
	For     For
	// Doing completes a sentence that begins with the process.
	Doing string
	// Hung is set if something is wrong. Kind then names the mistake, unless it is no program's.
	Hung bool
	Kind *finding.Kind
	// Certain is set if nothing but a signal can end the wait.
	Certain bool

	causes []cause
	// open is set if the thread also waits for something that we know nothing of.
	open bool
}

// A cause is one way in which a wait could end, or one fact that keeps it from ending.
type cause struct {
	text string
	// kind names the mistake that it is, should the wait prove endless.
	kind *finding.Kind
	// fault is set if it is wrong even where the wait can end in another way.
	fault bool
	// open is set if it can end the wait by itself. Otherwise it can if the process in needs, if any, acts.
	open  bool
	needs *Process
}

func (w *Wait) add(c cause, format string, args ...any) {
	c.text = fmt.Sprintf(format, args...)
	w.causes = append(w.causes, c)
}

// Summary says in one sentence who waits, for what, and the main reason.
func (w *Wait) Summary() string {
	text := fmt.Sprintf("%v %s", w.Process, w.Doing)
	if w.Thread.ID != w.Process.PID {
		text = fmt.Sprintf("thread %d of %s", w.Thread.ID, text)
	}
	if len(w.causes) > 0 {
		text += ": " + w.causes[0].text
	}
	return text
}

// Details returns the reasons that Summary leaves out.
func (w *Wait) Details() (list []string) {
	for i := 1; i < len(w.causes); i++ {
		if i == shownCauses {
			return append(list, fmt.Sprintf("and %d more", len(w.causes)-i))
		}
		list = append(list, w.causes[i].text)
	}
	return list
}

// A Reach is what the fabric knows of the port that a QP's peer is at.
type Reach struct {
	// Host is empty if that is not known.
	Host string
	// Seen is set if the snapshot has all of that port's QPs.
	Seen bool
	// Fault says why no packet gets there, if none does.
	Fault string
}

type diagnosis struct {
	*Snapshot
	reach func(*QP) Reach
	peers map[qpAddress]peer
	waits map[*Process][]*Wait
	// stuck holds the processes that will never run again.
	stuck map[*Process]bool
}

// Diagnose returns the waits of all the processes that are not busy.
func Diagnose(s *Snapshot, reach func(*QP) Reach) (all []*Wait) {
	d := &diagnosis{s, reach, map[qpAddress]peer{}, map[*Process][]*Wait{}, map[*Process]bool{}}
	for i := range s.QPs {
		d.index(&s.QPs[i], nil)
	}
	for _, p := range s.Processes {
		for i := range p.QPs {
			d.index(&p.QPs[i], p)
		}
	}
	for _, p := range s.Processes {
		d.waits[p] = d.waitsOf(p)
		all = append(all, d.waits[p]...)
	}
	d.findStuck()
	for _, w := range all {
		d.judge(w)
	}
	return slices.DeleteFunc(all, d.isIdleHelper)
}

// isIdleHelper reports whether w is of a thread that, with nothing wrong, watches several files beside one that
// does the work. Middleware has such a thread, and leaves its CQs unarmed on purpose.
func (d *diagnosis) isIdleHelper(w *Wait) bool {
	return !w.Hung && w.Thread.ID != w.Process.PID && len(w.Thread.Files) > 1 &&
		slices.ContainsFunc(d.waits[w.Process], func(other *Wait) bool { return other.For == ForCompletion })
}

func (d *diagnosis) waitsOf(p *Process) (waits []*Wait) {
	for i := range p.Threads {
		if w := d.waitOf(p, &p.Threads[i]); w != nil {
			waits = append(waits, w)
		}
	}
	// A thread for events is often a helper, while the first thread does the work.
	onlyHelpers := !slices.ContainsFunc(waits, func(w *Wait) bool { return w.Thread.ID == p.PID || w.For != ForAsyncEvent && w.For != ForCMEvent })
	if len(p.Threads) > 0 && onlyHelpers && (len(waits) == 0 || len(p.QPs) > 0) {
		waits = append(waits, d.otherWait(p))
	}
	return waits
}

// IsAsleep reports whether each thread waits, with no timeout, for a file or a lock.
func (p *Process) IsAsleep() bool {
	return len(p.Threads) > 0 && !slices.ContainsFunc(p.Threads, func(t Thread) bool { return !t.Endless })
}

// findStuck begins with all the processes that are asleep, and takes away each that something could
// wake, until none is left to take. Those that remain wait only for each other, or for nothing.
func (d *diagnosis) findStuck() {
	for _, p := range d.Processes {
		d.stuck[p] = p.IsAsleep()
	}
	for changed := true; changed; {
		changed = false
		for _, p := range d.Processes {
			if d.stuck[p] && d.canWake(p) {
				d.stuck[p], changed = false, true
			}
		}
	}
}

// canWake reports whether any thread of a process could come out of its wait.
func (d *diagnosis) canWake(p *Process) bool {
	for i := range p.Threads {
		t := &p.Threads[i]
		j := slices.IndexFunc(d.waits[p], func(w *Wait) bool { return w.Thread == t && w.For != ForOther })
		switch {
		case j < 0:
			if t.Doing != Locked || !t.Endless {
				return true
			}
		case t.Doing != Running && !t.Endless, d.canEnd(d.waits[p][j]):
			return true
		}
	}
	// A process that only waits on locks may share them with another.
	return !slices.ContainsFunc(d.waits[p], func(w *Wait) bool { return w.For != ForOther })
}

func (d *diagnosis) canEnd(w *Wait) bool {
	return w.open || slices.ContainsFunc(w.causes, func(c cause) bool {
		return c.open || c.needs != nil && c.needs != w.Process && !d.stuck[c.needs]
	})
}

// judge decides whether a wait is a hang, names it, and puts its main cause first.
func (d *diagnosis) judge(w *Wait) {
	p := w.Process
	// A thread that polls may watch other things between polls, so it is never certain to be stuck.
	hopeless := w.For != ForOther && !d.canWake(p)
	w.Certain = hopeless && d.stuck[p]
	for i := range w.causes {
		c := &w.causes[i]
		if w.Certain && c.kind == nil && c.needs != nil {
			c.kind, c.text = finding.Deadlock, c.text+", because it waits too"
		}
		// With nothing posted, a program may be the passive target of reads and writes.
		idle := c.kind == finding.NothingPosted && (!w.Certain || len(p.Threads) > 1)
		c.fault = c.fault || hopeless && c.kind != nil && !idle
	}
	slices.SortStableFunc(w.causes, func(a, b cause) int { return cmp.Compare(a.rank(), b.rank()) })
	if w.Hung = len(w.causes) > 0 && w.causes[0].fault; w.Hung {
		w.Kind = w.causes[0].kind
	}
	w.Certain = w.Certain && w.Kind != nil
	if !w.Hung && len(w.causes) > 0 && w.causes[0].kind == nil {
		// The wait has a sound reason, so advice on what else could end it would read as blame.
		w.causes = slices.DeleteFunc(w.causes, func(c cause) bool { return c.kind == finding.CQNotArmed || c.kind == finding.CMNothingPending })
	}
}

// rank puts faults first, then sound reasons to wait, and last what may be a mistake. Kinds keep their order.
func (c *cause) rank() int {
	position, n := slices.Index(finding.Hangs, c.kind), len(finding.Hangs)
	switch {
	case c.fault && c.kind != nil:
		return position
	case c.fault:
		return n
	case c.kind == nil:
		return n + 1
	}
	return n + 2 + position
}
