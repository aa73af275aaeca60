package verbs

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/host"
)

// A QP is a queue pair.
type QP struct {
	hiddenQP
	pd       *PD
	inner    host.QP
	sends    sendQueue
	receives recvQueue
	firstPSN wire.PSN
}

// CreateQP returns a queue pair that takes receive requests at once. One of type RC or UC must
// be connected before it can send.
func (pd *PD) CreateQP(c QPConfig) (*QP, error) {
	qp := &QP{pd: pd}
	qp.hiddenQP = host.Hide(&qp.inner)
	return made(qp, pd.device.within(&pd.scope, func() error { return qp.create(&c) }))
}

func (qp *QP) create(c *QPConfig) (err error) {
	var sendErr, recvErr error
	qp.inner.Settings, err = c.settings(qp.pd)
	qp.sends.limit, sendErr = depth(c.MaxSend)
	qp.receives.limit, recvErr = depth(c.MaxRecv)
	if err = cmp.Or(err, sendErr, recvErr); err != nil {
		return err
	}
	config := adapter.QPConfig{
		Type: adapter.RC + adapter.QPType(c.Type), SendCQ: c.SendCQ.inner.CQ, RecvCQ: cmp.Or(c.RecvCQ, c.SendCQ).inner.CQ,
		Send: &qp.sends, Recv: &qp.receives, Domain: c.Domain,
	}
	if c.SRQ != nil {
		config.SRQ = c.SRQ.inner
	}
	if qp.inner.QP, err = qp.pd.inner.CreateQP(config); err != nil {
		return err
	}
	qp.inner.Context = qp
	qp.inner.OnEvent = func(t adapter.EventType) {
		if qp.inner.Observe != nil {
			qp.inner.Observe(t)
		}
		qp.pd.device.raise(Event{Type: EventType(t), QP: qp})
	}
	qp.inner.Scope.Open(&qp.pd.scope, func() {
		qp.inner.DetachAll()
		_ = qp.inner.Destroy() // it is in no group
	})
	if err = qp.start(); err != nil {
		_ = qp.inner.Scope.Close() // it is open
	}
	return err
}

func (qp *QP) port() *node.Port { return qp.inner.Adapter().Ports[qp.inner.Port] }

// start takes the queue pair out of the reset state.
func (qp *QP) start() error {
	path, err := qp.pd.device.localPath(&qp.inner.Settings)
	if err != nil {
		return err
	}
	qp.firstPSN = wire.PSN(qp.pd.device.fabric.Rand.Uint32()) & wire.PSNMask
	attr := adapter.QPAttr{Path: path, Access: adapter.Access(remoteAccess), QKey: qp.inner.QKey, MinRNRTimer: rnrTimer}
	switch qp.inner.Type() {
	case adapter.RC, adapter.UC:
		return qp.inner.Advance(adapter.Init, attr, 0)
	case adapter.RD:
		return qp.inner.Advance(adapter.RTS, attr, adapter.AttrAccess|adapter.AttrMinRNRTimer)
	default:
		return qp.inner.Advance(adapter.RTS, attr, adapter.AttrPKeyIndex|adapter.AttrQKey)
	}
}

// localPath returns the part of a path that lies in the device: the port and the partition.
func (d *Device) localPath(s *host.Settings) (adapter.Path, error) {
	index := 0
	if s.PKey != 0 {
		if index = d.at.Adapter.Ports[s.Port].IndexOfPKey(s.PKey); index < 0 {
			return adapter.Path{}, fmt.Errorf("port %d of %s is not in partition %#04x", s.Port, d.Host(), uint16(s.PKey))
		}
	}
	return adapter.Path{Port: s.Port, PKeyIndex: uint16(index)}, nil
}

// Number returns the queue pair's number.
func (qp *QP) Number() uint32 { return uint32(qp.inner.Number()) }

// PD returns the queue pair's protection domain.
func (qp *QP) PD() *PD { return qp.pd }

