//go:build linux

package sockets

import (
	"net"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/cm"
	"github.com/softib/softib/internal/linux/sockaddr"
	"github.com/softib/softib/internal/linux/supervisor"
)

func intArg(c *supervisor.Call, i int) int { return int(int32(c.Arg(i))) }

// names are the two ends of a socket. Either may be unset.
type names struct {
	local, remote netip.AddrPort
	v6            bool
}

// serveName serves getsockname and getpeername.
func (n *names) serveName(c *supervisor.Call) error {
	a := n.local
	if c.Number() == unix.SYS_GETPEERNAME {
		if a = n.remote; !a.IsValid() {
			return unix.ENOTCONN
		}
	}
	return sockaddr.Give(c, c.Arg(1), c.Arg(2), sockaddr.Encode(a, n.v6), true)
}

func addrPort(a net.Addr) netip.AddrPort {
	own, _ := a.(cm.Addr)
	return netip.AddrPortFrom(own.IP, uint16(own.Port))
}
