package hosts

import (
	"context"
	"net"
	"net/netip"
)

// A TCPNetwork makes sockets where a host's programs do.
type TCPNetwork interface {
	Listen(netip.AddrPort) (net.Listener, error)
	Dial(context.Context, netip.AddrPort) (net.Conn, error)
}
