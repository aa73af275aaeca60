//go:build linux

package ports

import (
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// machineLoopback has the loopback addresses that stand for the machine, as 127.0.0.1 does.
// Hosts' addresses lie above it, unless a fabric file says otherwise.
var machineLoopback = netip.MustParsePrefix("127.0.0.0/16")

// A Location says where the host with some address is.
type Location int

// The locations.
const (
	NoHost Location = iota
	// Here is in this process.
	Here
	// OtherPart is in another process on this machine.
	OtherPart
	OtherMachine
)

// A Fabric knows the hosts.
type Fabric interface {
	Locate(host netip.Addr) Location
	// Meant returns the address of the host whose name resolvers read as addr, as they read 123 as 0.0.0.123. Any other stays.
	Meant(addr netip.Addr) netip.Addr
	// Ask has the part with the host at q.To give its [Table.Answer]. For a host on another machine,
	// it sets q.Remote and puts that machine's address in the answer.
	Ask(q Query) (netip.AddrPort, error)
	// ExplainDrop tells "softib why" that a forwarder has turned traffic away.
	ExplainDrop(cause string)
}

// A Query asks for the real address of a host's socket.
type Query struct {
	To  netip.AddrPort
	UDP bool
	// Remote says that the client is on another machine.
	Remote bool
}

// Answer returns the address to connect to, or the zero AddrPort if the host has no such socket.
func (t *Table) Answer(q Query) (netip.AddrPort, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := portKey{q.UDP, q.To.Port()}
	t.refresh(key)
	b := t.serverOn(q.To.Addr(), key, q.To.Addr())
	switch {
	case b == nil:
		return netip.AddrPort{}, nil
	case !q.Remote || b.actual.Addr().IsUnspecified():
		return b.realFor(q.To.Addr()), nil
	case b.remote == nil:
		server := func(netip.AddrPort) []netip.AddrPort { return []netip.AddrPort{b.actual} }
		var err error
		if b.remote, err = t.forward(netip.AddrPortFrom(netip.IPv4Unspecified(), 0), q.To, q.UDP, server); err != nil {
			return netip.AddrPort{}, err
		}
	}
	return b.remote.at, nil
}

// A route is where a host's traffic for some address goes.
type route struct {
	// actual is the real address, to give the kernel.
	actual netip.AddrPort
	// server is the socket there, if it is in the table.
	server *binding
	// toHost says that the address is that of a host on this machine.
	toHost bool
	// leaves says that the traffic leaves the machine.
	leaves bool
	// refused says that nobody may get the traffic.
	refused bool
}

func (t *Table) locate(addr netip.Addr) Location {
	if !addr.Is4() || !addr.IsLoopback() {
		return NoHost
	}
	return t.fabric.Locate(addr)
}

// Resolve returns the address at which the kernel has the TCP server that a program on the host
// would reach by connecting to an address.
func (h *Host) Resolve(to netip.AddrPort) (netip.AddrPort, error) {
	to = h.destination(to)
	r, err := h.findRoute(false, to, h.table.locate(to.Addr()))
	if r.refused {
		err = unix.ECONNREFUSED
	}
	return r.actual, err
}

// findRoute is route for any address. It is called without the table's lock, and may ask another part.
func (h *Host) findRoute(udp bool, to netip.AddrPort, where Location) (route, error) {
	t := h.table
	if where == NoHost || where == Here {
		t.mu.Lock()
		defer t.mu.Unlock()
		return h.route(udp, to, where), nil
	}
	actual, err := t.fabric.Ask(Query{To: to, UDP: udp})
	switch {
	case err != nil:
		return route{}, unix.EHOSTUNREACH
	case !actual.IsValid():
		return route{actual: to, toHost: true, refused: true}, nil
	}
	return route{actual: actual, toHost: where == OtherPart, leaves: where == OtherMachine}, nil
}

// route finds the way to an address, unless that is a host's in another part.
func (h *Host) route(udp bool, to netip.AddrPort, where Location) route {
	t, key, addr := h.table, portKey{udp, to.Port()}, to.Addr()
	if where == Here {
		b := t.serverOn(addr, key, addr)
		if b != nil && b.actual != to { // at its own address, the kernel knows whether it is still open
			t.refresh(key)
			b = t.serverOn(addr, key, addr)
		}
		if b == nil {
			return route{actual: to, toHost: true, refused: true}
		}
		return route{actual: b.realFor(addr), server: b, toHost: true}
	}
	if !addr.IsLoopback() && !slices.Contains(t.machine.list(), addr) {
		return route{actual: to, leaves: true}
	}
	t.refresh(key)
	if addr.Is4() && addr.IsLoopback() && !machineLoopback.Contains(addr) && !t.hasName(key, to) {
		return route{actual: to} // it may be the address of a host that was removed, or of another fabric's
	}
	b := t.serverOn(h.addr, key, addr)
	if b == nil && !t.takenByMachine(key, addr) {
		var several bool
		if b, several = t.onlyServer(key, addr); several {
			return route{actual: to, refused: true}
		}
	}
	if b == nil {
		return route{actual: to}
	}
	return route{actual: b.realFor(addr), server: b}
}

func (t *Table) hasName(key portKey, name netip.AddrPort) bool {
	return slices.ContainsFunc(t.bindings(key), func(b *binding) bool { return b.name == name })
}

// serverOn returns a host's socket for an address and port, or nil. As in Linux, a wildcard comes last.
func (t *Table) serverOn(host netip.Addr, key portKey, addr netip.Addr) (found *binding) {
	for _, b := range t.bindings(key) {
		if b.host.addr == host && b.serves(addr) && (found == nil || b.name.Addr() == addr) {
			found = b
		}
	}
	return found
}

// onlyServer returns the socket for one of the machine's addresses, if just one host has any.
func (t *Table) onlyServer(key portKey, addr netip.Addr) (b *binding, several bool) {
	var host *Host
	for _, b := range t.bindings(key) {
		if b.serves(addr) && !b.client {
			if host != nil && host != b.host {
				return nil, true
			}
			host = b.host
		}
	}
	if host == nil {
		return nil, false
	}
	return t.serverOn(host.addr, key, addr), false
}

// realFor returns where to send the socket's traffic for one of the addresses that it covers.
func (b *binding) realFor(addr netip.Addr) netip.AddrPort {
	if b.actual.Addr().IsUnspecified() {
		return netip.AddrPortFrom(addr, b.actual.Port())
	}
	return b.actual
}
