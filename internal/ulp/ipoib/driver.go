package ipoib

import (
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ulp/netqp"
)

// A driver is the part of a Link that uses verbs, the communication manager and the subnet
// administrator. It belongs to the fabric's lock.
type driver struct {
	link    *Link
	config  Config
	station *netqp.Station
	// connected is the present mode.
	connected bool
	// input is Link.input, kept here so that receiving a packet makes no closure.
	input func(*netqp.Packet)

	peers   map[Address]*peer
	pruneAt int
	// service is what we listen for, or 0. accepted are the connections made to it.
	service  uint64
	accepted []*connection
}

func (d *driver) start(l *Link) {
	d.link, d.config, d.connected, d.input, d.peers = l, l.config, l.config.Connected, l.input, map[Address]*peer{}
	d.station = netqp.NewStation(netqp.StationConfig{
		Stack: d.config.Stack, Ports: d.config.Ports,
		Broadcast: ibcm.JoinRequest{MGID: l.BroadcastAddress().GID(), PKey: d.config.PKey, Scope: d.config.Scope},
		Receive:   d.receive,
		Changed:   d.restart,
	})
	d.publish()
}

// publish stores the present address and MTU in the link, where they can be read without a lock.
func (d *driver) publish() {
	var flags byte
	if d.connected {
		flags = flagConnected
	}
	s := &linkState{address: makeAddress(flags, d.station.QPN(), d.station.Port().GID(0)), datagramMTU: usualMTU}
	if mtu := d.station.MTU(); mtu != 0 {
		s.datagramMTU = mtu - headerLen
	}
	d.link.state.Store(s)
}

// restart forgets all peers, and starts afresh with the present address.
func (d *driver) restart() {
	d.disconnect()
	if d.station.Up() && d.connected {
		d.listen()
	}
	d.publish()
	d.notify(d.link.client.Changed)
}

// notify has fn called with the stack's lock, unless the link is closed by then.
func (d *driver) notify(fn func()) {
	d.config.Stack.Notify(func() {
		if !d.link.closed {
			fn()
		}
	})
}

func (d *driver) lost(a Address) { d.notify(func() { d.link.client.Lost(a) }) }

// setMTU tells the link how long a packet a peer takes by its connection.
func (d *driver) setMTU(a Address, mtu int) {
	d.notify(func() {
		if d.link.lowMTUs[a] = mtu; mtu == ConnectedMTU {
			delete(d.link.lowMTUs, a)
		}
	})
}

func (d *driver) receive(p *netqp.Packet) { d.station.PassUp(d.input, p) }

// send takes a packet from Link.Send, which starts with the address that it is for.
func (d *driver) send(p *netqp.Packet) {
	if to := pullAddress(p); d.station.Up() {
		d.peer(to).send(p)
	} else {
		p.Free()
	}
}

// multicast takes a packet from Link.Multicast, which starts with the address of its group.
func (d *driver) multicast(p *netqp.Packet) {
	if mgid := pullAddress(p).GID(); mgid == d.station.Broadcast.MGID {
		d.station.SendAll(p)
	} else {
		d.station.SendGroup(p, mgid)
	}
}

func pullAddress(p *netqp.Packet) Address {
	a := Address(p.Data)
	p.Pull(len(a))
	return a
}

func (d *driver) close() {
	d.disconnect()
	d.station.Close()
}
