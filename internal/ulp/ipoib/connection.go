package ipoib

import (
	"encoding/binary"
	"slices"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ulp/netqp"
)

// serviceOf returns the service at which the interface with a UD queue pair takes
// connections. The prefix is the one that Linux uses.
func serviceOf(qpn wire.QPN) uint64 { return 0x1000_0000_0000_0000 | uint64(qpn) }

// A connection carries packets from the side that asked for it. As in Linux, the other
// side makes one of its own, and nothing is retried: a loss ends the connection.
type connection struct {
	conn  *ibcm.Conn
	queue *netqp.Queue
	ready bool
	// mtu is the largest packet that the other side takes.
	mtu int
}

func (c *connection) close() {
	if c.conn != nil {
		c.conn.Close()
	}
	c.queue.Close()
}

func (d *driver) end(q *netqp.Queue) ibcm.End {
	return ibcm.End{QPN: q.QPN(), Private: d.private()}
}

// private is what we say of ourselves: our UD queue pair, and the longest message we take.
func (d *driver) private() []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(d.station.QPN())), ConnectedMTU+headerLen)
}

func (d *driver) reject(request *ibcm.Conn) {
	_ = request.Reject(mad.RejectByConsumer, d.private()) // it is new, and the data fits
}

// leastMTU is what each link must carry, for IPv4.
const leastMTU = 68

// offeredMTU returns the largest packet that another end takes, or 0 if what it says is of no use.
func offeredMTU(private []byte) int {
	const offSize, end = 4, 8
	if len(private) < end || binary.BigEndian.Uint32(private[offSize:]) < leastMTU+headerLen {
		return 0
	}
	return int(min(binary.BigEndian.Uint32(private[offSize:])-headerLen, ConnectedMTU))
}

func (d *driver) newQueue(port *ibcm.Port, failed func()) (*netqp.Queue, error) {
	return netqp.NewConnected(port, d.config.PKey, netqp.Handlers{
		Receive: func(p *netqp.Packet, _ *adapter.Completion) {
			p.Peer.ToGroup = false
			d.receive(p)
		},
		Failed: failed,
	})
}

func (p *peer) connect() {
	d := p.driver
	queue, err := d.newQueue(p.route.Port, p.lose)
	if err == nil {
		p.connection = &connection{queue: queue}
		p.connection.conn, err = d.config.CM.Connect(ibcm.Request{
			ServiceID: serviceOf(p.address.QPN()), Transport: mad.TransportRC,
			Primary: p.route, Local: d.end(queue), Handle: p.handle,
		})
	}
	if err != nil {
		p.lose()
	}
}

func (p *peer) handle(e ibcm.Event) {
	c := p.connection
	switch e.Kind {
	case ibcm.Replied:
		c.mtu = offeredMTU(c.conn.Remote.Private)
		if c.ready = c.mtu > 0 && c.queue.Connect(c.conn) == nil && c.conn.Establish() == nil; c.ready {
			p.driver.setMTU(p.address, c.mtu)
			p.flush()
		} else {
			p.lose()
		}
	case ibcm.Rejected, ibcm.TimedOut, ibcm.Disconnected:
		p.lose()
	default:
	}
}

func (d *driver) listen() {
	service := serviceOf(d.station.QPN())
	if d.config.CM.Listen(service, d.accept) == nil {
		d.service = service
	}
}

func (d *driver) accept(request *ibcm.Conn) {
	c := &connection{conn: request}
	drop := func() {
		d.accepted = slices.DeleteFunc(d.accepted, func(other *connection) bool { return other == c })
		c.close()
	}
	request.Handle = func(e ibcm.Event) {
		if e.Kind == ibcm.Rejected || e.Kind == ibcm.TimedOut || e.Kind == ibcm.Disconnected {
			drop()
		}
	}
	if request.Datagram || request.Transport != mad.TransportRC || request.Primary.PKey.Base() != d.config.PKey.Base() {
		d.reject(request)
		return
	}
	var err error
	if c.queue, err = d.newQueue(request.Primary.Port, drop); err != nil {
		d.reject(request)
		return
	}
	d.accepted = append(d.accepted, c)
	if c.queue.Connect(request) != nil || request.Accept(d.end(c.queue)) != nil {
		drop()
	}
}

// disconnect ends all connections, and forgets all paths.
func (d *driver) disconnect() {
	for _, p := range d.sortedPeers() {
		p.forget()
	}
	for _, c := range d.accepted {
		c.close()
	}
	if d.service != 0 {
		d.config.CM.Unlisten(d.service)
	}
	d.accepted, d.service = nil, 0
}
