//go:build linux

package ports

import (
	"math"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/sockaddr"
	"github.com/softib/softib/internal/linux/supervisor"
)

// sendTo leaves a datagram to the kernel, unless its destination or its source address must change.
func (h *Host) sendTo(c *supervisor.Call, s socket, to netip.AddrPort) (int, error) {
	size, flags := c.Arg(2), int(c.Arg(3))
	if !s.udp {
		return 0, h.fastOpen(to, flags)
	}
	if size > math.MaxUint16 || to.Port() == 0 || to.Addr().Is4() && !s.takesIPv4() {
		return 0, supervisor.ErrProceed
	}
	r, source := h.routeDatagram(s, to)
	if r.refused {
		return int(size), nil // Linux tells an unconnected sender nothing either
	}
	if s.fd == noCopy || r.actual == to && !source.IsValid() {
		return 0, supervisor.ErrProceed
	}
	data := make([]byte, size)
	if err := c.Process.Read(data, c.Arg(1)); err != nil {
		return 0, err
	}
	var control []byte
	if source.Is4() {
		control = unix.PktInfo4(&unix.Inet4Pktinfo{Spec_dst: source.As4()})
	} else if source.Is6() {
		control = unix.PktInfo6(&unix.Inet6Pktinfo{Addr: source.As16()})
	}
	return unix.SendmsgN(s.fd, data, control, sockaddr.To(r.actual, s.v6), flags|unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
}

// routeDatagram also returns the source address to use, or the zero Addr for the kernel's choice.
func (h *Host) routeDatagram(s socket, to netip.AddrPort) (r route, source netip.Addr) {
	t := h.table
	where := t.locate(to.Addr())
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.letGo(s.inode)
	b := t.byInode[s.inode]
	if b != nil && b.moved() {
		// A reply must come from the address that its request was sent to.
		if d, ok := t.detours.find(flow{true, to, b.actual}); ok && d.connected {
			return route{actual: to}, source
		} else if ok {
			return route{actual: to}, d.to.Addr()
		}
	}
	switch where {
	case OtherPart:
		r = route{actual: to, toHost: true}
	case OtherMachine:
		return route{actual: to}, source
	default:
		r = h.route(true, to, where)
	}
	if r.leaves && b != nil && b.moved() && b.name.Addr().IsUnspecified() {
		return r, machineSource(s, to) // in place of the loopback address that we bound it to
	}
	if r.refused || r.server == nil && !r.toHost || s.fd == noCopy {
		return r, source
	}
	if b == nil {
		if local := s.local(); local.Port() == 0 && s.bind(local) != nil {
			return r, source
		}
		b = h.adopt(s)
	}
	if to.Addr().Is6() && r.actual.Addr().Is4() {
		// An IPv4 socket cannot reply from an IPv6 address, but its forwarder can.
		return route{actual: to}, source
	}
	from := b.sourceFor(r, to.Addr())
	t.detours.note(flow{true, netip.AddrPortFrom(from, b.actual.Port()), r.actual}, detour{to: to})
	if from != b.actual.Addr() && (r.toHost || b.moved()) {
		source = from
	}
	return r, source
}

// machineSource returns the source address that has a socket's datagram leave as from a wildcard.
func machineSource(s socket, to netip.AddrPort) netip.Addr {
	if to.Addr().Is4() {
		return netip.IPv4Unspecified()
	}
	// For IPv6 the kernel would fall back on the socket's own address, so we ask what it would choose.
	trial, err := newSocket(true, true)
	if err != nil {
		return netip.Addr{}
	}
	defer trial.close()
	copyOption(s, trial, unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_IF)
	_ = unix.Connect(trial.fd, sockaddr.To(to, true)) // with no route, the datagram fails too
	return trial.local().Addr()
}

// sourceFor returns the address from which a socket's datagrams are to come.
func (b *binding) sourceFor(r route, to netip.Addr) netip.Addr {
	switch {
	case !b.name.Addr().IsUnspecified():
		return b.name.Addr()
	case r.toHost || b.moved() && to.Is4():
		return b.host.addr
	case r.actual.Addr().Is4() && r.actual.Addr().IsLoopback():
		return localhost
	}
	return to
}

// fastOpen checks a sendto on a TCP socket, which connects it if it has MSG_FASTOPEN.
func (h *Host) fastOpen(to netip.AddrPort, flags int) error {
	if flags&unix.MSG_FASTOPEN == 0 {
		return supervisor.ErrProceed
	}
	t := h.table
	where := t.locate(to.Addr())
	t.mu.Lock()
	defer t.mu.Unlock()
	if where == NoHost || where == Here {
		if r := h.route(false, to, where); r.refused {
			return unix.ECONNREFUSED
		} else if r.actual == to {
			return supervisor.ErrProceed
		}
	}
	return unix.EOPNOTSUPP // as where Fast Open is switched off, so the program calls connect
}
