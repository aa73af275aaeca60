//go:build linux

package sockets

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/sockaddr"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/ulp/rds"
)

// The options of SOL_RDS, as in <linux/rds.h>.
const (
	rdsCancelSentTo = 1
	rdsGetMR        = 2
	rdsFreeMR       = 3
	rdsRecvErr      = 5
	rdsCongMonitor  = 6
	rdsGetMRForDest = 7
	rdsTransport    = 8

	transportIB, transportNone = 0, -1
)

// maxRDSBuffer bounds SO_SNDBUF and SO_RCVBUF, which are memory of the fabric's process.
const maxRDSBuffer = 64 << 20

var (
	sendBuffer, receiveBuffer   = option{unix.SOL_SOCKET, unix.SO_SNDBUF}, option{unix.SOL_SOCKET, unix.SO_RCVBUF}
	sendTimeout, receiveTimeout = option{unix.SOL_SOCKET, unix.SO_SNDTIMEO}, option{unix.SOL_SOCKET, unix.SO_RCVTIMEO}
)

// An rdsSocket is a socket of the family AF_RDS.
type rdsSocket struct {
	server *Server
	news   news

	mu     sync.Mutex
	socket *rds.Socket // once bound
	names
	options
}

func (s *Server) openRDS(c *supervisor.Call, flags int) (int, error) {
	return c.InstallDevice(supervisor.Device{Retries: &rdsRetries, Open: func(_ *supervisor.Call, d *supervisor.Descriptor) (supervisor.File, error) {
		return messageFile{&rdsSocket{server: s, news: news{descriptor: d}}}, nil
	}}, "rds", supervisor.Trapped, flags)
}

func (r *rdsSocket) control(c *supervisor.Call) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch c.Number() {
	case unix.SYS_BIND:
		return 0, r.bind(c)
	case unix.SYS_CONNECT:
		to, _, err := sockaddr.Read(c, c.Arg(1), c.Arg(2))
		if err == nil {
			r.remote = to
		}
		return 0, err
	case unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME:
		return 0, r.serveName(c)
	case unix.SYS_SETSOCKOPT:
		return 0, r.setOption(c)
	case unix.SYS_GETSOCKOPT:
		return 0, r.getOption(c)
	}
	return 0, unix.EOPNOTSUPP
}

func (r *rdsSocket) bind(c *supervisor.Call) error {
	local, v6, err := sockaddr.Read(c, c.Arg(1), c.Arg(2))
	switch {
	case err != nil:
		return err
	case r.socket != nil || v6:
		return unix.EINVAL
	}
	if r.socket, err = rds.Bind(r.server.device(), local.String(), &r.news); err != nil {
		return err
	}
	r.local = netip.AddrPortFrom(local.Addr(), r.socket.Addr().Port())
	return r.applyBuffers()
}

// number returns the value of an option that is an int, or 0 if it has not been set.
func (r *rdsSocket) number(o option) int {
	if value := r.options[o]; len(value) >= 4 {
		return int(int32(binary.NativeEndian.Uint32(value)))
	}
	return 0
}

func (r *rdsSocket) buffer(o option) int {
	if r.options[o] == nil {
		return rds.DefaultBuffer
	}
	const least = 2304 // as in Linux
	return min(max(r.number(o), least), maxRDSBuffer)
}

// timeout returns the value of an option that is a struct timeval.
func (r *rdsSocket) timeout(o option) time.Duration {
	const longest = 1 << 32 // seconds
	value, _ := structOf[unix.Timeval](r.options[o])
	return time.Duration(min(value.Sec, longest))*time.Second + time.Duration(value.Usec)*time.Microsecond
}

func (r *rdsSocket) applyBuffers() error {
	if r.socket == nil {
		return nil
	}
	return errors.Join(r.socket.SetReadBuffer(r.buffer(receiveBuffer)), r.socket.SetSendBuffer(r.buffer(sendBuffer)))
}

func (r *rdsSocket) getOption(c *supervisor.Call) error {
	var value int
	switch o := optionOf(c); {
	case o == sendBuffer || o == receiveBuffer:
		value = 2 * r.buffer(o) // Linux says so, to allow for its own structures
	case o == option{unix.SOL_SOCKET, unix.SO_TYPE}:
		value = unix.SOCK_SEQPACKET
	case o == option{unix.SOL_SOCKET, unix.SO_DOMAIN}:
		value = supervisor.FamilyRDS
	case o == option{unix.SOL_RDS, rdsTransport}:
		if value = transportIB; r.socket == nil && r.options[o] == nil {
			value = transportNone
		}
	case o.level == unix.SOL_SOCKET || o == option{unix.SOL_RDS, rdsRecvErr}:
		return r.serveOption(c, func(option) []byte { return nil })
	default:
		return unix.ENOPROTOOPT
	}
	return sockaddr.Give(c, c.Arg(3), c.Arg(4), intOption(value), false)
}

func (r *rdsSocket) setOption(c *supervisor.Call) error {
	o := optionOf(c)
	if o.level == unix.SOL_SOCKET {
		return errors.Join(r.serveOption(c, nil), r.applyBuffers())
	}
	value, err := readOption(c)
	switch {
	case err != nil:
		return err
	case o.level != unix.SOL_RDS:
	case len(value) < 4:
		return unix.EINVAL
	case o.name == rdsTransport && r.socket != nil:
		return unix.EOPNOTSUPP
	case o.name == rdsRecvErr, o.name == rdsCongMonitor, o.name == rdsTransport && binary.NativeEndian.Uint32(value) == transportIB:
		return r.serveOption(c, nil)
	case o.name == rdsCancelSentTo, o.name == rdsGetMR, o.name == rdsGetMRForDest, o.name == rdsFreeMR:
		return r.command(c, o.name, value)
	}
	return unix.ENOPROTOOPT
}

// command serves the options that do something, and have no value to keep.
func (r *rdsSocket) command(c *supervisor.Call, name int, value []byte) error {
	if r.socket == nil {
		return unix.ENOTCONN
	}
	switch name {
	case rdsCancelSentTo:
		to, _, err := sockaddr.Read(c, c.Arg(3), c.Arg(4))
		if err != nil {
			return err
		}
		to, _ = r.socket.Resolve(to) // then nothing was sent there
		return r.socket.Cancel(unix.ECANCELED, func(other netip.AddrPort, _ *rds.Operation) bool { return other == to })
	case rdsFreeMR:
		args, ok := structOf[freeRegionArgs](value)
		if !ok {
			return unix.EINVAL
		} else if args.cookie == 0 {
			return nil // it asks that freed regions be invalidated, as ours are at once
		}
		return r.socket.Free(args.cookie)
	case rdsGetMRForDest:
		value = value[min(len(value), sizeofSockaddrStorage):]
	}
	_, err := register(c, r.socket, value)
	return err
}

// Close implements supervisor.File.
func (r *rdsSocket) Close() {
	if r.socket != nil {
		_ = r.socket.Close() // the fabric may have gone first
	}
}
