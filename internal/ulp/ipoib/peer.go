package ipoib

import (
	"bytes"
	"maps"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/sa"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

// pathLife is how long a path is used before the administrator is asked for it again.
const pathLife = 30 * clock.Second

// A peer is an address that we send to.
type peer struct {
	driver  *driver
	address Address

	route   ibcm.Route // with a nil Port until it is known
	vector  node.Address
	askedAt clock.Time
	query   *sa.Query
	// waiting holds packets while there is no route, or the connection is not ready.
	waiting    netqp.Backlog
	connection *connection
}

func (d *driver) peer(address Address) *peer {
	p := d.peers[address]
	if p == nil {
		d.prune()
		p = &peer{driver: d, address: address}
		d.peers[address] = p
	}
	return p
}

// prune forgets the peers that have been idle, whenever their number has doubled.
func (d *driver) prune() {
	const slack = 256
	if len(d.peers) < d.pruneAt {
		return
	}
	for _, p := range d.sortedPeers() {
		if d.station.Env.Clock.Now()-p.askedAt > 2*pathLife {
			p.forget()
		}
	}
	d.pruneAt = 2*len(d.peers) + slack
}

// sortedPeers lists the peers in an order that is the same in each run.
func (d *driver) sortedPeers() []*peer {
	return slices.SortedFunc(maps.Values(d.peers), func(a, b *peer) int { return bytes.Compare(a.address[:], b.address[:]) })
}

// send takes a packet that has its header. ARP always goes by datagram. Neighbour discovery
// should too, but Linux sends it by connection.
func (p *peer) send(packet *netqp.Packet) {
	d := p.driver
	if now := d.station.Env.Clock.Now(); p.query == nil && (p.route.Port == nil || now-p.askedAt > pathLife) {
		p.askedAt = now
		p.query = d.station.Port().FindPath(sa.PathQuery{DGID: p.address.GID(), PKey: d.config.PKey | fullMember}, 0, p.found)
	}
	switch {
	case p.route.Port == nil:
		p.hold(packet)
	case !d.connected || !p.address.connected() || typeOf(packet) == inet.TypeARP:
		d.station.SendTo(packet, &p.vector, p.address.QPN())
	case p.connection == nil:
		p.hold(packet)
		p.connect()
	case !p.connection.ready:
		p.hold(packet)
	case len(packet.Data)-headerLen > p.connection.mtu:
		d.station.Drop(packet, "a packet is longer than the %d bytes that %v takes", p.connection.mtu, p.address)
	default:
		p.connection.queue.Send(packet)
	}
}

// hold keeps a packet until there is a way to the peer.
func (p *peer) hold(packet *netqp.Packet) {
	if oldest := p.waiting.Add(packet); oldest != nil {
		p.driver.station.Drop(oldest, "a packet was dropped, because %d were already waiting for a path or a connection to %v", netqp.MaxBacklog, p.address.GID())
	}
}

// fullMember is the membership bit of a P_Key.
const fullMember = 0x8000

func (p *peer) found(route ibcm.Route, err error) {
	p.query = nil
	switch {
	case err == nil:
		p.route, p.vector = route, route.Address()
		p.flush()
	case p.route.Port == nil:
		p.lose()
	}
}

func (p *peer) flush() {
	for _, packet := range p.waiting.Take() {
		if p.driver.peers[p.address] == p {
			p.send(packet)
		} else {
			p.abandon(packet)
		}
	}
}

func (p *peer) abandon(packet *netqp.Packet) {
	p.driver.station.Drop(packet, "a packet was dropped, because the interface got no path or no connection to %v", p.address.GID())
}

// lose gives the peer up. The next packet for it starts again.
func (p *peer) lose() {
	p.forget()
	p.driver.lost(p.address)
}

func (p *peer) forget() {
	delete(p.driver.peers, p.address)
	p.query.Cancel()
	for _, packet := range p.waiting.Take() {
		p.abandon(packet)
	}
	if p.connection != nil {
		p.connection.close()
		p.driver.setMTU(p.address, ConnectedMTU)
	}
}
