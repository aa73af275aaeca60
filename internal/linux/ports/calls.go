//go:build linux

package ports

import (
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/sockaddr"
	"github.com/softib/softib/internal/linux/supervisor"
)

// Serve implements supervisor.Socket. It leaves every mistake in a call for the kernel to report.
func (h *Host) Serve(c *supervisor.Call) (int, error) {
	var addr netip.AddrPort
	var v6 bool
	var err error
	number := c.Number()
	switch number {
	case unix.SYS_SOCKET:
		return h.table.makeSocket(c)
	case unix.SYS_SETSOCKOPT:
		h.table.noteJoin(c)
		return 0, supervisor.ErrProceed
	case unix.SYS_BIND, unix.SYS_CONNECT:
		addr, v6, err = sockaddr.Read(c, c.Arg(1), c.Arg(2))
	case unix.SYS_SENDTO:
		addr, v6, err = sockaddr.Read(c, c.Arg(4), c.Arg(5))
	case unix.SYS_LISTEN, unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME:
	default:
		return 0, supervisor.ErrProceed
	}
	if err != nil {
		return 0, supervisor.ErrProceed
	}
	s, ok := h.table.socketOf(c)
	if !ok {
		return 0, supervisor.ErrProceed
	}
	defer s.close()
	// Of sockets and addresses of different families, Linux allows only this pair.
	if addr.IsValid() && v6 != s.v6 && (!s.v6 || !s.udp || number == unix.SYS_BIND) {
		return 0, supervisor.ErrProceed
	}
	switch {
	case number == unix.SYS_BIND:
		return 0, h.bind(s, addr)
	case number == unix.SYS_CONNECT:
		return 0, h.connect(c, s, h.destination(addr))
	case number == unix.SYS_SENDTO:
		return h.sendTo(c, s, h.destination(addr))
	case number != unix.SYS_LISTEN:
		return 0, h.table.giveName(c, s)
	case s.udp:
		return 0, supervisor.ErrProceed
	}
	return 0, h.listen(s, int(int32(c.Arg(1))))
}

// destination returns the address that a client means. It follows Linux in taking the wildcard for loopback.
func (h *Host) destination(a netip.AddrPort) netip.AddrPort {
	a = netip.AddrPortFrom(h.table.fabric.Meant(a.Addr()), a.Port())
	switch a.Addr() {
	case netip.IPv4Unspecified():
		return netip.AddrPortFrom(localhost, a.Port())
	case netip.IPv6Unspecified():
		return netip.AddrPortFrom(netip.IPv6Loopback(), a.Port())
	}
	return a
}

func descriptorPath(thread, fd int) string { return fmt.Sprintf("/proc/%d/fd/%d", thread, fd) }

// socketOf returns the socket that a call names, if it is one for us. The caller closes it.
func (t *Table) socketOf(c *supervisor.Call) (socket, bool) {
	theirs := int(int32(c.Arg(0)))
	s, ok := socketAt(descriptorPath(c.Thread, theirs))
	if !ok {
		return s, false
	}
	fd, err := c.Borrow(theirs)
	if err != nil {
		s.fd = t.retainedCopy(s.inode)
		return s, true
	}
	if s.fd = fd; !s.sharesOurNetwork() {
		s.close()
		return s, false
	}
	return s, true
}

func (t *Table) giveName(c *supervisor.Call, s socket) error {
	name, peer := t.names(s)
	if c.Number() == unix.SYS_GETPEERNAME {
		name = peer
	}
	if !name.IsValid() {
		return supervisor.ErrProceed
	}
	return sockaddr.Give(c, c.Arg(1), c.Arg(2), sockaddr.Encode(name, s.v6), true)
}
