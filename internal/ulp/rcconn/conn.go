package rcconn

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/softib/softib/cm"
	"github.com/softib/softib/verbs"
)

const (
	// ackTimeout lets a dead path show in about two seconds: seven retries wait up to four times as long.
	ackTimeout = 65 * time.Millisecond
	sendDepth  = 1024
	// repostBatch is how many buffers are posted again at once. So many more exist than were asked for.
	repostBatch = 16
)

// The ways in which a connection ends, besides Fail.
var (
	ErrEnded    = errors.New("the connection has ended")
	ErrNoAnswer = errors.New("the peer does not answer")
)

// A Config describes one end of a connection.
type Config struct {
	// Port and PKey are as in verbs.QPConfig. Only Dial uses them.
	Port int
	PKey uint16
	// Receives messages of Size bytes each can wait for Receive.
	Receives, Size int
	// Private goes to the peer with the request or the answer.
	Private []byte
	// Stamp, if set, may change each message as it is sent. It sees them one by one, in the peer's order.
	Stamp func(message []byte)
}

// A Conn is a connected queue pair. One goroutine calls Receive, and any may call the rest.
// The first error ends it.
type Conn struct {
	CM *cm.Conn

	config         Config
	pd             *verbs.PD
	qp             *verbs.QP
	sendCQ, recvCQ *verbs.CQ
	life           context.Context
	end            context.CancelCauseFunc
	freed          sync.Once

	buffers *verbs.MR
	used    []verbs.RecvWR

	posting   sync.Mutex
	requests  []verbs.SendWR
	posted    uint64 // the ID of the last signaled request
	reaping   sync.Mutex
	completed atomic.Uint64
}

// Dial connects to a listener. The network and the address are those of package cm.
func Dial(ctx context.Context, dev *verbs.Device, network, address string, config Config) (*Conn, error) {
	return open(dev, config, func(qp *verbs.QP, p cm.Params) (*cm.Conn, error) { return cm.Dial(ctx, qp, network, address, p) })
}

func open(dev *verbs.Device, config Config, connect func(*verbs.QP, cm.Params) (*cm.Conn, error)) (*Conn, error) {
	c := &Conn{config: config}
	c.life, c.end = context.WithCancelCause(context.Background())
	err := c.allocate(dev)
	if err == nil {
		c.CM, err = connect(c.qp, cm.Params{Private: config.Private})
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) allocate(dev *verbs.Device) (err error) {
	count := c.config.Receives + repostBatch
	if c.pd, err = dev.AllocPD(); err != nil {
		return err
	}
	if c.sendCQ, err = dev.CreateCQ(4 * sendDepth); err != nil {
		return err
	}
	if c.recvCQ, err = dev.CreateCQ(count); err != nil {
		return err
	}
	c.qp, err = c.pd.CreateQP(verbs.QPConfig{
		SendCQ: c.sendCQ, RecvCQ: c.recvCQ, MaxSend: sendDepth, MaxRecv: count, Port: c.config.Port, PKey: c.config.PKey, Timeout: ackTimeout,
	})
	if err != nil {
		return err
	}
	if c.buffers, err = c.pd.Register(make([]byte, count*c.config.Size), verbs.LocalWrite); err != nil {
		return err
	}
	for i := range count {
		c.markUsed(i * c.config.Size)
	}
	return c.repost()
}

func (c *Conn) markUsed(offset int) {
	c.used = append(c.used, verbs.RecvWR{ID: uint64(offset), Local: c.buffers.SGE(offset, c.config.Size)})
}

func (c *Conn) repost() error {
	err := c.qp.PostRecv(c.used...)
	c.used = c.used[:0]
	return err
}

// Receive waits for a message, which is valid until the next call.
func (c *Conn) Receive() ([]byte, error) {
	if len(c.used) == repostBatch {
		if err := c.repost(); err != nil {
			return nil, c.Fail(err)
		}
	}
	done, err := c.recvCQ.Next(context.Background()) // Fail closes the queue
	if err != nil {
		return nil, c.Fail(err)
	}
	offset := int(done.ID)
	c.markUsed(offset)
	if done.Op != verbs.Recv {
		return nil, c.Fail(errors.New("the peer sent an RDMA write with immediate data"))
	}
	return c.buffers.Bytes()[offset : offset+done.Length : offset+done.Length], nil
}

// Fail ends the connection for a cause, and returns the first cause that it had. From then on the
// peer reaches none of our memory.
func (c *Conn) Fail(cause error) error {
	switch {
	case errors.Is(cause, verbs.Flushed), errors.Is(cause, verbs.ErrClosed):
		cause = ErrEnded
	case errors.Is(cause, verbs.RetryExceeded):
		cause = ErrNoAnswer
	}
	c.end(cause)
	c.freed.Do(c.free)
	return c.Err()
}

// free ignores errors, which say only that the device has closed.
func (c *Conn) free() {
	if c.pd != nil {
		_ = c.pd.Close()
	}
	for _, cq := range []*verbs.CQ{c.sendCQ, c.recvCQ} {
		if cq != nil {
			_ = cq.Close()
		}
	}
}

// Close ends the connection.
func (c *Conn) Close() { _ = c.Fail(ErrEnded) }

// Context ends with the connection.
func (c *Conn) Context() context.Context { return c.life }

// Err returns why the connection has ended, or nil.
func (c *Conn) Err() error { return context.Cause(c.life) }
