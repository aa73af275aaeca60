package umad

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/transport"
)

// A Port is an open device. Everything runs on the goroutine that calls Run, and until
// then on the one that called Open.
type Port struct {
	device Device
	guid   wire.GUID
	// fd is the umad file, and claim the issm file or -1. Writing to bell ends a poll.
	fd, claim int
	bell      *bell
	clock     clock.Clock

	agents   map[mad.Class]uint32
	services map[uint32]func(*transport.Address, mad.MAD)
	// calls are found by the lower half of their transaction id. The kernel owns the upper.
	calls   map[uint32]*call
	lastTID uint32
	// in has a buffer for each MAD of one readv, and long takes a message of several packets.
	in   [][]byte
	long []byte
	// out has the MADs for the next writev. Buffers beyond its length are used again.
	out [][]byte
}

const (
	// batch is the most MADs that one system call moves.
	batch = 16
	// recordSize is that of a MAD of one packet, with its header.
	recordSize = headerSize + mad.Size
)

// Open opens a port's umad file.
func Open(d Device) (*Port, error) {
	path := deviceDir + "/umad" + d.number
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p := &Port{
		device: d, guid: d.GUID(), fd: fd, claim: -1, agents: map[mad.Class]uint32{},
		services: map[uint32]func(*transport.Address, mad.MAD){}, calls: map[uint32]*call{},
	}
	p.in = slices.Collect(slices.Chunk(make([]byte, batch*recordSize), recordSize))
	if p.bell, err = newBell(); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	epoch := time.Now()
	p.clock.Follow(func() clock.Time { return clock.FromDuration(time.Since(epoch)) })
	return p, nil
}

// Clock implements transport.Port.
func (p *Port) Clock() *clock.Clock { return &p.clock }

// GUID implements transport.Port.
func (p *Port) GUID() wire.GUID { return p.guid }

// Serve implements transport.Port.
func (p *Port) Serve(s transport.Service) error {
	id, err := register(p.fd, &s)
	if err != nil {
		return fmt.Errorf("registering for management class %#02x: %w", uint8(s.Class), err)
	}
	p.agents[s.Class], p.services[id] = id, s.Receive
	return nil
}

