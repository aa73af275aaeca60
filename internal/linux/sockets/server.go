//go:build linux

package sockets

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/linux/nldev"
	"github.com/softib/softib/internal/linux/ports"
	"github.com/softib/softib/internal/linux/sockaddr"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/verbs"
)

// A Server makes the sockets of one host. It is called without the fabric's lock.
type Server struct {
	// Netlink answers RDMA netlink. It is set before the first call.
	Netlink *nldev.Host

	directory *host.Directory
	adapter   *adapter.Adapter
	device    func() *verbs.Device
	ports     *ports.Host // nil if the host is isolated
}

// NewServer returns the server for the host whose first adapter is a. p is nil if the host is isolated.
func NewServer(d *host.Directory, a *adapter.Adapter, p *ports.Host) *Server {
	return &Server{directory: d, adapter: a, ports: p, device: sync.OnceValue(func() (dev *verbs.Device) {
		d.Fabric.Do(func() { dev = verbs.Attach(d, a, new(host.Scope)) })
		return dev
	})}
}

// Rules reads the rules for SDP, with the names of a fabric's hosts.
func (s *Server) Rules(text string) (Rules, error) {
	return ParseRules(text, func(name string) (addr netip.Addr, known bool) {
		s.directory.Fabric.Do(func() {
			h, ok := s.directory.Lookup(name)
			addr, known = h.Address, ok
		})
		return addr, known
	})
}

// Serve implements supervisor.Socket.
func (s *Server) Serve(c *supervisor.Call) (int, error) {
	switch c.Number() {
	case unix.SYS_CONNECT:
		return 0, s.divertConnect(c)
	case unix.SYS_LISTEN:
		return 0, s.divertListen(c)
	}
	const flagBits = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC
	family, kind, flags := intArg(c, 0), intArg(c, 1)&^flagBits, intArg(c, 1)&flagBits
	switch {
	case family == unix.AF_NETLINK:
		return s.openNetlink(c, kind, flags)
	case kind == unix.SOCK_SEQPACKET && family != supervisor.FamilySDP:
		return s.openRDS(c, flags)
	case kind == unix.SOCK_STREAM && family != supervisor.FamilyRDS:
		return (&stream{server: s, names: names{v6: family == supervisor.FamilySDP6}}).install(c, supervisor.Named, flags)
	}
	return 0, supervisor.ErrProceed
}

// note records, for softib why, something that the program is not told.
func (s *Server) note(format string, args ...any) {
	s.directory.Fabric.Do(func() { s.adapter.Explain(why.Warning, 0, format, args...) })
}

// chosen reports whether the caller's rules hold for an address. They are those in its own
// environment, or else those that its first ancestor on the host had.
func (s *Server) chosen(c *supervisor.Call, to netip.AddrPort) bool {
	dir, text := fmt.Sprintf("/proc/%d/", c.Process.Pid()), c.Divert()
	environment, _ := os.ReadFile(dir + "environ") // what cannot be read is empty
	for setting := range bytes.SplitSeq(environment, []byte{0}) {
		if own, ok := bytes.CutPrefix(setting, []byte(Variable+"=")); ok {
			text = string(own)
		}
	}
	rules, err := s.Rules(text)
	if err != nil {
		s.note("a socket stays on TCP: %v", err)
	}
	name, _ := os.ReadFile(dir + "comm")
	file, _ := os.Readlink(dir + "exe")
	return rules.Match([]string{strings.TrimSpace(string(name)), filepath.Base(file)}, to)
}

// borrowTCP returns our copy of the socket that a call names, if it is a TCP socket that is neither
// connected nor listening.
func (s *Server) borrowTCP(c *supervisor.Call) (fd int, ok bool) {
	const stateClosed = 7
	fd, err := c.Borrow(intArg(c, 0))
	if errors.Is(err, unix.EPERM) {
		s.note("a socket stays on TCP: this system forbids pidfd_getfd; in a container, add --cap-add SYS_PTRACE")
	}
	if err != nil {
		return 0, false
	}
	if info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil && info.State == stateClosed {
		return fd, true
	}
	unix.Close(fd)
	return 0, false
}

// replaceable reports whether another descriptor can take the place of the one that a call names.
func (s *Server) replaceable(c *supervisor.Call) bool {
	polled := c.Polled(intArg(c, 0))
	if polled {
		s.note("a socket stays on TCP: the program added it to an epoll set before it was connected or listening")
	}
	return !polled
}

func (s *Server) isHost(addr netip.Addr) (known bool) {
	s.directory.Fabric.Do(func() { _, known = s.directory.HostAt(addr) })
	return known
}

// divertConnect puts an SDP connection in the place of a TCP socket, unless the peer has no SDP listener.
func (s *Server) divertConnect(c *supervisor.Call) error {
	to, v6, err := sockaddr.Read(c, c.Arg(1), c.Arg(2))
	if err != nil || !s.isHost(to.Addr()) || !s.chosen(c, to) {
		return supervisor.ErrProceed
	}
	tcp, ok := s.borrowTCP(c)
	if !ok {
		return supervisor.ErrProceed
	}
	socket := &stream{names: names{v6: v6}, options: heirloomOf(tcp)}
	if unix.Close(tcp); !s.replaceable(c) {
		return supervisor.ErrProceed
	}
	conn, err := s.dial(c, to)
	if errors.Is(err, unix.ECONNREFUSED) {
		return supervisor.ErrProceed
	}
	if err == nil {
		_, err = s.installConn(c, conn, socket, intArg(c, 0), c.Flags(intArg(c, 0)))
	}
	return err
}

// divertListen puts a listener for both SDP and TCP in the place of a TCP socket.
func (s *Server) divertListen(c *supervisor.Call) error {
	tcp, ok := s.borrowTCP(c)
	if !ok {
		return supervisor.ErrProceed
	}
	local, v6 := sockaddr.Local(tcp)
	listen := unix.Listen
	if s.ports != nil {
		local, listen = s.ports.BoundName(tcp), s.ports.Listen
	}
	if local.Port() == 0 || !s.chosen(c, netip.AddrPortFrom(netip.Addr{}, local.Port())) || !s.replaceable(c) {
		unix.Close(tcp)
		return supervisor.ErrProceed
	}
	l, err := s.bind(local, v6)
	if err != nil {
		unix.Close(tcp)
		s.note("a listener stays on TCP: %v", err)
		return supervisor.ErrProceed
	}
	flags := c.Flags(intArg(c, 0))
	if err := errors.Join(listen(tcp, intArg(c, 1)), unix.SetNonblock(tcp, true)); err != nil {
		unix.Close(tcp)
		l.Close()
		return err
	}
	l.tcp = os.NewFile(uintptr(tcp), "listener")
	return l.install(c, flags)
}
