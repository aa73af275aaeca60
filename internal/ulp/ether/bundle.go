package ether

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

// A Cable is one Ethernet link of a Bundle.
type Cable struct {
	// Frames counts those that have crossed, from each end, but for LACP's.
	Frames [2]uint64

	pulled bool
	ends   [2]member
}

// Up reports whether the cable is plugged in, and both its ends have taken it into the bundle.
func (c *Cable) Up() bool { return c.ends[0].is(stateDistributing) && c.ends[1].is(stateDistributing) }

// A Bundle is an aggregate of cables between two ends, 0 and 1, which agree on it by LACP. Each
// conversation keeps to one of the cables that work, so its frames stay in order.
type Bundle struct {
	Cables []Cable
	// MTU bounds a frame's payload.
	MTU int
	// Receive has the function that is given the frames that reach each end.
	Receive [2]func(*netqp.Packet)
	// Mirror, if set, is given each PDU of LACP that has crossed.
	Mirror func(*netqp.Packet)

	clock *clock.Clock
	timer clock.Timer
}

// Start starts LACP between two systems. key tells the bundle from others of theirs.
func (b *Bundle) Start(c *clock.Clock, systems [2]MAC, key uint16) {
	for i := range b.Cables {
		for end, system := range systems {
			b.Cables[i].ends[end].self = identity{system, key, key<<8 | uint16(i+1)}
		}
	}
	b.clock, b.timer.Fire = c, b.tick
	b.tick()
}

// Stop ends LACP.
func (b *Bundle) Stop() { b.clock.Stop(&b.timer) }

func (b *Bundle) tick() {
	b.clock.After(&b.timer, lacpInterval)
	for i := range b.Cables {
		for end := range b.Cables[i].ends {
			b.Cables[i].ends[end].tick()
			b.speak(&b.Cables[i], end)
		}
	}
}

// speak sends a PDU from one end, and the answers to it.
func (b *Bundle) speak(c *Cable, end int) {
	for answer := !c.pulled; answer; end = 1 - end {
		p := c.ends[end].pdu()
		if answer = c.ends[1-end].hear(Frame(p.Data).Payload()); b.Mirror != nil {
			b.Mirror(p)
		} else {
			p.Free()
		}
	}
}

// Pull pulls a cable, or puts it back. Both ends notice at once.
func (b *Bundle) Pull(cable int, pulled bool) {
	c := &b.Cables[cable]
	if c.pulled = pulled; pulled {
		c.ends[0].forget()
		c.ends[1].forget()
	}
	b.speak(c, 0)
}

// Up reports whether any cable works.
func (b *Bundle) Up() bool { return b.choose(0, 0) != nil }

// choose returns the first cable from start on that an end may send by, or nil.
func (b *Bundle) choose(end, start int) *Cable {
	for i := range b.Cables {
		if c := &b.Cables[(start+i)%len(b.Cables)]; c.ends[end].is(stateDistributing) {
			return c
		}
	}
	return nil
}

// From returns the function with which one end sends a frame.
func (b *Bundle) From(end int) func(*netqp.Packet) {
	return func(p *netqp.Packet) {
		c := b.choose(end, int(conversation(p.Data)))
		if c == nil || len(p.Data) > b.MTU+HeaderLen+TagLen || Frame(p.Data).Destination() == slowProtocols {
			p.Free()
			return
		}
		c.Frames[end]++
		b.Receive[1-end](p)
	}
}

func conversation(f Frame) uint16 {
	const spread = 0x9E3779B1 // the golden ratio, since ports count up in steps
	hash, payload := uint32(f.Source()[5]^f.Destination()[5]), f.Payload()
	if f.Type() == typeVLAN && len(payload) >= TagLen {
		payload = payload[TagLen:]
	}
	if ip := inet.ParseIP(payload); ip != nil {
		hash += uint32(ip.Flow())
	}
	return uint16(hash * spread >> 16)
}
