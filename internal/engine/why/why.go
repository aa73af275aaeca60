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
	Note    Kind = "note"    // a strict fabric has seen something that sound programs also do
)

// IsPerPacket reports whether the kind happens to packets, so that one fault can cause thousands.
func (k Kind) IsPerPacket() bool { return k == Drop || k == NAK || k == Retry }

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
	// Reason is set for each drop of a packet, and for a request that got no answer.
	// Cause is for people: no code may depend on its words.
	Reason Reason
	Cause  string
	// Finding is the name of the program's mistake, if the event is one.
	Finding string
	// From and To are the LIDs of the packet concerned, or 0.
	From, To wire.LID

	// Count is how often it happened, and Time when it last did.
	Count int
	Time  clock.Time
}

func (e Event) String() string { return e.Place.String() + ": " + e.Cause }
