//go:build linux

package sockets

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/deferred"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/sockaddr"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/ulp/rds"
)

// maxControl bounds the control messages of one call, as net.core.optmem_max does.
const maxControl = 20 << 10

// rdsRetries lets the thread that sends a short datagram also answer the receive that waits for it. Waking
// another thread would take longer than all the rest. Release it with no lock held, because the receive takes its socket's lock.
var rdsRetries deferred.Queue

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
		if n <= shortMessage && c.Parked() == 0 {
			rdsRetries.Hold()
			defer rdsRetries.Release()
		}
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
	if err == nil {
		got, err = deliver(c, q, d.Bytes, sockaddr.Encode(d.Peer, false))
	}
	if d.Cookie != 0 {
		got.control = appendControl(nil, controlDestination, abi.Bytes(&d.Cookie))
	}
	return got, err
}