// Claim implements transport.Port.
func (p *Port) Claim() (err error) {
	path := deviceDir + "/issm" + p.device.number
	if p.claim, err = unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Watch implements transport.Port. A umad file does not tell of its link.
func (p *Port) Watch(func()) {}

// Offload implements transport.Port.
func (p *Port) Offload(work, done func()) {
	go func() {
		work()
		p.bell.ring(done)
	}()
}

// Post has Run call f. Any goroutine may call it.
func (p *Port) Post(f func()) { p.bell.ring(f) }

// Close implements transport.Port.
func (p *Port) Close() {
	clear(p.calls) // there are no more callbacks
	p.flush()
	for _, fd := range []int{p.claim, p.fd} {
		if fd >= 0 {
			_ = unix.Close(fd) // nothing is buffered
		}
	}
	p.fd, p.claim = -1, -1
	p.bell.close()
}

// Send implements transport.Port.
func (p *Port) Send(to *transport.Address, m mad.MAD) { _ = p.write(to, m, 0, 0) } // lost

// write queues a MAD for the next flush.
func (p *Port) write(to *transport.Address, m mad.MAD, timeout clock.Time, retries int) error {
	if _, ok := p.agents[m.Class()]; !ok {
		if err := p.Serve(transport.Service{Class: m.Class()}); err != nil {
			return err
		}
	}
	size := len(m)
	if !m.IsRMPP() {
		size = mad.Size
	} else if timeout == 0 {
		timeout, retries = segmentTimeout, segmentRetries
	}
	p.out = slices.Grow(p.out, 1)[:len(p.out)+1]
	record := p.out[len(p.out)-1][:0]
	record = append(record, make([]byte, headerSize+size)...)
	p.out[len(p.out)-1] = record
	copy(record[headerSize:], m)
	h := headerOf(record)
	h.agent, h.timeout, h.retries = p.agents[m.Class()], uint32(timeout/clock.Millisecond), uint32(retries)
	h.setAddress(to, m.Class())
	return nil
}

// flush writes the queued MADs. A call whose MAD the kernel refuses ends as if no answer had come.
func (p *Port) flush() {
	var refused []*call
	for rest := p.out; len(rest) > 0; {
		n, err := unix.Writev(p.fd, rest[:min(len(rest), batch)])
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || n <= 0 {
			m := mad.MAD(rest[0][headerSize:])
			if c := p.calls[uint32(m.TID())]; c != nil && !m.IsResponse() {
				delete(p.calls, uint32(m.TID()))
				refused = append(refused, c)
			}
			n = len(rest[0])
		}
		for ; n > 0; rest = rest[1:] {
			n -= len(rest[0])
		}
	}
	p.out = p.out[:0]
	for _, c := range refused {
		c.done(nil)
	}
}

// The wait for each acknowledgement of a long response.
const (
	segmentTimeout = 500 * clock.Millisecond
	segmentRetries = 3
)

type call struct {
	port *Port
	done func(mad.MAD)
}

// NewCall implements transport.Port.
func (p *Port) NewCall(done func(mad.MAD)) transport.Call { return &call{p, done} }

func (c *call) Start(to *transport.Address, m mad.MAD, timeout clock.Time, retries int) error {
	p := c.port
	p.lastTID++
	m.SetTID(uint64(p.lastTID))
	err := p.write(to, m, timeout, retries)
	if err == nil {
		p.calls[p.lastTID] = c
	}
	return err
}

// Run delivers MADs and fires timers, until the context ends or the device fails.
func (p *Port) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { p.bell.ring(func() {}) })()
	for ctx.Err() == nil {
		p.clock.Expire()
		for now := p.clock.Now(); p.clock.Next() <= now; {
			p.clock.FireNext(now)
		}
		p.bell.answer()
		p.flush()
		switch err := p.read(); {
		case errors.Is(err, unix.EAGAIN):
			if len(p.out) == 0 && ctx.Err() == nil {
				p.wait()
			}
		case err != nil && !errors.Is(err, unix.EINTR):
			return fmt.Errorf("%v: %w", p.device, err)
		}
	}
	return nil
}

func (p *Port) wait() {
	ms := -1
	if next := p.clock.Next(); next != clock.Never {
		ms = int(min(max(next-p.clock.Now()+clock.Millisecond-1, 0), clock.FromDuration(time.Hour)) / clock.Millisecond)
	}
	// Whatever ends the wait, Run looks at everything again.
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(p.fd), Events: unix.POLLIN}, {Fd: int32(p.bell.fd), Events: unix.POLLIN}}, ms)
}

// read delivers the messages that one system call gives. The kernel ends a readv after a message that
// is shorter than its buffer, and before one that is longer.
func (p *Port) read() error {
	buffers := p.in[:min(max(len(p.calls), 1), batch)]
	n, err := unix.Readv(p.fd, buffers)
	if errors.Is(err, unix.ENOSPC) {
		if size := int(headerOf(p.in[0]).length); size > len(p.long) {
			p.long = make([]byte, size)
		}
		buffers = [][]byte{p.long}
		n, err = unix.Read(p.fd, p.long)
	}
	for ; err == nil && n > 0 && p.fd >= 0; buffers = buffers[1:] {
		record := buffers[0][:min(n, len(buffers[0]))]
		if n -= len(record); len(record) >= headerSize+mad.HeaderSize {
			p.deliver(headerOf(record), mad.MAD(record[headerSize:]))
		}
	}
	return err
}

// deliver passes one message on. The kernel gives back a request that timed out, with a status.
func (p *Port) deliver(h *header, m mad.MAD) {
	tid := uint32(m.TID())
	switch c := p.calls[tid]; {
	case h.status != 0 && m.IsResponse():
	case h.status != 0 || m.IsResponse():
		if delete(p.calls, tid); c != nil && h.status != 0 {
			c.done(nil)
		} else if c != nil {
			c.done(m)
		}
	case p.services[h.agent] != nil && len(m) >= m.Class().DataOffset():
		from := h.address()
		p.services[h.agent](&from, m)
	}
}
