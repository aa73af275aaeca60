package rds

import (
	"context"
	"fmt"
	"net/netip"
	"sync"

	"github.com/softib/softib/cm"
	"github.com/softib/softib/internal/engine/deferred"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/verbs"
)

// A transport is the RDS of one host. It starts with the host's first socket or peer, on the host's first
// device, and lasts as long as the fabric, because sequence numbers must outlive sockets.
type transport struct {
	start   sync.Once
	failure error // of the start
	device  *verbs.Device
	pd      *verbs.PD
	addr    netip.Addr
	hosts   sync.Map // what hostAt has found

	// mu guards the transport, its peers and its sockets.
	mu        deferred.Mutex
	dead      bool
	sockets   map[uint16]*Socket
	peers     map[netip.Addr]*peer
	congested congestionMap
	lastPort  uint16
}

func transportOf(dev *verbs.Device) (*transport, error) {
	at := host.Inside(dev)
	if err := at.NeedLiveClock(); err != nil {
		return nil, err
	}
	return transportOn(at.Directory, dev.Host())
}

func transportOn(d *host.Directory, name string) (*transport, error) {
	var t *transport
	d.Fabric.Do(func() {
		t = host.Shared(d, name, func(first *adapter.Adapter) *transport {
			return &transport{device: verbs.Attach(d, first, new(host.Scope)), mu: deferred.Mutex{Queue: &d.Deferred}}
		})
	})
	t.start.Do(func() { t.failure = t.open() })
	return t, t.failure
}

// wake starts the RDS of another host, as if that had run since it booted, so that it answers pings.
func (t *transport) wake(addr netip.Addr) {
	d := host.Inside(t.device).Directory
	var name string
	d.Fabric.Do(func() {
		if h, known := d.HostAt(addr); known && len(h.Adapters) > 0 {
			name = h.Name
		}
	})
	if name != "" {
		_, _ = transportOn(d, name) // then it rejects our request
	}
}

func (t *transport) open() error {
	t.sockets, t.peers = map[uint16]*Socket{}, map[netip.Addr]*peer{}
	self, err := cm.Resolve(t.device, "tcp", "localhost:0")
	if err != nil {
		return err
	}
	if t.pd, err = t.device.AllocPD(); err != nil {
		return err
	}
	listener, err := cm.Listen(t.device, "tcp", fmt.Sprint(":", servicePort))
	if err == nil {
		t.addr = self.IP
		go t.listen(listener)
	}
	return err
}

func (t *transport) listen(listener *cm.Listener) {
	for {
		request, err := listener.Next(context.Background())
		t.mu.Lock()
		if err != nil {
			break
		}
		t.peer(request.RemoteAddr().IP).offer(request)
		t.mu.Unlock()
	}
	defer t.mu.Unlock()
	t.dead = true
	for _, p := range t.peers {
		p.interrupt()
	}
	for _, s := range t.sockets {
		s.close()
	}
}

func (t *transport) peer(addr netip.Addr) *peer {
	p := t.peers[addr]
	if p == nil {
		p = &peer{transport: t, addr: addr, interrupt: func() {}}
		t.peers[addr], p.completed.Run = p, p.onCompletion
		go p.run()
	}
	return p
}

// deliver gives a message to the socket that it is for. One for no socket is dropped.
func (t *transport) deliver(from netip.Addr, h *header, data Payload) {
	s := t.sockets[h.to]
	switch {
	case h.to == 0 && t.isCongested(netip.AddrPortFrom(from, h.from)):
		// Answers would pile up at a socket that pings and never reads.
	case h.to == 0 && h.from != 0 && from == t.addr:
		t.deliver(from, &header{to: h.from}, Payload{})
	case h.to == 0 && h.from != 0: // a ping
		t.peer(from).enqueue(&message{header: header{to: h.from, flags: flagAckRequired}})
	case s != nil:
		if s.regions[h.usedKey].once {
			s.free(h.usedKey)
		}
		s.deliver(Datagram{netip.AddrPortFrom(from, h.from), data, h.cookie})
	}
}

// setCongested marks or clears a port, and tells each peer.
func (t *transport) setCongested(port uint16, on bool) {
	if t.congested.has(port) == on {
		return
	}
	t.congested.flip(port)
	for _, p := range t.peers {
		p.mapDue = true
		p.push()
	}
	if !on {
		t.announce(1 << (port % 64))
	}
}

// announce tells all sockets of ports that are congested no more.
func (t *transport) announce(ports uint64) {
	if ports == 0 {
		return
	}
	for _, s := range t.sockets {
		s.offerRoom()
		s.owner.Uncongested(ports)
	}
}

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// hostAt returns the main address of the host that has an address, which is how RDS knows it.
func (t *transport) hostAt(addr netip.Addr) (main netip.Addr, known bool) {
	if addr = addr.Unmap(); addr == loopback {
		return t.addr, true
	}
	if found, ok := t.hosts.Load(addr); ok {
		return found.(netip.Addr), true
	}
	at := host.Inside(t.device)
	at.Fabric.Do(func() {
		h, ok := at.HostAt(addr)
		main, known = h.Address, ok
	})
	if known {
		t.hosts.Store(addr, main)
	}
	return main, known
}

func (t *transport) unlocked(f func()) {
	t.mu.Unlock()
	defer t.mu.Lock()
	f()
}
