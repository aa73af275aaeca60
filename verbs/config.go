package verbs

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/ibcm/cma"
)

// A QPType is a transport service.
type QPType uint8

// The services.
const (
	RC QPType = iota // reliable connection
	UC               // unreliable connection
	UD               // unreliable datagram
	// A raw datagram has no transport header, and goes to the oldest queue pair of its type on the
	// port. It arrives padded to a multiple of 4 bytes. One of RawIPv6 starts with an IPv6 header.
	RawIPv6
	RawEthertype
	RD // reliable datagram, through an EEC
)

// QPConfig describes a queue pair. Only SendCQ must be set.
type QPConfig struct {
	Type QPType
	// A nil RecvCQ means SendCQ.
	SendCQ, RecvCQ *CQ
	// MaxSend and MaxRecv are the depths of the queues. 0 means 128.
	MaxSend, MaxRecv int
	// SRQ, of the same PD, takes the place of the receive queue.
	SRQ *SRQ

	// Port 0 means the first that is active.
	Port int
	// PKey names the partition. 0 means the port's first.
	PKey uint16
	// QKey admits datagrams to a UD or RD queue pair. 0 means 0x01234567, as in rdma_cm.
	QKey uint32
	// Domain is the reliable datagram domain of an RD queue pair. It uses only the EECs that have the same.
	Domain uint32

	// MTU is a limit in bytes, from 256 to 4096. 0 leaves it to the path.
	MTU int
	// Timeout is the wait for an acknowledgement, rounded up to 4.096 µs times a power of two.
	// 0 means 67 ms with Connect, and what the subnet administrator says with package cm.
	Timeout time.Duration
	// Retries is how often a request is sent again before RetryExceeded: 1 to 7, or -1 for never. 0 means 7.
	Retries int
	// RNRRetries is how often a request that finds no receive posted is sent again: 1 to 6, or
	// -1 for never. 0 means without end. With package cm, it is the peer that keeps to this.
	RNRRetries int
}

const (
	defaultDepth = 128
	maxRetries   = 7
	// rnrTimer asks a sender that finds no receive posted to wait 0.64 ms.
	rnrTimer = 12
	// defaultTimeout waits 67 ms for an acknowledgement.
	defaultTimeout = 14
)

func depth(n int) (int, error) {
	if n < 0 || n > adapter.MaxWR {
		return 0, fmt.Errorf("a work queue holds at most %d requests, not %d", adapter.MaxWR, n)
	}
	return cmp.Or(n, defaultDepth), nil
}

func retries(n int) uint8 { return uint8(max(cmp.Or(n, maxRetries), 0)) }

func (c *QPConfig) settings(pd *PD) (s host.Settings, err error) {
	switch {
	case c.Type > RD:
		return s, fmt.Errorf("there is no queue pair of type %d", c.Type)
	case c.SendCQ == nil:
		return s, errors.New("a queue pair needs a SendCQ")
	case c.SRQ != nil && c.SRQ.pd != pd:
		return s, errors.New("the SRQ belongs to another PD")
	}
	return c.transport(pd.device)
}

// transport checks and converts the fields that an EEC has too.
func (c *QPConfig) transport(d *Device) (s host.Settings, err error) {
	switch {
	case c.MTU != 0 && wire.MTUOf(c.MTU) == 0:
		return s, fmt.Errorf("an MTU is 256, 512, 1024, 2048 or 4096, not %d", c.MTU)
	case c.Retries > maxRetries || c.RNRRetries >= maxRetries:
		return s, fmt.Errorf("there are at most %d Retries and %d RNRRetries", maxRetries, maxRetries-1)
	}
	port, err := d.at.Port(c.Port)
	if err != nil {
		return s, err
	}
	s = host.Settings{
		Port: port.Number, PKey: wire.PKey(c.PKey), QKey: cmp.Or(c.QKey, cma.UDPQKey), MTU: wire.MTUOf(c.MTU),
		Retries: retries(c.Retries), RNRRetries: retries(c.RNRRetries), RNRTimer: rnrTimer, SRQ: c.SRQ != nil,
	}
	if c.Timeout > 0 {
		s.Timeout = host.Exponent(c.Timeout)
	}
	return s, nil
}
