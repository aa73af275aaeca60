//go:build linux

package sockets

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/sockaddr"
	"github.com/softib/softib/internal/linux/supervisor"
)

const maxVector = 1024

// A request is the arguments of any call that sends or receives.
type request struct {
	data           []supervisor.Range
	flags          int
	name, nameSize uint64
	// control is the messages to send, or the room for them.
	control supervisor.Range
}

// A receipt is what a call that receives gives back, beside the data.
type receipt struct {
	n, flags      int
	name, control []byte
}

// A messageHeader is struct msghdr.
type messageHeader struct {
	name, nameSize, vector, vectorLen uint64
	control                           supervisor.Range
	flags                             uint64
}

func one(addr, size uint64) []supervisor.Range { return []supervisor.Range{{Addr: addr, Len: size}} }

// structOf returns the kernel structure that starts b, if b is long enough.
func structOf[T any](b []byte) (v T, ok bool) {
	if ok = len(b) >= len(abi.Bytes(&v)); ok {
		copy(abi.Bytes(&v), b)
	}
	return v, ok
}

// readVector reads an array of struct iovec.
func readVector(c *supervisor.Call, at, count uint64) ([]supervisor.Range, error) {
	if count > maxVector {
		return nil, unix.EMSGSIZE
	}
	return c.ReadVector(at, count)
}

// A messenger is a socket that sends and receives whole messages.
type messenger interface {
	send(*supervisor.Call, *request) (int, error)
	receive(*supervisor.Call, *request) (receipt, error)
}

// A messageSocket is a messenger that softib implements whole.
type messageSocket interface {
	messenger
	// control serves the socket calls that carry no message, such as bind and setsockopt.
	control(*supervisor.Call) (int, error)
	Close()
}

// A messageFile makes a messageSocket a supervisor.File and a supervisor.Socket.
type messageFile struct{ messageSocket }

// Serve implements supervisor.Socket.
func (f messageFile) Serve(c *supervisor.Call) (int, error) {
	switch c.Number() {
	case unix.SYS_SENDTO, unix.SYS_RECVFROM, unix.SYS_SENDMSG, unix.SYS_RECVMSG:
		return serveMessageCall(c, f.messageSocket)
	}
	return f.control(c)
}

// Read implements supervisor.File.
func (f messageFile) Read(c *supervisor.Call, addr uint64, size int) (int, error) {
	got, err := f.receive(c, &request{data: one(addr, uint64(size))})
	return got.n, err
}

// Write implements supervisor.File.
func (f messageFile) Write(c *supervisor.Call, addr uint64, size int) (int, error) {
	return f.send(c, &request{data: one(addr, uint64(size))})
}

// Ioctl implements supervisor.File.
func (messageFile) Ioctl(*supervisor.Call, uint32, uint64) (int, error) { return 0, unix.ENOTTY }

func serveMessageCall(c *supervisor.Call, r messenger) (int, error) {
	switch c.Number() {
	case unix.SYS_SENDTO:
		return r.send(c, &request{data: one(c.Arg(1), c.Arg(2)), flags: intArg(c, 3), name: c.Arg(4), nameSize: c.Arg(5)})
	case unix.SYS_RECVFROM:
		got, err := r.receive(c, &request{data: one(c.Arg(1), c.Arg(2)), flags: intArg(c, 3)})
		if err == nil && c.Arg(4) != 0 {
			err = sockaddr.Give(c, c.Arg(4), c.Arg(5), got.name, true)
		}
		return got.n, err
	}
	return serveWithHeader(c, r)
}

// serveWithHeader serves sendmsg and recvmsg.
func serveWithHeader(c *supervisor.Call, r messenger) (int, error) {
	var h messageHeader
	if err := c.Process.Read(abi.Bytes(&h), c.Arg(1)); err != nil {
		return 0, err
	}
	vector, err := readVector(c, h.vector, h.vectorLen)
	if err != nil {
		return 0, err
	}
	q := &request{vector, intArg(c, 2), h.name, h.nameSize, h.control}
	if c.Number() == unix.SYS_SENDMSG {
		return r.send(c, q)
	}
	got, err := r.receive(c, q)
	if err != nil {
		return 0, err
	}
	if h.control.Len = min(h.control.Len, uint64(len(got.control))); int(h.control.Len) < len(got.control) {
		got.flags |= unix.MSG_CTRUNC
	}
	if h.flags = uint64(got.flags); h.name != 0 {
		err, h.nameSize = c.Process.Write(got.name[:min(len(got.name), int(uint32(h.nameSize)))], h.name), uint64(len(got.name))
	}
	return got.n, errors.Join(err, c.Process.Write(got.control[:h.control.Len], h.control.Addr), c.Process.Write(abi.Bytes(&h), c.Arg(1)))
}

// trim cuts ranges down to at most limit bytes in all, and returns how many they have.
func trim(ranges []supervisor.Range, limit int) (total int) {
	for i := range ranges {
		ranges[i].Len = min(ranges[i].Len, uint64(limit-total))
		total += int(ranges[i].Len)
	}
	return total
}

// deliver gives the caller as much of a message as it has room for.
func deliver(c *supervisor.Call, q *request, message, sender []byte) (receipt, error) {
	got := receipt{n: trim(q.data, len(message)), name: sender}
	err := c.Process.WriteV(message[:got.n], q.data)
	if got.n < len(message) {
		got.flags = unix.MSG_TRUNC
	}
	if q.flags&unix.MSG_TRUNC != 0 {
		got.n = len(message)
	}
	return got, err
}
