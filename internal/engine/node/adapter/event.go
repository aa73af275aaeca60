package adapter

import (
	"slices"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
)

// An EventType is a kind of asynchronous event.
type EventType uint8

// The kinds of event.
const (
	EventCQError EventType = iota
	EventQPFatal
	EventQPRequestError
	EventQPAccessError
	EventEstablished
	EventSQDrained
	EventPathMigrated
	EventPathMigrationError
	EventDeviceFatal
	EventPortActive
	EventPortError
	EventLIDChange
	EventPKeyChange
	EventSMChange
	EventSRQError
	EventSRQLimit
	EventLastWQE
	EventReregister
	EventGIDChange

	noEvent EventType = 0xFF
)

// An Event concerns a port, or the whole adapter if Port is 0. The events of a QP, a CQ
// or an SRQ go to its own OnEvent.
type Event struct {
	Type EventType
	Port int
}

var portEvents = [...]EventType{
	node.BecameActive: EventPortActive, node.BecameInactive: EventPortError, node.LIDChanged: EventLIDChange,
	node.PKeysChanged: EventPKeyChange, node.GUIDsChanged: EventGIDChange, node.ManagerChanged: EventSMChange,
	node.Reregister: EventReregister,
}

// Subscribe has f called with each event of the adapter and its ports, until stop is called.
func (a *Adapter) Subscribe(f func(Event)) (stop func()) {
	stopped := false
	deliver := func(e Event) {
		a.AfterCopies(func() {
			if !stopped {
				f(e)
			}
		})
	}
	a.subscribers = append(a.subscribers, &deliver)
	var stops []func()
	for _, p := range a.Ports[1:] {
		stops = append(stops, p.Watch(func(c node.Change) { deliver(Event{portEvents[c], p.Number}) }))
	}
	return func() {
		stopped = true
		a.subscribers = slices.DeleteFunc(a.subscribers, func(s *func(Event)) bool { return s == &deliver })
		for _, stop := range stops {
			stop()
		}
	}
}

// Crash simulates a fatal error of the device: each QP and context goes to the error state, and
// subscribers get EventDeviceFatal. New and reset QPs then work again.
func (a *Adapter) Crash() { a.fail("an injected fault made the device fail") }

// Unplug is Crash, for an adapter that is about to be replaced.
func (a *Adapter) Unplug() { a.fail("the adapter was replaced") }

func (a *Adapter) fail(cause string) {
	a.Explain(why.Failure, 0, "%s", cause)
	for qp := range a.QPs() {
		if qp.attr.State != Reset {
			qp.enterError(noEvent)
		}
	}
	for e := range a.eecs.all() {
		if e.rcQP.attr.State != Reset {
			e.rcQP.enterError(noEvent)
		}
	}
	for _, deliver := range a.subscribers {
		(*deliver)(Event{Type: EventDeviceFatal})
	}
}

// An object is the part of a QP, a CQ or an SRQ that takes events.
type object struct {
	// OnEvent, if set, gets the object's asynchronous events until it is destroyed.
	OnEvent func(EventType)
	// Context is for the object's user.
	Context any
	// Made is where a program made the object, in a strict fabric.
	Made *finding.Stack

	adapter   *Adapter
	destroyed bool
}

// Adapter returns the adapter that the object belongs to.
func (o *object) Adapter() *Adapter { return o.adapter }

func (o *object) raise(event EventType) {
	if event == noEvent || o.OnEvent == nil {
		return
	}
	o.adapter.AfterCopies(func() {
		if !o.destroyed && o.OnEvent != nil {
			o.OnEvent(event)
		}
	})
}
