//go:build linux

package sockets

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

// A RouteEditor changes each datagram that the kernel sends to a program's rtnetlink socket.
// It must not change its argument.
type RouteEditor func(datagram []byte) []byte

// Serve implements supervisor.Socket, for Host.ServeRouteNetlink.
func (edit RouteEditor) Serve(c *supervisor.Call) (int, error) { return serveMessageCall(c, edit) }

func (RouteEditor) send(*supervisor.Call, *request) (int, error) { return 0, supervisor.ErrProceed }

// receive reads for the caller. The kernel answers a request before the send returns, so a socket is
// empty only if the caller waits for news. That wait is left to the kernel.
func (edit RouteEditor) receive(c *supervisor.Call, q *request) (receipt, error) {
	fd, err := c.Borrow(intArg(c, 0))
	if err != nil {
		return receipt{}, supervisor.ErrProceed
	}
	defer unix.Close(fd)
	if protocol, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PROTOCOL); err != nil || protocol != unix.NETLINK_ROUTE {
		return receipt{}, supervisor.ErrProceed
	}
	datagram, control, sender, err := readDatagram(fd, q.flags&unix.MSG_PEEK)
	if errors.Is(err, unix.EAGAIN) {
		return receipt{}, supervisor.ErrProceed
	} else if err != nil {
		return receipt{}, err
	}
	// A reader that has room only for the kernel's datagram gets that, and not part of ours.
	edited := datagram
	if sender.Pid == 0 {
		edited = edit(datagram)
	}
	if q.flags&unix.MSG_PEEK == 0 && trim(slices.Clone(q.data), len(edited)) < len(edited) {
		edited = datagram
	}
	got, err := deliver(c, q, edited, abi.Bytes(&sender))
	got.control = control
	return got, err
}

// readDatagram reads with a buffer of just the datagram's size. The kernel makes its datagrams as large
// as the largest buffer so far, but at least 3,776 bytes. So they stay that small, and a page holds them with our edits.
func readDatagram(fd, flags int) (datagram, control []byte, sender unix.RawSockaddrNetlink, err error) {
	const controlRoom = 256
	size, _, err := unix.Recvfrom(fd, nil, unix.MSG_PEEK|unix.MSG_TRUNC|unix.MSG_DONTWAIT)
	if err != nil {
		return nil, nil, sender, err
	}
	datagram, control = make([]byte, size), make([]byte, controlRoom)
	size, controlSize, _, from, err := unix.Recvmsg(fd, datagram, control, flags|unix.MSG_DONTWAIT)
	if err != nil {
		return nil, nil, sender, err
	}
	if from, ok := from.(*unix.SockaddrNetlink); ok {
		sender = unix.RawSockaddrNetlink{Family: unix.AF_NETLINK, Pid: from.Pid, Groups: from.Groups}
	}
	return datagram[:size], control[:controlSize], sender, nil
}
