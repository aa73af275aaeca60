package rds

import (
	"net/netip"
	"syscall"

	"github.com/softib/softib/internal/engine/dma"
	protocol "github.com/softib/softib/internal/ulp/rds"
	"github.com/softib/softib/verbs"
)

// A Cookie names a place in a Region to a peer.
type Cookie uint64

// A Region is memory that peers can read and write by RDMA.
type Region struct {
	socket *protocol.Socket
	cookie protocol.Cookie
}

// Register opens b to the peers that are given its cookie, until the region or the socket is closed.
func (c *Conn) Register(b []byte) (*Region, error) {
	cookie, err := c.socket.Register(&dma.Bytes{Data: b}, dma.Range{Len: uint64(len(b))}, false)
	if err != nil {
		return nil, c.opError("register", nil, err)
	}
	return &Region{c.socket, cookie}, nil
}

// Cookie names the start of the region.
func (r *Region) Cookie() Cookie { return Cookie(r.cookie) }

// Close ends the region. When it returns, no peer touches its memory.
func (r *Region) Close() error { return r.socket.Free(r.cookie) }

// An RDMA is a bulk transfer between Local and a peer's Region.
type RDMA struct {
	// Write sends Local to the peer. Otherwise Local is filled from the peer.
	Write bool
	Local []byte
	// Remote and Offset say where in the peer's memory the transfer starts.
	Remote Cookie
	Offset uint64
}

// sendAfter sends d behind a transfer, and returns when that has let go of the caller's memory.
func (c *Conn) sendAfter(r *RDMA, d protocol.Datagram) error {
	outcome := make(chan error, 1)
	op := &protocol.Operation{
		Op: verbs.Read, Space: &dma.Bytes{Data: r.Local}, Local: []dma.Range{{Len: uint64(len(r.Local))}},
		Remote: protocol.Cookie(r.Remote), Offset: r.Offset,
		Done: func(err error) {
			outcome <- err
			c.writers.wake()
		},
	}
	if r.Write {
		op.Op = verbs.Write
	}
	if err := c.writers.retry(func() error { return c.socket.Send(d, op) }); err != nil {
		return err
	}
	late := c.writers.retry(func() error {
		if len(outcome) == 0 {
			return syscall.EAGAIN
		}
		return nil
	})
	if late != nil {
		// A socket that is closed has cancelled it already.
		_ = c.socket.Cancel(late, func(_ netip.AddrPort, other *protocol.Operation) bool { return other == op })
	}
	return <-outcome
}
