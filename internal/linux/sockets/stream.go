//go:build linux

package sockets

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/sockaddr"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/sdp"
)

const (
	// connectPatience allows for two lost requests. The call blocks meanwhile, even on a socket that should not.
	connectPatience = 10 * time.Second
	// afterlife is how long a socket keeps its names once its connection is over.
	afterlife = 10 * time.Second
)

// A stream is an SDP socket that is not listening.
type stream struct {
	server *Server
	pair   *pair
	theirs unix.Stat_t
	// life ends when the pair hangs up.
	life          context.Context
	hangUp, close func()

	mu sync.Mutex
	names
	options
	bound *listener // holds the port, from bind until listen or connect
	// pid and fd say where the program's end was last seen.
	pid, fd int
}

// install gives the caller the other end of a new pair.
func (s *stream) install(c *supervisor.Call, at, flags int) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pair, theirs, err := newPair(s.onHangUp)
	if err != nil {
		return 0, err
	}
	defer unix.Close(theirs)
	for o, value := range s.options {
		if o.level == unix.SOL_SOCKET {
			_ = unix.SetsockoptString(theirs, o.level, o.name, string(value)) // the program has been told that it worked
		}
	}
	s.pair, s.pid, s.close = pair, c.Process.Pid(), pair.close
	s.life, s.hangUp = context.WithCancel(context.Background())
	err = errors.Join(unix.SetNonblock(theirs, flags&unix.O_NONBLOCK != 0), unix.Fstat(theirs, &s.theirs))
	if err == nil {
		err = s.claim(c, theirs)
	}
	if err == nil {
		s.fd, err = c.Install(theirs, at, flags)
	}
	if err != nil {
		s.close()
	}
	return s.fd, err
}

// claim has s serve the calls on theirs, until a while after s.close.
func (s *stream) claim(c *supervisor.Call, theirs int) error {
	release, err := c.Claim(theirs, s)
	if err == nil {
		s.close = sync.OnceFunc(func() {
			s.hangUp()
			s.pair.close()
			time.AfterFunc(afterlife, release)
		})
	}
	return err
}

// onHangUp runs when the program has closed its end, or both directions are shut down.
func (s *stream) onHangUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hangUp()
	if s.unbind(); !s.remote.IsValid() {
		s.close()
	}
}

func (s *stream) unbind() {
	if s.bound != nil {
		s.bound.Close()
		s.bound = nil
	}
}

// installConn gives the caller a socket for a connection, or else aborts that. The socket has its family and options already.
func (s *Server) installConn(c *supervisor.Call, conn *sdp.Conn, socket *stream, at, flags int) (int, error) {
	socket.server, socket.local, socket.remote = s, addrPort(conn.LocalAddr()), addrPort(conn.RemoteAddr())
	fd, err := socket.install(c, at, flags)
	if err != nil {
		_ = conn.Abort() // nobody else has closed it
		return 0, err
	}
	go socket.relay(conn)
	return fd, nil
}

func (s *Server) dial(c *supervisor.Call, to netip.AddrPort) (*sdp.Conn, error) {
	c.Long()
	ctx, cancel := context.WithTimeout(context.Background(), connectPatience)
	defer cancel()
	conn, err := sdp.Dial(ctx, s.device(), to.String())
	switch {
	case err == nil, errors.Is(err, unix.ECONNREFUSED), errors.Is(err, unix.ENETDOWN):
		return conn, err
	case ctx.Err() != nil:
		return nil, unix.ETIMEDOUT
	}
	return nil, unix.EHOSTUNREACH
}

// Serve implements supervisor.Socket.
func (s *stream) Serve(c *supervisor.Call) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pid, s.fd = c.Process.Pid(), intArg(c, 0)
	switch number := c.Number(); {
	case number == unix.SYS_GETSOCKNAME || number == unix.SYS_GETPEERNAME:
		return 0, s.serveName(c)
	case number == unix.SYS_SETSOCKOPT || number == unix.SYS_GETSOCKOPT:
		if o := optionOf(c); o.level == unix.SOL_SOCKET && s.streamOption(o) == nil && o.name != unix.SO_REUSEPORT {
			if number == unix.SYS_SETSOCKOPT && slices.Contains(inherited, o) {
				_ = s.serveOption(c, nil) // the kernel finds the same fault
			}
			return 0, supervisor.ErrProceed // buffers, timeouts and errors are the pair's
		}
		return 0, s.serveOption(c, s.streamOption)
	case number == unix.SYS_CONNECT:
		return 0, s.connect(c)
	case number == unix.SYS_BIND && !s.local.IsValid():
		local, v6, err := sockaddr.Read(c, c.Arg(1), c.Arg(2))
		if err != nil {
			return 0, err
		}
		return 0, s.bind(local, v6)
	case number == unix.SYS_LISTEN && !s.remote.IsValid():
		return 0, s.listen(c)
	}
	return 0, unix.EINVAL
}

func (s *stream) bind(local netip.AddrPort, v6 bool) (err error) {
	if s.bound, err = s.server.bind(local, v6); err == nil {
		s.names = s.bound.names
	}
	return err
}

func (s *stream) listen(c *supervisor.Call) error {
	if s.bound == nil {
		if err := s.bind(netip.AddrPortFrom(netip.IPv6Unspecified(), 0), s.v6); err != nil {
			return err
		}
	}
	l := s.bound
	s.bound, l.options = nil, s.options
	return l.install(c, c.Flags(intArg(c, 0)))
}

func (s *stream) connect(c *supervisor.Call) error {
	if s.remote.IsValid() {
		return unix.EISCONN
	}
	to, v6, err := sockaddr.Read(c, c.Arg(1), c.Arg(2))
	if err != nil {
		return err
	}
	s.unbind()
	conn, err := s.server.dial(c, to)
	if err == nil {
		s.names = names{addrPort(conn.LocalAddr()), to, v6}
		go s.relay(conn)
	}
	return err
}
