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

type sharedNetwork struct{}

func (sharedNetwork) Listen(a netip.AddrPort) (net.Listener, error) {
	return net.Listen("tcp", a.String())
}

func (sharedNetwork) Dial(ctx context.Context, a netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", a.String())
}
