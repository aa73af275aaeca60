//go:build linux

package ports

import (
	"net/netip"

	"github.com/softib/softib/internal/linux/sockaddr"
)

// A flow is the traffic between two real addresses.
type flow struct {
	udp            bool
	client, server netip.AddrPort
}

// A detour records that a client named one address, and that we gave the kernel another.
type detour struct {
	to        netip.AddrPort
	connected bool
}

// maxDetours is how many of the latest detours we are sure to remember. We cannot tell when one
// is no longer needed: a server may accept a connection after its client has closed it.
const maxDetours = 1 << 16

type detours struct{ recent, older map[flow]detour }

// note records where a flow's client believes that it goes.
func (all *detours) note(f flow, d detour) {
	delete(all.older, f)
	if d.to == f.server {
		delete(all.recent, f)
		return
	}
	if all.recent == nil || len(all.recent) == maxDetours {
		all.older, all.recent = all.recent, map[flow]detour{}
	}
	all.recent[f] = d
}

func (all *detours) find(f flow) (detour, bool) {
	d, ok := all.recent[f]
	if !ok {
		d, ok = all.older[f]
	}
	return d, ok
}

// BoundName returns the address to which a program bound the socket that we have as fd.
func (h *Host) BoundName(fd int) netip.AddrPort {
	h.table.mu.Lock()
	defer h.table.mu.Unlock()
	if b := h.table.byInode[inodeOf(fd)]; b != nil {
		return b.name
	}
	name, _ := sockaddr.Local(fd)
	return name
}

// names returns a socket's two ends as its program knows them. Either is the zero AddrPort if the
// kernel's answer will do.
func (t *Table) names(s socket) (local, peer netip.AddrPort) {
	t.mu.Lock()
	defer t.mu.Unlock()
	realLocal, realPeer := s.local(), sockaddr.Peer(s.fd)
	if b := t.byInode[s.inode]; b != nil && b.moved() {
		local = b.name
		if realPeer.IsValid() && local.Addr().IsUnspecified() && realLocal.Addr().Is4() {
			local = netip.AddrPortFrom(b.host.addr, local.Port())
		}
	}
	// A client that named an IPv6 address may have reached a dual-stack server over IPv4.
	if d, isClient := t.detours.find(flow{s.udp, realLocal, realPeer}); isClient {
		if peer = d.to; d.to.Addr().Is6() && realPeer.Addr().Is4() {
			local = netip.AddrPortFrom(d.to.Addr(), realLocal.Port())
		}
	} else if d, isServer := t.detours.find(flow{s.udp, realPeer, realLocal}); isServer {
		if local = d.to; d.to.Addr().Is6() && realPeer.Addr().Is4() {
			peer = netip.AddrPortFrom(d.to.Addr(), realPeer.Port())
		}
	}
	return local, peer
}
