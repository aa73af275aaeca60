//go:build linux

package umad

import (
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

// maxPending bounds the bytes that one agent has under way. One message of any length is always taken.
const maxPending = 64 << 20

// A send is a written MAD, until it is answered or given up.
type send struct {
	record
	call   madport.Call
	file   *file
	agent  *agent
	header abi.UserMADHdr
	// original is the MAD's header before it got the agent's transaction id.
	original [mad.HeaderSize]byte
}

var sends sync.Pool

func newSend() *send {
	s, _ := sends.Get().(*send)
	if s == nil {
		s = new(send)
		s.call.KeepTID, s.call.Done = true, s.done
	}
	return s
}

func (s *send) free() {
	s.bytes, s.call.MAD, s.file, s.agent = nil, nil, nil, nil
	sends.Put(s)
}

// Write implements supervisor.File.
func (f *file) Write(c *supervisor.Call, addr uint64, size int) (int, error) {
	headerSize := f.headerSize()
	if size < headerSize+mad.RMPPHeaderEnd || size > headerSize+madport.MaxMessage {
		return 0, syscall.EINVAL
	}
	s := newSend()
	s.resize(size)
	if err := c.Process.Read(s.bytes, addr); err != nil {
		s.free()
		return 0, err
	}
	s.header = abi.UserMADHdr{}
	copy(bytesOf(&s.header, headerSize), s.bytes)
	copy(s.original[:], s.bytes[headerSize:])
	s.file, s.call.MAD, s.call.To = f, s.bytes[headerSize:], addressIn(&s.header)
	s.call.Timeout, s.call.Retries = time.Duration(s.header.TimeoutMS)*time.Millisecond, int(s.header.Retries)

	f.port.fabric.Enter()
	err := f.start(s)
	if !s.call.UnderWay() {
		s.free()
	}
	f.port.fabric.Leave()
	if err != nil {
		return 0, err
	}
	return size, nil
}

func (f *file) start(s *send) error {
	id := s.header.ID
	if id >= maxAgents {
		return syscall.EINVAL
	}
	a := f.agents[id]
	if a == nil {
		return syscall.EIO
	}
	if a.pending > maxPending {
		f.port.explain("a MAD was refused: the agent already has %d MiB awaiting answers", a.pending>>20)
		return syscall.ENOMEM
	}
	// A subnet manager that ran here before the firewall went up must be able to go on.
	if p := f.port; p.node.Firewall && !p.claimed {
		if err := madport.Screen(p.node, &s.call.To, s.call.MAD); err != nil {
			f.port.explain("a MAD was refused: %v", err)
			return syscall.EPERM
		}
	}
	if err := a.Start(&s.call); err != nil {
		f.port.explain("a MAD was refused: %v", err)
		return syscall.EINVAL
	}
	if s.call.UnderWay() {
		s.agent = a
		a.pending += cap(s.bytes)
	}
	return nil
}

// done queues the response, or else the header of the MAD that got none.
func (s *send) done(c *madport.Call, response *madport.Message) {
	s.agent.pending -= cap(s.bytes)
	switch {
	case response != nil:
		s.file.received(s.agent, response)
	case !c.Delivered():
		s.header.Status = uint32(syscall.ETIMEDOUT)
		s.file.queue(&s.header, s.original[:])
	}
	s.free()
}

func (p *port) explain(format string, args ...any) {
	p.node.Env.Explain(why.Event{Place: p.node.Place(), Kind: why.Refusal, Cause: fmt.Sprintf(format, args...)})
}
