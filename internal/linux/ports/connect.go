//go:build linux

package ports

import (
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/sockaddr"
	"github.com/softib/softib/internal/linux/supervisor"
)

func (h *Host) connect(c *supervisor.Call, s socket, to netip.AddrPort) error {
	if s.fd == noCopy || !s.udp && !s.idle() || to.Addr().Is4() && !s.takesIPv4() {
		return supervisor.ErrProceed
	}
	t := h.table
	where := t.locate(to.Addr())
	if where == OtherPart || where == OtherMachine {
		c.Long()
	}
	r, err := h.findRoute(s.udp, to, where)
	for r.refused && !s.udp && where == Here && t.aboutToListen(to) {
		c.Long()
		time.Sleep(time.Millisecond)
		r, err = h.findRoute(s.udp, to, where)
	}
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.refused && !s.udp { // a UDP socket connects, and its server may come later
		return unix.ECONNREFUSED
	}
	defer t.letGo(s.inode)
	if b := t.byInode[s.inode]; r.leaves && b != nil && b.moved() {
		fresh, err := h.replace(c, s, b)
		if err != nil {
			return err
		}
		defer fresh.close()
		s = fresh
	}
	if s.udp {
		return h.connectUDP(s, to, r)
	}
	return h.connectTCP(s, to, r)
}

// listenGrace is how long after its bind a socket is expected to listen. Some servers, such as qperf's,
// tell the client their port first. On a cluster the network's delay hides that race. Here the client
// often runs first, on the server's own core.
const listenGrace = 250 * time.Millisecond

// aboutToListen reports whether the host at an address has only just bound that port.
func (t *Table) aboutToListen(to netip.AddrPort) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.bindings(portKey{false, to.Port()}), func(b *binding) bool {
		return b.host.addr == to.Addr() && b.covers(to.Addr()) && time.Since(b.since) < listenGrace
	})
}

// connectTCP only starts the handshake. On a blocking socket the program's own call then goes on:
// the kernel finds the socket connecting, ignores the address, and waits as it usually does.
func (h *Host) connectTCP(s socket, to netip.AddrPort, r route) error {
	if r.actual == to && !r.toHost {
		return supervisor.ErrProceed
	}
	if local := s.local(); r.toHost && local.Port() == 0 && local.Addr().IsUnspecified() {
		// The server is to see this host's address, and the kernel would choose 127.0.0.1.
		s.set(unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1)
		_ = s.bind(netip.AddrPortFrom(h.addr, 0)) // any loopback address can be bound
		s.set(unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 0)
	}
	flags, err := unix.FcntlInt(uintptr(s.fd), unix.F_GETFL, 0)
	if err != nil {
		return err
	}
	blocking := flags&unix.O_NONBLOCK == 0
	if blocking {
		_ = unix.SetNonblock(s.fd, true)    // its flags could be read
		defer unix.SetNonblock(s.fd, false) //nolint:errcheck // likewise
	}
	err = h.connectTo(s, to, r.actual)
	if blocking && err == unix.EINPROGRESS { //nolint:errorlint // it comes straight from the kernel
		return supervisor.ErrProceed
	}
	return err
}

func (h *Host) connectUDP(s socket, to netip.AddrPort, r route) error {
	t := h.table
	if r.actual == to && r.server == nil && !r.toHost {
		return supervisor.ErrProceed
	}
	if !r.toHost && t.hasForwarder(portKey{true, to.Port()}, to.Addr()) {
		r.actual = to // through the forwarder, replies come from the address that the program named
	}
	b, local := t.byInode[s.inode], s.local()
	if r.toHost && local.Addr().IsUnspecified() {
		if err := h.narrow(s, local); err != nil {
			return err
		}
		b = nil
	}
	if err := h.connectTo(s, to, r.actual); err != nil {
		return err
	}
	if b == nil {
		h.add(s, netip.AddrPortFrom(local.Addr(), 0)).client = true
	}
	return nil
}

// narrow moves a wildcard UDP socket to the host's address, which becomes its source address. It
// keeps its port. Disconnecting frees a port that the kernel chose, and so allows a second bind.
func (h *Host) narrow(s socket, local netip.AddrPort) error {
	if local.Port() != 0 {
		if err := s.disconnect(); err != nil || s.local().Port() != 0 {
			return err
		}
	}
	return s.bind(netip.AddrPortFrom(h.addr, local.Port()))
}

// connectTo connects to the real address, and records what the program takes it to be.
func (h *Host) connectTo(s socket, to, actual netip.AddrPort) error {
	if to.Addr().Is6() && actual.Addr().Is4() {
		s.set(unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0)
	}
	err := unix.Connect(s.fd, sockaddr.To(actual, s.v6))
	h.table.detours.note(flow{s.udp, s.local(), actual}, detour{to: to, connected: true})
	return err
}

// replace gives the program a new socket in place of one that we bound to a loopback address,
// from which Linux sends nothing to other machines. The caller closes the result.
func (h *Host) replace(c *supervisor.Call, s socket, b *binding) (socket, error) {
	fresh, err := newSocket(s.udp, s.v6)
	if err != nil {
		return fresh, err
	}
	fd := int(c.Arg(0))
	flags := c.Flags(fd)
	for _, option := range []int{unix.SO_KEEPALIVE, unix.SO_BROADCAST, unix.SO_LINGER, unix.SO_RCVTIMEO, unix.SO_SNDTIMEO} {
		copyOption(s, fresh, unix.SOL_SOCKET, option)
	}
	copyOption(s, fresh, unix.IPPROTO_TCP, unix.TCP_NODELAY)
	// The old socket still has the port. Where the new cannot share it, the kernel chooses another.
	for _, each := range []socket{s, fresh} {
		each.set(unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	}
	if !b.client {
		h.table.remove(s.inode)
		h.table.updateForwarders(b.key())
		_ = fresh.bind(b.name)
	}
	if err = unix.SetNonblock(fresh.fd, flags&unix.O_NONBLOCK != 0); err == nil {
		_, err = c.Install(fresh.fd, fd, flags)
	}
	if err != nil {
		fresh.close()
	}
	return fresh, err
}
