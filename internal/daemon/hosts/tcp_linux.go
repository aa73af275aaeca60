package hosts

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/ports"
	"github.com/softib/softib/internal/linux/supervisor"
)

// TCPNetworkOf returns the network of a host's programs.
func (svc *Service) TCPNetworkOf(name string) (TCPNetwork, error) {
	h, err := svc.Open(name)
	if err != nil {
		return nil, err
	}
	if h.ports != nil {
		return ownPorts{h.ports}, nil
	}
	return ownNetwork{h.network}, nil
}

// ownPorts is the network of a host that is not isolated.
type ownPorts struct{ *ports.Host }

// Listen listens at the machine's address itself, and enters the socket as the host's.
func (p ownPorts) Listen(a netip.AddrPort) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	l, err := config.Listen(context.Background(), "tcp", a.String())
	if err != nil {
		return nil, err
	}
	raw, err := l.(*net.TCPListener).SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { err = p.Host.Listen(int(fd), unix.SOMAXCONN) }) // it is open
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (p ownPorts) Dial(ctx context.Context, a netip.AddrPort) (net.Conn, error) {
	server, err := p.Resolve(a)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", a, err)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", server.String())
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
