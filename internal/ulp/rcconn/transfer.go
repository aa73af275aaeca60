package rcconn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/softib/softib/verbs"
)

// MaxSegments is the most segments in one transfer.
const MaxSegments = 256

const readTimeout = 30 * time.Second

// A Segment is a piece of one side's memory that the other may reach.
type Segment struct {
	Addr        uint64
	Key, Length uint32
}

// Length returns the number of bytes in segments.
func Length(segments []Segment) (sum uint64) {
	for _, s := range segments {
		sum += uint64(s.Length)
	}
	return sum
}

// An Exposure is memory that the peer can reach. The zero value is none.
type Exposure struct {
	Segment
	region *verbs.MR
}

// Expose lets the peer read b, or else write it.
func (c *Conn) Expose(b []byte, writable bool) (Exposure, error) {
	if len(b) == 0 {
		return Exposure{}, nil
	}
	access := verbs.RemoteRead
	if writable {
		access = verbs.LocalWrite | verbs.RemoteWrite
	}
	region, err := c.pd.Register(b, access)
	if err != nil {
		return Exposure{}, c.Fail(err)
	}
	remote := region.Remote(0)
	return Exposure{Segment{remote.Addr, remote.Key, uint32(len(b))}, region}, nil
}

// Withdraw ends the peer's access.
func (e Exposure) Withdraw() {
	if e.region != nil {
		_ = e.region.Close() // it closes with the connection too
	}
}

// Send sends a message, and waits until the peer's adapter has it.
func (c *Conn) Send(message []byte) error { return c.transfer(verbs.Write, nil, nil, message) }

// Read fills b from the start of the peer's segments. A disk's other users may be waiting for that,
// so a peer that holds it up, by taking no messages, loses the connection.
func (c *Conn) Read(b []byte, from []Segment) error {
	defer time.AfterFunc(readTimeout, func() { _ = c.Fail(ErrNoAnswer) }).Stop()
	return c.transfer(verbs.Read, b, from, nil)
}

// Write puts b at the start of the peer's segments, and then sends message unless that is nil.
func (c *Conn) Write(b []byte, to []Segment, message []byte) error {
	return c.transfer(verbs.Write, b, to, message)
}

func (c *Conn) transfer(op verbs.Op, b []byte, segments []Segment, message []byte) error {
	if len(b) == 0 && message == nil {
		return nil
	}
	if room := Length(segments); len(segments) > MaxSegments || room < uint64(len(b)) {
		return c.Fail(fmt.Errorf("the peer named %d bytes in %d segments, for %d bytes of data", room, len(segments), len(b)))
	}
	var data *verbs.MR
	if len(b) > 0 {
		var err error
		if data, err = c.pd.Register(b, verbs.LocalWrite); err != nil {
			return c.Fail(err)
		}
		defer data.Close()
	}
	send := verbs.SendWR{Op: verbs.Send, Inline: message}
	if len(message) > verbs.MaxInline {
		long, err := c.pd.Register(message, 0)
		if err != nil {
			return c.Fail(err)
		}
		defer long.Close()
		send = verbs.SendWR{Op: verbs.Send, Local: long.All()}
	}
	return c.post(func(list []verbs.SendWR) []verbs.SendWR {
		for offset := 0; offset < len(b); segments = segments[1:] {
			s := segments[0]
			n := int(min(uint64(s.Length), uint64(len(b)-offset)))
			list = append(list, verbs.SendWR{Op: op, Flags: verbs.Unsignaled, Local: data.SGE(offset, n), Remote: verbs.Remote{Addr: s.Addr, Key: s.Key}})
			offset += n
		}
		if message == nil {
			return list
		}
		if c.config.Stamp != nil {
			c.config.Stamp(message)
		}
		return append(list, send)
	})
}

// probe writes no bytes, which the peer's adapter acknowledges and its program never sees.
func (c *Conn) probe() error {
	return c.post(func(list []verbs.SendWR) []verbs.SendWR { return append(list, verbs.SendWR{Op: verbs.Write}) })
}

// post posts the requests that add appends, and waits for the last.
func (c *Conn) post(add func([]verbs.SendWR) []verbs.SendWR) error {
	c.posting.Lock()
	c.requests = add(c.requests[:0])
	id, last := c.posted+1, &c.requests[len(c.requests)-1]
	last.ID, last.Flags = id, 0
	err := c.qp.PostSend(c.requests...)
	if errors.Is(err, verbs.ErrQueueFull) {
		if err = c.reap(c.posted); err == nil {
			err = c.qp.PostSend(c.requests...)
		}
	}
	if err != nil {
		defer c.posting.Unlock()
		return c.Fail(err)
	}
	c.posted = id
	c.posting.Unlock()
	return c.reap(id)
}

// reap waits for a request. They complete in order, so whoever waits takes completions for all.
func (c *Conn) reap(id uint64) error {
	if c.completed.Load() >= id {
		return nil
	}
	c.reaping.Lock()
	defer c.reaping.Unlock()
	for c.completed.Load() < id {
		done, err := c.sendCQ.Next(context.Background()) // Fail closes the queue
		if err != nil {
			return c.Fail(err)
		}
		c.completed.Store(done.ID)
	}
	return nil
}
