//go:build linux

package ports

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

// A forwarder listens at an address of the machine, and passes what comes to a host's socket.
type forwarder struct {
	table    *Table
	at       netip.AddrPort
	listener io.Closer
	choose   chooser
	// sign, unless nil, is an abstract Unix socket by which other fabrics know the listener for a forwarder.
	sign io.Closer
}

// A chooser returns the server for a client, or nil, and the address that the client is taken to
// have named. It is called with the table's lock.
type chooser func(client netip.AddrPort) (*binding, netip.AddrPort)

// maxForwarded keeps forwarding from using up our descriptors. A connection takes six.
func maxForwarded() int {
	limit := unix.Rlimit{Cur: 1024}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // the guess stands
	return int(min(limit.Cur/16, 1<<16))
}

func (t *Table) forward(at netip.AddrPort, udp bool, choose chooser) (*forwarder, error) {
	f := &forwarder{table: t, choose: choose}
	version := "6"
	if at.Addr().Is4() {
		version = "4"
	}
	if udp {
		conn, err := net.ListenUDP("udp"+version, net.UDPAddrFromAddrPort(at))
		if err != nil {
			return nil, err
		}
		f.listener, f.at = conn, addrPort(conn.LocalAddr())
		go f.forwardDatagrams(conn)
	} else {
		var config net.ListenConfig
		config.SetMultipathTCP(false)
		listener, err := config.Listen(t.life, "tcp"+version, at.String())
		if err != nil {
			return nil, err
		}
		f.listener, f.at = listener, addrPort(listener.Addr())
		go f.forwardConnections(listener.(*net.TCPListener))
	}
	if sign, err := net.ListenUnixgram("unixgram", signFor(udp, f.at)); err == nil {
		f.sign = sign
	}
	t.sweepWithin(urgentSweep)
	return f, nil
}

func signFor(udp bool, at netip.AddrPort) *net.UnixAddr {
	return &net.UnixAddr{Net: "unixgram", Name: fmt.Sprintf("@softib-forwarder %v udp=%t", at, udp)}
}

// close leaves the connections that have been made. f may be nil.
func (f *forwarder) close() {
	if f == nil {
		return
	}
	f.listener.Close()
	if f.sign != nil {
		f.sign.Close()
	}
}

func addrPort(a net.Addr) netip.AddrPort {
	return unmapped(a.(interface{ AddrPort() netip.AddrPort }).AddrPort())
}

func unmapped(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }

// target returns the real address of a client's server, and the address that the client named.
func (f *forwarder) target(client netip.AddrPort) (real, named netip.AddrPort, ok bool) {
	f.table.mu.Lock()
	defer f.table.mu.Unlock()
	b, named := f.choose(client)
	if b == nil {
		return real, named, false
	}
	return b.realFor(named.Addr()), named, true
}

// sourceFor returns the address from which to forward a client's traffic. A server that trusts
// loopback must not take a client from elsewhere for a local one.
func (f *forwarder) sourceFor(client, server netip.Addr) netip.Addr {
	if client.IsLoopback() && client.Is4() == server.Is4() {
		return client
	}
	if !client.IsLoopback() {
		f.table.mu.Lock()
		defer f.table.mu.Unlock()
		for _, a := range slices.Concat([]netip.Addr{f.at.Addr()}, f.table.machine.list()) {
			if a.IsGlobalUnicast() && a.Is4() == server.Is4() {
				return a
			}
		}
	}
	if server.Is4() {
		return localhost
	}
	return netip.IPv6Loopback()
}

// admit takes one of the places for a connection or a flow, if there is one. Call leave after.
func (f *forwarder) admit() bool {
	select {
	case f.table.forwarding <- struct{}{}:
		return true
	default:
		return false
	}
}

func (f *forwarder) leave() { <-f.table.forwarding }

// updateForwarders opens the forwarders that a port needs, and closes the others. It tries again
// where the address was taken.
func (t *Table) updateForwarders(key portKey) {
	p := t.ports[key]
	if p == nil {
		return
	}
	needed := t.neededForwarders(key)
	for addr, f := range p.forwarders {
		if !slices.Contains(needed, addr) {
			f.close()
			delete(p.forwarders, addr)
		}
	}
	for _, addr := range needed {
		if p.forwarders == nil {
			p.forwarders = map[netip.Addr]*forwarder{}
		}
		if at := netip.AddrPortFrom(addr, key.number); p.forwarders[addr] == nil {
			p.forwarders[addr], _ = t.forward(at, key.udp, func(client netip.AddrPort) (*binding, netip.AddrPort) {
				return t.serverForClient(key, addr, client), at
			})
		}
		t.sweepWithin(urgentSweep)
	}
	if len(p.bindings) == 0 {
		delete(t.ports, key)
	}
}

// neededForwarders lists the machine's addresses for which a port has a server that is not there itself.
func (t *Table) neededForwarders(key portKey) []netip.Addr {
	var addrs []netip.Addr
	for _, b := range t.bindings(key) {
		switch name := b.name.Addr(); {
		case !b.moved() || b.client || name == b.host.addr:
		case name.IsUnspecified():
			addrs = append(addrs, t.machine.list()...)
		default:
			addrs = append(addrs, name)
		}
	}
	slices.SortFunc(addrs, netip.Addr.Compare)
	return slices.DeleteFunc(slices.Compact(addrs), func(addr netip.Addr) bool {
		only, several := t.onlyServer(key, addr)
		// With several servers TCP is refused, but UDP sockets of hosts may be connected to the forwarder.
		return only == nil && (!several || !key.udp) || t.hasUnmoved(key, addr)
	})
}

// hasUnmoved reports whether a host's socket really has one of the machine's addresses.
func (t *Table) hasUnmoved(key portKey, addr netip.Addr) bool {
	return slices.ContainsFunc(t.bindings(key), func(b *binding) bool { return !b.moved() && b.covers(addr) })
}

// serverForClient chooses the server on the client's own host, if we know that, or else the only one.
func (t *Table) serverForClient(key portKey, addr netip.Addr, client netip.AddrPort) *binding {
	if key.udp {
		for _, sender := range t.bindings(portKey{true, client.Port()}) {
			if client.Addr().IsLoopback() && sender.realFor(client.Addr()) == client {
				if b := t.serverOn(sender.host.addr, key, addr); b != nil {
					return b
				}
			}
		}
	}
	b, _ := t.onlyServer(key, addr)
	return b
}

func (t *Table) closeForwarders(key portKey) {
	if p := t.ports[key]; p != nil {
		for _, f := range p.forwarders {
			f.close()
		}
		clear(p.forwarders)
	}
}

func (t *Table) hasForwarder(key portKey, addr netip.Addr) bool {
	return t.ports[key] != nil && t.ports[key].forwarders[addr] != nil
}

// takenByMachine reports whether a socket that is no fabric's kept a forwarder from an address.
func (t *Table) takenByMachine(key portKey, addr netip.Addr) bool {
	if t.ports[key] == nil {
		return false
	}
	if f, needed := t.ports[key].forwarders[addr]; !needed || f != nil {
		return false
	}
	sign, err := net.DialUnix("unixgram", nil, signFor(key.udp, netip.AddrPortFrom(addr, key.number)))
	if err == nil {
		sign.Close()
	}
	return err != nil
}
