//go:build linux

package sockets

import (
	"errors"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/sockaddr"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/ulp/rds"
)

const (
	maxVector = 1024
	// maxControl bounds the control messages of one call, as net.core.optmem_max does.
	maxControl = 20 << 10
)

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

func bytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }

// structOf returns the kernel structure that starts b, if b is long enough.
func structOf[T any](b []byte) (v T, ok bool) {
	if ok = len(b) >= len(bytesOf(&v)); ok {
		copy(bytesOf(&v), b)
	}
	return v, ok
}

// readVector reads an array of struct iovec.
func readVector(c *supervisor.Call, at, count uint64) ([]supervisor.Range, error) {
	if count > maxVector {
		return nil, unix.EMSGSIZE
	}
	vector := make([]supervisor.Range, count)
	return vector, c.Process.Read(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(vector))), uintptr(count)*unsafe.Sizeof(vector[0])), at)
}

func (r *rdsSocket) serveMessage(c *supervisor.Call) (int, error) {
	var h messageHeader
	if err := c.Process.Read(bytesOf(&h), c.Arg(1)); err != nil {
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
	return got.n, errors.Join(err, c.Process.Write(got.control[:h.control.Len], h.control.Addr), c.Process.Write(bytesOf(&h), c.Arg(1)))
}

// trim cuts ranges down to at most limit bytes in all, and returns how many they have.
func trim(ranges []supervisor.Range, limit int) (total int) {
	for i := range ranges {
		ranges[i].Len = min(ranges[i].Len, uint64(limit-total))
		total += int(ranges[i].Len)
	}
	return total
}

// wait has a call wait for what it lacks, or fail for the lack of it.
func (r *rdsSocket) wait(c *supervisor.Call, q *request, lack error, timeout option) error {
	if q.flags&unix.MSG_DONTWAIT != 0 || errors.Is(lack, unix.ENOBUFS) && c.Flags(intArg(c, 0))&unix.O_NONBLOCK != 0 {
		return lack
	}
	r.mu.Lock()
	patience := r.timeout(timeout)
	r.mu.Unlock()
	if patience > 0 {
		left := patience - c.Parked()
		if left <= 0 {
			return unix.ETIMEDOUT
		}
		r.news.retryAt(time.Now().Add(left))
	}
	return supervisor.ErrWait
}

func (r *rdsSocket) send(c *supervisor.Call, q *request) (n int, err error) {
	r.mu.Lock()
	socket, to, longest := r.socket, r.remote, min(r.buffer(sendBuffer), rds.MaxMessage)
	monitors, wantsErrors := r.number(option{unix.SOL_RDS, rdsCongMonitor}) != 0, r.number(option{unix.SOL_RDS, rdsRecvErr}) != 0
	r.mu.Unlock()
	if q.name != 0 {
		if to, _, err = sockaddr.Read(c, q.name, q.nameSize); err != nil {
			return 0, err
		}
	}
	switch n = trim(q.data, longest+1); {
	case q.flags&unix.MSG_OOB != 0:
		return 0, unix.EOPNOTSUPP
	case socket == nil || !to.Addr().Is4():
		return 0, unix.ENOTCONN
	case n > longest:
		return 0, unix.EMSGSIZE
	}
	if to, err = socket.Resolve(to); err != nil {
		return 0, err
	}
	if err = socket.CanSend(to); monitors && errors.Is(err, unix.ENOBUFS) {
		r.news.monitor(to.Port())
		err = socket.CanSend(to) // the news may have just passed
	}
	if err == nil {
		out := outgoing{call: c, socket: socket, news: &r.news, wantsErrors: wantsErrors}
		out.Peer, out.Payload = to, rds.NewPayload(n)
		err = out.send(q)
	}
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ENOBUFS) {
		return 0, r.wait(c, q, err, sendTimeout)
	}
	return n, err
}

func (r *rdsSocket) receive(c *supervisor.Call, q *request) (got receipt, err error) {
	r.mu.Lock()
	socket := r.socket
	r.mu.Unlock()
	if got.control = r.news.take(int(min(q.control.Len, maxControl))); got.control != nil {
		return got, nil
	}
	var d rds.Datagram
	if err = unix.EAGAIN; socket != nil {
		d, err = socket.Receive(q.flags&unix.MSG_PEEK != 0)
	}
	if errors.Is(err, unix.EAGAIN) {
		return got, r.wait(c, q, err, receiveTimeout)
	}
	defer d.Free()
	if got.n, got.name = trim(q.data, len(d.Bytes)), sockaddr.Encode(d.Peer, false); err == nil {
		err = c.Process.WriteV(d.Bytes[:got.n], q.data)
	}
	if got.n < len(d.Bytes) {
		got.flags = unix.MSG_TRUNC
	}
	if q.flags&unix.MSG_TRUNC != 0 {
		got.n = len(d.Bytes)
	}
	if d.Cookie != 0 {
		got.control = appendControl(nil, controlDestination, bytesOf(&d.Cookie))
	}
	return got, err
}
