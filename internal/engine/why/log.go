package why

import (
	"cmp"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
)

// Capacity is the number of distinct events of each kind that a Log keeps.
const Capacity = 4096

// A Log holds the latest events. Each kind has its own room, so that a storm of drops cannot push
// out a failure. The zero Log is empty.
type Log struct {
	rings map[Kind]*ring
	added int
}

// A ring holds the events of one kind.
type ring struct {
	entries []entry
	next    int // where the next event goes, once the ring is full
	index   map[identity]int
}

type entry struct {
	Event
	// order is its position among all the events that were added to the log.
	order int
}

// An identity is what the repeats of an event have in common.
type identity struct {
	place    Place
	cause    string
	from, to wire.LID
}

func (e *Event) identity() identity { return identity{e.Place, e.Cause, e.From, e.To} }

// Add records that e happened e.Count times, or once if that is 0.
func (l *Log) Add(e Event) {
	e.Count = max(e.Count, 1)
	r := l.ringOf(e.Kind)
	if i, repeated := r.index[e.identity()]; repeated {
		r.entries[i].Count += e.Count
		r.entries[i].Time = e.Time
		return
	}
	at := len(r.entries)
	if at < Capacity {
		r.entries = append(r.entries, entry{})
	} else {
		at, r.next = r.next, (r.next+1)%Capacity
		delete(r.index, r.entries[at].identity())
	}
	r.entries[at], r.index[e.identity()] = entry{e, l.added}, at
	l.added++
}

func (l *Log) ringOf(kind Kind) *ring {
	if l.rings == nil {
		l.rings = map[Kind]*ring{}
	}
	if l.rings[kind] == nil {
		l.rings[kind] = &ring{index: map[identity]int{}}
	}
	return l.rings[kind]
}

// Events returns a copy of the events, in the order in which each first happened.
func (l *Log) Events() (events []Event) {
	var all []*entry
	for _, r := range l.rings {
		for i := range r.entries {
			all = append(all, &r.entries[i])
		}
	}
	slices.SortFunc(all, func(a, b *entry) int { return cmp.Compare(a.order, b.order) })
	for _, e := range all {
		events = append(events, e.Event)
	}
	return events
}

// Clear forgets all events, and returns how many there were.
func (l *Log) Clear() (n int) {
	for _, r := range l.rings {
		n += len(r.entries)
	}
	l.rings = nil
	return n
}