// Close ends the queue pair, and its connection and memberships from package cm. Its requests do not complete.
func (qp *QP) Close() error { return qp.pd.device.close(&qp.inner.Scope) }

// Flush puts the queue pair in the error state. Its requests, and any posted later, complete as Flushed.
func (qp *QP) Flush() error {
	return qp.pd.device.within(&qp.inner.Scope, func() error {
		qp.inner.Flush()
		return nil
	})
}

// Drain stops the send queue: requests that have begun finish, and then EventSQDrained follows.
// The others, and any posted later, wait for Resume. The queue pair goes on receiving.
func (qp *QP) Drain() error {
	return qp.pd.device.within(&qp.inner.Scope, func() error {
		return qp.inner.Modify(&adapter.QPAttr{State: adapter.SQD, NotifyDrained: true}, adapter.AttrState|adapter.AttrNotifyDrained)
	})
}

// Resume lets the queue pair send again after Drain, or, unless it is RC, after a send request has failed.
func (qp *QP) Resume() error {
	return qp.pd.device.within(&qp.inner.Scope, func() error {
		return qp.inner.Modify(&adapter.QPAttr{State: adapter.RTS}, adapter.AttrState)
	})
}

// Reset makes the queue pair as it was when new, which is the way out of the error state. Its
// requests do not complete. It ends what package cm has made of it.
func (qp *QP) Reset() error {
	return qp.pd.device.within(&qp.inner.Scope, func() error {
		qp.inner.Scope.CloseChildren()
		if err := qp.inner.Modify(&adapter.QPAttr{}, adapter.AttrState); err != nil {
			return err
		}
		return qp.start()
	})
}

// An Endpoint is what a peer in the same subnet must know to connect to a queue pair.
type Endpoint struct {
	LID uint16
	// PSN is the first sequence number that the queue pair sends.
	QPN, PSN uint32
	// MTU is the most that it takes, in bytes.
	MTU int
	// SL is the service level to reach it on. Endpoint returns 0.
	SL uint8
}

// Endpoint returns the queue pair's own end, to be passed to the peer by any means.
func (qp *QP) Endpoint() (e Endpoint) {
	qp.pd.device.fabric.Do(func() {
		e = Endpoint{LID: uint16(qp.port().LID), QPN: qp.Number(), PSN: uint32(qp.firstPSN), MTU: qp.mtu().Bytes()}
	})
	return e
}

func (qp *QP) mtu() wire.MTU { return qp.pd.device.mtu(&qp.inner.Settings) }

func (d *Device) mtu(s *host.Settings) wire.MTU {
	return min(d.at.Adapter.Ports[s.Port].NeighborMTU, cmp.Or(s.MTU, wire.MTU4096))
}

// Connect makes an RC or UC queue pair ready to talk to a peer. It sends nothing.
func (qp *QP) Connect(peer Endpoint) error {
	return qp.pd.device.within(&qp.inner.Scope, func() error {
		if qp.inner.State() != adapter.Init {
			return errors.New("only an RC or UC queue pair that is new or has been Reset can be connected")
		}
		path := qp.inner.Query().Path
		path.DLID, path.SL, path.Timeout = wire.LID(peer.LID), wire.SL(peer.SL), cmp.Or(qp.inner.Timeout, defaultTimeout)
		return qp.inner.Connect(&host.Peering{
			Path: path, MTU: min(qp.mtu(), wire.MTUOf(peer.MTU)), QPN: wire.QPN(peer.QPN), SendPSN: qp.firstPSN, RecvPSN: wire.PSN(peer.PSN),
			Reads: host.Reads, DestReads: host.Reads, Retries: qp.inner.Retries, RNRRetries: qp.inner.RNRRetries,
		})
	})
}

// Connect connects two queue pairs to each other.
func Connect(a, b *QP) error {
	if err := a.Connect(b.Endpoint()); err != nil {
		return err
	}
	return b.Connect(a.Endpoint())
}
