//go:build linux

package sockets

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/ulp/rds"
	"github.com/softib/softib/verbs"
)

// The control messages of SOL_RDS, as in <linux/rds.h>.
const (
	controlRDMA = 1 + iota
	controlDestination
	controlMap
	controlStatus
	controlUncongested
	controlFetchAdd
	controlCompareSwap
	controlMaskedFetchAdd
	controlMaskedCompareSwap
)

// The flags of regions and operations. A datagram always waits for its operation, so FENCE is not among them.
const flagWrite, flagUseOnce, flagNotify, flagSilent = 0x01, 0x08, 0x20, 0x40

const sizeofSockaddrStorage = 128

// These are struct rds_get_mr_args, rds_free_mr_args, rds_rdma_args and rds_atomic_args.
type (
	regionArgs struct {
		memory          supervisor.Range
		cookieAt, flags uint64
	}
	freeRegionArgs struct {
		cookie rds.Cookie
		_      uint64
	}
	rdmaArgs struct {
		cookie                        rds.Cookie
		remote                        supervisor.Range
		local, localLen, flags, token uint64
	}
	atomicArgs struct {
		cookie        rds.Cookie
		local, remote uint64
		operands      [4]uint64
		flags, token  uint64
	}
)

func appendControl(b []byte, kind int32, value []byte) []byte {
	header := unix.Cmsghdr{Len: uint64(unix.CmsgLen(len(value))), Level: unix.SOL_RDS, Type: kind}
	return append(append(b, abi.Bytes(&header)...), value...)
}

// eachControl calls f with the kind and value of each message of SOL_RDS in b.
func eachControl(b []byte, f func(kind int32, value []byte) error) error {
	for len(b) >= unix.SizeofCmsghdr {
		header, _ := structOf[unix.Cmsghdr](b)
		if header.Len < unix.SizeofCmsghdr || header.Len > uint64(len(b)) {
			return unix.EINVAL
		}
		value := b[unix.SizeofCmsghdr:header.Len]
		if header.Level == unix.SOL_RDS {
			if err := f(header.Type, value); err != nil {
				return err
			}
		}
		b = b[min(len(b), unix.CmsgSpace(len(value))):]
	}
	return nil
}

// check fails for memory that Linux could not pin, as far as its two ends tell.
func check(c *supervisor.Call, memory supervisor.Range) error {
	if memory.Len == 0 || memory.Len > 1<<32 || memory.Addr+memory.Len < memory.Addr {
		return unix.EINVAL
	}
	return c.Process.ReadV(make([]byte, 2), []supervisor.Range{{Addr: memory.Addr, Len: 1}, {Addr: memory.Addr + memory.Len - 1, Len: 1}})
}

// register makes the region that a struct rds_get_mr_args describes.
func register(c *supervisor.Call, socket *rds.Socket, value []byte) (rds.Cookie, error) {
	args, ok := structOf[regionArgs](value)
	if !ok {
		return 0, unix.EINVAL
	}
	if err := check(c, args.memory); err != nil {
		return 0, err
	}
	cookie, err := socket.Register(c.Process.Space(), args.memory, args.flags&flagUseOnce != 0)
	if err != nil {
		return 0, unix.ENOMEM
	}
	if args.cookieAt != 0 {
		if err := c.Process.Write(abi.Bytes(&cookie), args.cookieAt); err != nil {
			return 0, errors.Join(err, socket.Free(cookie))
		}
	}
	return cookie, nil
}

// An outgoing is a datagram as a call builds it.
type outgoing struct {
	rds.Datagram
	call        *supervisor.Call
	socket      *rds.Socket
	news        *news
	wantsErrors bool

	op     *rds.Operation
	mapped bool // the cookie is of a region that this call made
}

func (o *outgoing) send(q *request) error {
	if q.control.Len > maxControl {
		return unix.EMSGSIZE
	}
	control := make([]byte, q.control.Len)
	err := errors.Join(o.call.Process.ReadV(o.Bytes, q.data), o.call.Process.Read(control, q.control.Addr))
	if err == nil {
		err = eachControl(control, o.apply)
	}
	if err == nil {
		err = o.socket.Send(o.Datagram, o.op)
	}
	if err != nil && o.mapped {
		_ = o.socket.Free(o.Cookie) // another thread may have done so
	}
	return err
}

func (o *outgoing) apply(kind int32, value []byte) (err error) {
	switch {
	case kind == controlRDMA && o.op == nil:
		return o.addRDMA(value)
	case (kind == controlFetchAdd || kind == controlCompareSwap) && o.op == nil:
		return o.addAtomic(kind, value)
	case kind == controlMaskedFetchAdd || kind == controlMaskedCompareSwap:
		return unix.EOPNOTSUPP
	case kind == controlMap && o.Cookie == 0:
		o.Cookie, err = register(o.call, o.socket, value)
		o.mapped = err == nil
		return err
	case kind == controlDestination && o.Cookie == 0:
		if o.Cookie, _ = structOf[rds.Cookie](value); o.socket.Has(o.Cookie) {
			return nil
		}
	}
	return unix.EINVAL
}

func (o *outgoing) addRDMA(value []byte) error {
	args, ok := structOf[rdmaArgs](value)
	if !ok || args.localLen == 0 {
		return unix.EINVAL
	}
	local, err := readVector(o.call, args.local, args.localLen)
	if err != nil {
		return err
	}
	op := &rds.Operation{Op: verbs.Read, Local: local, Remote: args.cookie, Offset: args.remote.Addr}
	if args.flags&flagWrite != 0 {
		op.Op = verbs.Write
	}
	return o.add(op, args.remote.Len, args.flags, args.token)
}

func (o *outgoing) addAtomic(kind int32, value []byte) error {
	const word = uint64(unsafe.Sizeof(uint64(0)))
	args, ok := structOf[atomicArgs](value)
	if !ok {
		return unix.EINVAL
	} else if args.local%word != 0 {
		return unix.EFAULT
	}
	op := &rds.Operation{Op: verbs.FetchAdd, Value: args.operands[0], Local: one(args.local, word), Remote: args.cookie, Offset: args.remote}
	if kind == controlCompareSwap {
		op.Op, op.Compare, op.Value = verbs.CompareSwap, args.operands[0], args.operands[1]
	}
	return o.add(op, word, args.flags, args.token)
}

// add completes an operation that may move up to room bytes.
func (o *outgoing) add(op *rds.Operation, room, flags, token uint64) error {
	for _, piece := range op.Local {
		if err := check(o.call, piece); err != nil {
			return err
		} else if piece.Len > room {
			return unix.EINVAL
		}
		room -= piece.Len
	}
	news, always, onError := o.news, flags&flagNotify != 0, o.wantsErrors
	if (always || onError) && news.full() {
		return unix.ENOMEM
	}
	op.Space, op.Silent = o.call.Process.Space(), flags&flagSilent != 0 && len(o.Bytes) == 0
	op.Done = func(err error) {
		if always || onError && err != nil {
			news.report(token, err)
		}
	}
	o.op = op
	return nil
}
