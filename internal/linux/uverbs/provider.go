//go:build linux

package uverbs

import (
	"cmp"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

// A Provider is the kernel's half of one of libibverbs' providers: all that differs between adapter models.
type Provider struct {
	// ABIVersion is what libibverbs checks in sysfs.
	ABIVersion int
	// DriverID is how netlink names the provider.
	DriverID uint32
	// Capabilities are the device capability flags beyond those of every model.
	Capabilities uint64
	// These limits are stated by ibv_query_device, and enforced before Rings is called.
	MaxWR, MaxSGE, MaxSRQSGE, MaxReads uint32
	Features
	// Environment holds settings, as NAME=VALUE, that a program gets unless it has its own.
	Environment []string
	// Open is called for each open device. Memory is our descriptor of the file that the program's mmap reaches.
	Open func(c *Context, memory int) Rings

	// heldToConnectX is set for the generic adapter of a strict fabric.
	heldToConnectX bool
}

// Rings makes the rings of one context, and takes its doorbells.
type Rings interface {
	// These are called with the fabric's lock, and read and fill the driver's part of a command.

	// Greet answers the program's first command.
	Greet(cmd *Command) error
	NewCQ(cmd *Command, cq *CQ, entries int) (CQRing, error)
	NewSRQ(cmd *Command, requests, sges int) (SRQRing, error)
	// NewQP sets the queues in config, and raises size to what it grants.
	NewQP(cmd *Command, q *QP, config *adapter.QPConfig, size *abi.UverbsQPCap) (QPRings, error)

	// These are called without the lock.

	// Write, Anticipate and Map are as in package supervisor.
	Write(call *supervisor.Call, addr uint64, size int) (int, error)
	Anticipate()
	Map(call *supervisor.Call, offset int64, size int) (int, error)
	// Method serves an ioctl that is not a verb of every model. On EPROTONOSUPPORT, libibverbs
	// sends a verb again in its older form.
	Method(cmd *Command, object, method uint16) error
	// CatchUp sends what has been posted and not yet noticed. It comes before each command, and
	// before the context ends, because hardware would have begun on those requests by then.
	CatchUp()
	// Close is called last, when every ring has been released.
	Close()
}

// A CQRing is the ring of a CQ. Its methods are called with the fabric's lock, as are those of the next two types.
type CQRing interface {
	adapter.CompletionQueue
	Capacity() int
	// Unpolled returns how many completions the program has not yet taken.
	Unpolled() int
	// Resize moves to a new ring, with the completions that have not been polled.
	Resize(cmd *Command, entries int) error
	Release()
}

// An SRQRing is the ring of an SRQ.
type SRQRing interface {
	adapter.RecvQueue
	Capacity() (requests, sges uint32)
	// Start is called once the SRQ has its number.
	Start(cmd *Command, number uint32)
	Resize(cmd *Command, requests int) error
	Release()
}

// QPRings are the rings of a QP.
type QPRings interface {
	// Start is called once the QP has its number. Release may come without it.
	Start()
	// SendCapacity returns how many requests the program can have in the send ring.
	SendCapacity() int
	// Outstanding returns how many of those it has posted that are not done.
	Outstanding() int
	Release()
}

func (p *Provider) checkQP(size *abi.UverbsQPCap, hasSRQ bool) error {
	err := checkQueue("send", size.MaxSendWR, p.MaxWR, size.MaxSendSGE, p.MaxSGE)
	if hasSRQ {
		return err
	}
	return cmp.Or(err, checkQueue("receive", size.MaxRecvWR, p.MaxWR, size.MaxRecvSGE, p.MaxSGE))
}

func checkQueue(kind string, requests, maxRequests, sges, maxSGEs uint32) error {
	switch {
	case requests > maxRequests:
		return overLimit("%d %s requests are more than the limit of %d", requests, kind, maxRequests)
	case sges > maxSGEs:
		return overLimit("%d SGEs in a %s request are more than the limit of %d", sges, kind, maxSGEs)
	}
	return nil
}

func (p *Provider) checkReads(req *abi.UverbsModifyQP) error {
	for attr, reads := range map[adapter.AttrMask]uint8{adapter.AttrMaxReads: req.MaxRdAtomic, adapter.AttrMaxDestReads: req.MaxDestRdAtomic} {
		if adapter.AttrMask(req.AttrMask)&attr != 0 && uint32(reads) > p.MaxReads {
			return overLimit("%d outstanding reads are more than the limit of %d", reads, p.MaxReads)
		}
	}
	return nil
}
