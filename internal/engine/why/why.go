// Package why remembers recent drops and failures, each with its place and its cause in
// plain words.
//
// It is part of the engine, and imports only clock and wire.
package why

import (
	"fmt"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
)

// A Kind is a class of event.
type Kind string

// The kinds of event.
const (
	Drop    Kind = "drop"    // a packet was discarded
	NAK     Kind = "nak"     // a responder turned a request down
	Retry   Kind = "retry"   // a requester sent again, or changed path
	Failure Kind = "failure" // a work request or a queue ended in error
	Refusal Kind = "refusal" // a verb or command was refused
	Warning Kind = "warning" // it worked here, but could fail on hardware
)

// A Place says where something happened.
type Place struct {
	Node string   // the node's name in the fabric
	Host string   // the host that holds the node, if any
	Port int      // 0 if no port is concerned
	QP   wire.QPN // 0 if no queue pair is concerned
}

func (p Place) String() string {
	switch {
	case p.QP != 0 && p.Host != "":
		return fmt.Sprintf("%s QP %#x", p.Host, uint32(p.QP))
	case p.QP != 0:
		return fmt.Sprintf("%s QP %#x", p.Node, uint32(p.QP))
	case p.Port != 0:
		return fmt.Sprintf("%s port %d", p.Node, p.Port)
	}
	return p.Node
}

// An Event is one thing that went wrong, perhaps many times over.
type Event struct {
	Place
	Kind Kind
	// Reason is set for each drop of a packet. Cause is for people: no code may depend on its words.
	Reason Reason
	Cause  string
	// From and To are the LIDs of the packet concerned, or 0.
	From, To wire.LID

	// Count is how often it happened, and Time when it last did.
	Count int
	Time  clock.Time
}

func (e Event) String() string { return e.Place.String() + ": " + e.Cause }

const (
	// Capacity is the number of distinct events that a Log keeps.
	Capacity = 4096
	// lookBack is how many events are searched for a repeat, so that a storm of a few
	// kinds does not push out everything else.
	lookBack = 32
)

// A Log is a ring of the latest events. The zero Log is empty.
type Log struct {
	ring []Event
	next int // where the next event goes, once the ring is full
}

// Add records that e happened e.Count times, or once if that is 0.
func (l *Log) Add(e Event) {
	e.Count = max(e.Count, 1)
	for back := 1; back <= min(lookBack, len(l.ring)); back++ {
		old := &l.ring[(l.next-back+len(l.ring))%len(l.ring)]
		if old.Cause == e.Cause && old.Place == e.Place && old.From == e.From && old.To == e.To {
			old.Count += e.Count
			old.Time = e.Time
			return
		}
	}
	if len(l.ring) < Capacity {
		l.ring = append(l.ring, e)
		return
	}
	l.ring[l.next] = e
	l.next = (l.next + 1) % Capacity
}

// Events returns a copy of the events, in the order in which each first happened.
func (l *Log) Events() []Event {
	return append(append([]Event(nil), l.ring[l.next:]...), l.ring[:l.next]...)
}
