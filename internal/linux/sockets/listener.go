//go:build linux

package sockets

import (
	"errors"
	"net/netip"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/sockaddr"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/sdp"
)

// An arrival is a connection that waits for accept: by SDP, or else a TCP socket.
type arrival struct {
	sdp  *sdp.Conn
	tcp  int
	peer netip.AddrPort
}

// A listener takes SDP connections and, if it stands in for a TCP socket, those of that too.
type listener struct {
	server *Server
	sdp    *sdp.Listener
	tcp    *os.File // or nil
	inbox  inbox
	names

	mu sync.Mutex
	options
}

// bind starts to listen for SDP at once, so that the port is known and taken.
func (s *Server) bind(local netip.AddrPort, v6 bool) (*listener, error) {
	inner, err := sdp.Listen(s.device(), local.String())
	if err != nil {
		return nil, err
	}
	return &listener{server: s, sdp: inner, names: names{local: addrPort(inner.Addr()), v6: v6}}, nil
}

// install puts l in the place of the socket that a call names.
func (l *listener) install(c *supervisor.Call, flags int) error {
	_, err := c.InstallDevice(supervisor.Device{Open: func(_ *supervisor.Call, d *supervisor.Descriptor) (supervisor.File, error) {
		l.inbox.descriptor = d
		go l.acceptSDP()
		if l.tcp != nil {
			go l.acceptTCP()
		}
		return l, nil
	}}, "sdp", intArg(c, 0), flags)
	if err != nil {
		l.Close()
	}
	return err
}

func (l *listener) acceptSDP() {
	for {
		conn, err := l.sdp.Accept()
		if err != nil {
			return
		}
		l.offer(&arrival{sdp: conn.(*sdp.Conn), peer: addrPort(conn.RemoteAddr())})
	}
}

func (l *listener) acceptTCP() {
	raw, err := l.tcp.SyscallConn()
	for err == nil {
		var a *arrival
		err = raw.Read(func(fd uintptr) bool {
			tcp, peer, err := unix.Accept4(int(fd), unix.SOCK_CLOEXEC)
			if err == nil {
				a = &arrival{tcp: tcp}
				a.peer, _ = sockaddr.From(peer)
			}
			return !errors.Is(err, unix.EAGAIN)
		})
		if a != nil {
			l.offer(a)
		} else {
			time.Sleep(10 * time.Millisecond) // we may be out of descriptors
		}
	}
}

func (l *listener) offer(a *arrival) {
	if !l.inbox.put(a) {
		a.drop()
	}
}

func (a *arrival) drop() {
	if a.sdp != nil {
		_ = a.sdp.Abort() // nobody else has closed it
	} else {
		unix.Close(a.tcp)
	}
}

// Serve implements supervisor.Socket.
func (l *listener) Serve(c *supervisor.Call) (int, error) {
	switch c.Number() {
	case unix.SYS_ACCEPT:
		return l.accept(c, 0)
	case unix.SYS_ACCEPT4:
		return l.accept(c, intArg(c, 3))
	case unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME:
		return 0, l.serveName(c)
	case unix.SYS_SETSOCKOPT, unix.SYS_GETSOCKOPT:
		return 0, l.option(c)
	case unix.SYS_LISTEN:
		return 0, nil
	}
	return 0, unix.EINVAL
}

func (l *listener) accept(c *supervisor.Call, flags int) (fd int, err error) {
	a := l.inbox.take()
	if a == nil {
		return 0, supervisor.ErrWait
	}
	if c.Arg(1) != 0 {
		if err := sockaddr.Give(c, c.Arg(1), c.Arg(2), sockaddr.Encode(a.peer, l.v6), true); err != nil {
			a.drop()
			return 0, err
		}
	}
	if a.sdp != nil {
		return l.server.installConn(c, a.sdp, &stream{names: names{v6: l.v6}, options: l.heirloom()}, supervisor.Named, flags)
	}
	defer a.drop()
	if err := unix.SetNonblock(a.tcp, flags&unix.SOCK_NONBLOCK != 0); err != nil {
		return 0, err
	}
	return c.Install(a.tcp, supervisor.Anywhere, flags)
}

func (l *listener) onTCP(f func(fd int)) {
	if raw, err := l.tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { f(int(fd)) }) // a call keeps the listener open
	}
}

func (l *listener) heirloom() (kept options) {
	if l.tcp != nil {
		l.onTCP(func(fd int) { kept = heirloomOf(fd) })
		return kept
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return heirloom(func(o option) []byte { return l.options[o] })
}

func (l *listener) option(c *supervisor.Call) (err error) {
	if l.tcp != nil {
		l.onTCP(func(fd int) { err = forwardOption(c, fd) })
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.serveOption(c, func(o option) []byte {
		if o == (option{unix.SOL_SOCKET, unix.SO_ACCEPTCONN}) {
			return intOption(1)
		}
		return l.streamOption(o)
	})
}

// Read implements supervisor.File.
func (*listener) Read(*supervisor.Call, uint64, int) (int, error) { return 0, unix.ENOTCONN }

// Write implements supervisor.File.
func (*listener) Write(*supervisor.Call, uint64, int) (int, error) { return 0, unix.EPIPE }

// Ioctl implements supervisor.File.
func (*listener) Ioctl(*supervisor.Call, uint32, uint64) (int, error) { return 0, unix.ENOTTY }

// Close implements supervisor.File.
func (l *listener) Close() {
	_ = l.sdp.Close() // the fabric may have gone first
	if l.tcp != nil {
		l.tcp.Close()
	}
	l.inbox.close()
	if a := l.inbox.take(); a != nil {
		a.drop()
	}
}
