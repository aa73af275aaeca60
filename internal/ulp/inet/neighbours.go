package inet

import (
	"maps"
	"net/netip"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/ulp/netqp"
)

const (
	// reachableTime is how long an answer is trusted. After it, the next packet asks again.
	reachableTime = 15 * clock.Second
	// A neighbour is asked this many times, at this interval, before it is given up.
	solicitations   = 6
	solicitInterval = 500 * clock.Millisecond
	maxNeighbours   = 1 << 16
)

// Neighbours maps the IP addresses on one link to its own addresses, of type A.
type Neighbours[A comparable] struct {
	Clock *clock.Clock
	// Solicit asks who has target, on behalf of source.
	Solicit func(target, source netip.Addr)
	// Transmit sends an IP packet, and Abandon is given those whose neighbour does not answer.
	Transmit func(A, *netqp.Packet)
	Abandon  func(*netqp.Packet)
	// Discard is given each packet that is dropped while it waits for an answer, and the cause.
	Discard func(p *netqp.Packet, format string, args ...any)

	table map[netip.Addr]*neighbour[A]
	// nextPurge is the earliest time at which a full table is searched again for neighbours to forget.
	nextPurge clock.Time
}

type neighbour[A comparable] struct {
	address A
	known   bool
	heard   clock.Time
	// asked counts the solicitations that are unanswered.
	asked   int
	timer   clock.Timer
	waiting netqp.Backlog
}

// Send sends an IP packet to the neighbour with the address hop, once that is known.
func (t *Neighbours[A]) Send(hop netip.Addr, p *netqp.Packet) {
	n := t.table[hop]
	if n == nil {
		if n = t.add(hop); n == nil {
			t.Abandon(p)
			return
		}
	}
	if n.asked == 0 && (!n.known || t.Clock.Now()-n.heard > reachableTime) {
		source := IP(p.Data).Source()
		n.timer.Fire = func() { t.ask(n, hop, source) }
		n.timer.Fire()
	}
	if n.known {
		t.Transmit(n.address, p)
	} else if oldest := n.waiting.Add(p); oldest != nil {
		t.Discard(oldest, "a packet was dropped, because %d were already waiting for %v to answer", netqp.MaxBacklog, hop)
	}
}

func (t *Neighbours[A]) ask(n *neighbour[A], target, source netip.Addr) {
	if n.asked++; n.asked <= solicitations {
		t.Clock.After(&n.timer, solicitInterval)
		t.Solicit(target, source)
		return
	}
	delete(t.table, target)
	for _, p := range n.waiting.Take() {
		t.Abandon(p)
	}
}

// add returns nil if the table is full of neighbours in use.
func (t *Neighbours[A]) add(ip netip.Addr) *neighbour[A] {
	if t.table == nil {
		t.table = map[netip.Addr]*neighbour[A]{}
	}
	if now := t.Clock.Now(); len(t.table) >= maxNeighbours && now >= t.nextPurge {
		t.nextPurge = now + solicitInterval
		maps.DeleteFunc(t.table, func(_ netip.Addr, n *neighbour[A]) bool { return n.asked == 0 })
	}
	if len(t.table) >= maxNeighbours {
		return nil
	}
	t.table[ip] = new(neighbour[A])
	return t.table[ip]
}

// Learn records that ip is at address.
func (t *Neighbours[A]) Learn(ip netip.Addr, address A) {
	if t.table[ip] != nil || t.add(ip) != nil {
		t.Update(ip, address)
	}
}

// Update is Learn for a neighbour that is in the table already, and otherwise does nothing.
func (t *Neighbours[A]) Update(ip netip.Addr, address A) {
	n := t.table[ip]
	if n == nil {
		return
	}
	t.Clock.Stop(&n.timer)
	n.address, n.known, n.heard, n.asked = address, true, t.Clock.Now(), 0
	for _, p := range n.waiting.Take() {
		t.Transmit(address, p)
	}
}

// Lookup returns where ip was last heard of.
func (t *Neighbours[A]) Lookup(ip netip.Addr) (address A, known bool) {
	if n := t.table[ip]; n != nil {
		return n.address, n.known
	}
	return address, false
}

// Doubt has the next packet for address ask again who has its IP address.
func (t *Neighbours[A]) Doubt(address A) {
	for _, n := range t.table {
		if n.address == address {
			n.heard = -reachableTime
		}
	}
}

// Clear forgets all neighbours, and the packets that wait for them.
func (t *Neighbours[A]) Clear() {
	for _, n := range t.table {
		t.stopAsking(n, "a packet that was waiting for an address was dropped, because the interface's link changed")
	}
	t.table = nil
}

// Forget removes ip, because it has been heard of on another link.
func (t *Neighbours[A]) Forget(ip netip.Addr) {
	if n := t.table[ip]; n != nil {
		t.stopAsking(n, "a packet that was waiting for an address was dropped, because that address has been heard on another link")
		delete(t.table, ip)
	}
}

func (t *Neighbours[A]) stopAsking(n *neighbour[A], cause string) {
	t.Clock.Stop(&n.timer)
	for _, p := range n.waiting.Take() {
		t.Discard(p, "%s", cause)
	}
}
