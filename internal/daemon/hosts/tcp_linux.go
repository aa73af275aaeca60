package hosts

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/supervisor"
)

// TCPNetworkOf returns the network of a host's programs.
func (svc *Service) TCPNetworkOf(name string) (TCPNetwork, error) {
	if !svc.Isolate {
		return sharedNetwork{}, nil
	}
	h, err := svc.Open(name)
	if err != nil {
		return nil, err
	}
	return ownNetwork{h.network}, nil
}

// An ownNetwork is the namespace of an isolated host.
type ownNetwork struct{ *supervisor.Network }

// socket makes a socket, and has prepare bind or connect it.
func (n ownNetwork) socket(a netip.AddrPort, prepare func(fd int, to unix.Sockaddr) error) (*os.File, error) {
	domain, to := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())})
	if a.Addr().Is4() {
		domain, to = unix.AF_INET, &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	fd, err := n.Socket(domain, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if err := prepare(fd, to); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		return nil, errors.Join(fmt.Errorf("%v: %w", a, err), unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), a.String()), nil
}

func (n ownNetwork) Listen(a netip.AddrPort) (net.Listener, error) {
	file, err := n.socket(a, func(fd int, to unix.Sockaddr) error {
		return errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(fd, to), unix.Listen(fd, unix.SOMAXCONN))
	})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FileListener(file)
}

// Dial does not wait for the peer, so a refusal shows at the first write.
func (n ownNetwork) Dial(_ context.Context, a netip.AddrPort) (net.Conn, error) {
	file, err := n.socket(a, unix.Connect)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FileConn(file)
}
