package rds

import (
	"errors"
	"fmt"
	"math"
	"syscall"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/verbs"
)

// The ways in which an Operation fails, beside being cancelled.
var (
	ErrRefused = fmt.Errorf("the peer has no such region, or it is too short: %w", syscall.EACCES)
	ErrMemory  = fmt.Errorf("the local memory of an operation is gone: %w", syscall.EFAULT)
	// ErrDropped is for an atomic operation whose connection broke. It is not tried again, since it may have happened.
	ErrDropped = errors.New("the connection broke during an atomic operation")
)

// A Cookie names a place in a region to a peer.
type Cookie uint64

func makeCookie(key, offset uint32) Cookie { return Cookie(offset)<<32 | Cookie(key) }

func (c Cookie) key() uint32    { return uint32(c) }
func (c Cookie) offset() uint32 { return uint32(c >> 32) }

type region struct {
	mr *verbs.MR
	// once frees the region when a datagram says that it has been used.
	once bool
}

// Register opens memory to the peers that are given its cookie, until it is freed or the socket is closed.
func (s *Socket) Register(space dma.Space, at dma.Range, once bool) (cookie Cookie, err error) {
	const access = adapter.Access(verbs.LocalWrite | verbs.RemoteRead | verbs.RemoteWrite | verbs.RemoteAtomic)
	// The region starts as far into a page as the memory does, so that aligned words stay so.
	const pageSize = 4096
	offset := at.Addr % pageSize
	err = s.locked(func() error {
		mr, err := verbs.RegisterMemory(s.transport.pd, adapter.Memory{Space: space, Addr: at.Addr, Len: at.Len, IOVA: offset, Access: access})
		if err == nil {
			cookie = makeCookie(mr.Remote(0).Key, uint32(offset))
			s.regions[cookie.key()] = region{mr, once}
		}
		return err
	})
	return cookie, err
}

// Has reports whether a cookie is of one of the socket's regions.
func (s *Socket) Has(c Cookie) (has bool) {
	return s.locked(func() error {
		_, has = s.regions[c.key()]
		return nil
	}) == nil && has
}

// Free ends a region. When it returns, no peer touches its memory.
func (s *Socket) Free(c Cookie) error {
	return s.locked(func() error {
		if _, has := s.regions[c.key()]; !has {
			return fmt.Errorf("the socket has no such region: %w", syscall.EINVAL)
		}
		s.free(c.key())
		return nil
	})
}

func (s *Socket) free(key uint32) {
	_ = s.regions[key].mr.Close() // the fabric may have gone first
	delete(s.regions, key)
}

// An Operation reads, writes or changes a peer's region, just ahead of a datagram.
type Operation struct {
	// Op is verbs.Read, Write, FetchAdd or CompareSwap. Compare and Value are for the last two.
	Op             verbs.Op
	Compare, Value uint64
	// Local is from 1 to verbs.MaxSGE pieces of Space.
	Space dma.Space
	Local []dma.Range
	// Remote and Offset say where in the peer's memory it starts.
	Remote Cookie
	Offset uint64
	// Silent keeps the datagram from the peer's socket.
	Silent bool
	// Done is called as an Owner is, once the peer has the datagram or the operation has failed.
	// Local is not touched after that.
	Done func(error)
}

func (op *Operation) atomic() bool { return op != nil && op.Op > verbs.Read }

// prepare makes the request for op.
func (m *message) prepare(t *transport, op *Operation) (err error) {
	start, end, total := uint64(math.MaxUint64), uint64(0), uint64(0)
	for _, r := range op.Local {
		if total += min(r.Len, math.MaxUint32); r.Addr+r.Len < r.Addr {
			return syscall.EFAULT
		}
		start, end = min(start, r.Addr), max(end, r.Addr+r.Len)
	}
	if total > math.MaxInt32 || len(op.Local) > verbs.MaxSGE {
		return fmt.Errorf("an operation moves less than 2 GiB, in at most %d pieces: %w", verbs.MaxSGE, syscall.EMSGSIZE)
	}
	if m.region, err = verbs.RegisterMemory(t.pd, adapter.Memory{Space: op.Space, Addr: start, Len: end - start, Access: adapter.LocalWrite}); err != nil {
		return err
	}
	m.op, m.flags = op, m.flags|flagAckRequired
	m.request = verbs.SendWR{
		ID: idRDMA, Op: op.Op, Compare: op.Compare, Value: op.Value,
		Remote: verbs.Remote{Key: op.Remote.key(), Addr: uint64(op.Remote.offset()) + op.Offset},
	}
	for _, r := range op.Local {
		m.request.More = append(m.request.More, m.region.SGE(int(r.Addr-start), int(r.Len)))
	}
	if m.request.Local, m.request.More = m.request.More[0], m.request.More[1:]; !op.atomic() {
		m.usedKey = op.Remote.key()
	}
	if op.Silent {
		m.from, m.to = 0, 0
	}
	return nil
}
