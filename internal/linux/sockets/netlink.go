//go:build linux

package sockets

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/sockaddr"
	"github.com/softib/softib/internal/linux/supervisor"
)

const (
	// maxNetlinkRequest is far more than any request of RDMA netlink.
	maxNetlinkRequest = 32 << 10
	// maxUnread is the most unread datagrams with which a socket still takes a request. The answer is always queued whole.
	maxUnread = 64
)

// A netlinkSocket is a socket of NETLINK_RDMA. Each request is answered before its send returns.
type netlinkSocket struct {
	server     *Server
	descriptor *supervisor.Descriptor
	kind       int

	mu     sync.Mutex
	name   unix.RawSockaddrNetlink
	unread [][]byte
	options
}

var kernelName = unix.RawSockaddrNetlink{Family: unix.AF_NETLINK}

func (s *Server) openNetlink(c *supervisor.Call, kind, flags int) (int, error) {
	if kind != unix.SOCK_RAW && kind != unix.SOCK_DGRAM {
		return 0, unix.ESOCKTNOSUPPORT
	}
	return c.InstallDevice(supervisor.Device{Open: func(_ *supervisor.Call, d *supervisor.Descriptor) (supervisor.File, error) {
		return messageFile{&netlinkSocket{server: s, descriptor: d, kind: kind, name: kernelName}}, nil
	}}, "netlink", supervisor.Trapped, flags)
}

func (n *netlinkSocket) control(c *supervisor.Call) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch c.Number() {
	case unix.SYS_BIND:
		return 0, n.bind(c)
	case unix.SYS_CONNECT: // the kernel is the only peer
		n.bindIfNeeded(c)
		return 0, nil
	case unix.SYS_GETSOCKNAME:
		return 0, sockaddr.Give(c, c.Arg(1), c.Arg(2), abi.Bytes(&n.name), true)
	case unix.SYS_GETPEERNAME:
		return 0, sockaddr.Give(c, c.Arg(1), c.Arg(2), abi.Bytes(&kernelName), true)
	case unix.SYS_SETSOCKOPT, unix.SYS_GETSOCKOPT:
		return 0, n.serveOption(c, n.initialOption)
	}
	return 0, unix.EOPNOTSUPP
}

func (n *netlinkSocket) initialOption(o option) []byte {
	const defaultBuffer = 212992
	return intOption(map[option]int{
		{unix.SOL_SOCKET, unix.SO_TYPE}: n.kind, {unix.SOL_SOCKET, unix.SO_DOMAIN}: unix.AF_NETLINK,
		{unix.SOL_SOCKET, unix.SO_PROTOCOL}: unix.NETLINK_RDMA, sendBuffer: defaultBuffer, receiveBuffer: defaultBuffer,
	}[o])
}

func (n *netlinkSocket) bind(c *supervisor.Call) error {
	var name unix.RawSockaddrNetlink
	if intArg(c, 2) < unix.SizeofSockaddrNetlink {
		return unix.EINVAL
	}
	if err := c.Process.Read(abi.Bytes(&name), c.Arg(1)); err != nil {
		return err
	}
	if name.Family != unix.AF_NETLINK || n.name.Pid != 0 && name.Pid != n.name.Pid {
		return unix.EINVAL
	}
	n.name = name
	n.bindIfNeeded(c)
	return nil
}

// bindIfNeeded gives the socket a port ID. It need not be unique, because an answer goes to the socket that asked.
func (n *netlinkSocket) bindIfNeeded(c *supervisor.Call) {
	if n.name.Pid == 0 {
		n.name.Pid = uint32(c.Process.Pid())
	}
}

func (n *netlinkSocket) send(c *supervisor.Call, q *request) (int, error) {
	size := trim(q.data, maxNetlinkRequest+1)
	if size > maxNetlinkRequest {
		return 0, unix.EMSGSIZE
	}
	datagram := make([]byte, size)
	if err := c.Process.ReadV(datagram, q.data); err != nil {
		return 0, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.unread) > maxUnread {
		return 0, unix.ENOBUFS
	}
	n.bindIfNeeded(c)
	n.unread = append(n.unread, n.server.Netlink.Answer(datagram, n.name.Pid)...)
	n.descriptor.SetReady(len(n.unread) > 0)
	return size, nil
}

func (n *netlinkSocket) receive(c *supervisor.Call, q *request) (receipt, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case len(n.unread) > 0:
	case q.flags&unix.MSG_DONTWAIT != 0:
		return receipt{}, unix.EAGAIN
	default:
		return receipt{}, supervisor.ErrWait
	}
	datagram := n.unread[0]
	if q.flags&unix.MSG_PEEK == 0 {
		n.unread = n.unread[1:]
		n.descriptor.SetReady(len(n.unread) > 0)
	}
	return deliver(c, q, datagram, abi.Bytes(&kernelName))
}

// Close implements supervisor.File.
func (*netlinkSocket) Close() {}
