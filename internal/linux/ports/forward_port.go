//go:build linux

package ports

import (
	"net"
	"net/netip"
	"slices"
)

// updateForwarders opens the forwarders that a port needs, and closes the others. It tries again
// where the address was taken.
func (t *Table) updateForwarders(key portKey) {
	p := t.ports[key]
	if p == nil {
		return
	}
	groups := t.groupAddresses(key)
	needed := append(t.neededForwarders(key), groups...)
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
			p.forwarders[addr], _ = t.forward(at, at, key.udp, func(client netip.AddrPort) []netip.AddrPort {
				if slices.Contains(groups, addr) {
					return t.members(key, addr.Is6())
				}
				if b := t.serverForClient(key, addr, client); b != nil {
					return []netip.AddrPort{b.realFor(addr)}
				}
				return nil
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
