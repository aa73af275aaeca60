package adapter

import (
	"cmp"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// A QPType is a transport service.
type QPType uint8

// The services. Libibverbs has no name for the raw ones or for RD.
const (
	RC QPType = 2 + iota
	UC
	UD
	RawIPv6
	RawEthertype
	RD
	XRCSend QPType = 9
	XRCRecv QPType = 10
)

func (t QPType) String() string {
	return [...]string{
		RC: "RC", UC: "UC", UD: "UD", RawIPv6: "raw IPv6", RawEthertype: "raw Ethertype", RD: "RD", XRCSend: "XRC send", XRCRecv: "XRC receive",
	}[t]
}

func (t QPType) isConnected() bool { return t <= UC }

// QPConfig describes a new QP. Its queues enforce their own sizes.
type QPConfig struct {
	Type           QPType
	SendCQ, RecvCQ *CQ
	Send           SendQueue
	// Recv is unused if there is an SRQ.
	Recv RecvQueue
	SRQ  *SRQ
	// SignalAll gives each send request a completion.
	SignalAll bool
	// A send of up to RecvScatter bytes, or the response of up to SendScatter to a signalled
	// read, comes in its completion and is not placed. Both are at most MaxScatter. The result of an
	// atomic operation is always placed: UCX and rdma-core expect other byte orders of it in a completion.
	RecvScatter, SendScatter int
	// MaskedAtomics lets the QP send and serve masked atomic operations.
	MaskedAtomics bool
	// NoCredits keeps the length of Recv out of ACKs, for a queue that is costly to ask.
	NoCredits bool
	// Domain is the reliable datagram domain of an RD QP.
	Domain uint32
}

// A QP is a queue pair.
type QP struct {
	object
	config QPConfig
	pd     *PD
	number wire.QPN
	// epoch changes at each reset. Jobs of an earlier epoch end without their step.
	epoch uint32
	attr  QPAttr
	port  *node.Port
	// transport is the top of the QP's opcodes, and mtu its path MTU in bytes.
	transport wire.Opcode
	// xrc is XRCSend or XRCRecv for those QPs, whose config.Type is RC. Otherwise it is 0.
	xrc    QPType
	mtu    int
	groups int

	// next links the QPs that wait at a scheduler, and waiting is set while this one does.
	next    *QP
	waiting bool
	// responderWentLast is set if the responder made the latest train.
	responderWentLast bool

	req       requester
	resp      responder
	coalescer coalescer
	// exchange tracks the requester's packets. It outlasts a reset, as they may.
	exchange link.Exchange
	// context is set if the QP is the hidden one that carries an EEC's packets.
	context *EEC
	// domain is set for an XRC receive QP.
	domain *XRCDomain
	// throttle is made when the QP first has to send below the link's rate.
	throttle *throttle
	// chaos is nil unless the QP plays tricks.
	chaos *qpChaos
	// Observer, if set, is told of the QP's requests and of those that it serves.
	Observer Observer
}

// firstQPN is the first number given out.
const firstQPN = 0x11

// CreateQP returns a QP in the reset state.
func (pd *PD) CreateQP(c QPConfig) (*QP, error) {
	a := pd.adapter
	switch {
	case (c.Type < RC || c.Type > RD) && c.Type != XRCSend:
		return nil, a.Refuse(ErrUnsupported, 0, "QPs of type %d are not supported", c.Type)
	case c.SendCQ == nil || c.RecvCQ == nil || c.SendCQ.adapter != a || c.RecvCQ.adapter != a || c.SendCQ.destroyed || c.RecvCQ.destroyed:
		return nil, a.Refuse(ErrInvalid, 0, "a QP needs a send CQ and a receive CQ of its own adapter")
	case c.SRQ != nil && (c.SRQ.adapter != a || c.SRQ.destroyed):
		return nil, a.Refuse(ErrInvalid, 0, "the SRQ is not one of this adapter's")
	}
	qp, err := pd.newQP(c)
	if err != nil {
		return nil, err
	}
	c.SendCQ.users++
	c.RecvCQ.users++
	if c.SRQ != nil {
		c.SRQ.users++
	}
	if c.Type == RawIPv6 || c.Type == RawEthertype {
		a.raw = append(a.raw, qp)
	}
	return qp, nil
}

func (pd *PD) newQP(c QPConfig) (*QP, error) {
	if err := pd.claim(QPs); err != nil {
		return nil, err
	}
	a := pd.adapter
	qp := &QP{object: object{adapter: a, Made: a.Env.Caller}, config: c, pd: pd}
	first, last := a.numbers()
	qp.number = wire.QPN(a.qps.add(qp, first, last))
	qp.transport = [...]wire.Opcode{RC: wire.RC, UC: wire.UC, UD: wire.UD, RD: wire.RD, XRCSend: wire.XRC, XRCRecv: wire.XRC}[c.Type]
	if qp.transport == wire.XRC {
		qp.xrc, qp.config.Type = c.Type, RC
	}
	qp.req.timer.Fire = qp.expire
	return qp, nil
}

// Number returns the QP's number.
func (qp *QP) Number() wire.QPN { return qp.number }

// Type returns the QP's service.
func (qp *QP) Type() QPType { return cmp.Or(qp.xrc, qp.config.Type) }

// State returns the QP's state.
func (qp *QP) State() State { return qp.attr.State }

// Destroy ends a QP that is in no multicast group. Its queues are not used again.
func (qp *QP) Destroy() error {
	if qp.groups > 0 {
		return qp.refuse(ErrBusy, "the QP is still attached to %d multicast groups", qp.groups)
	}
	if qp.destroyed {
		return nil
	}
	qp.chaos.catchUp()
	qp.reset()
	qp.destroyed = true
	a, c := qp.adapter, &qp.config
	a.qps.remove(uint32(qp.number))
	a.forgetRaw(qp)
	if qp.domain != nil {
		qp.domain.pd.release(QPs)
		return nil
	}
	qp.pd.release(QPs)
	c.SendCQ.users--
	c.RecvCQ.users--
	if c.SRQ != nil {
		c.SRQ.users--
	}
	return nil
}

// Doorbell says that requests may have been posted. It is harmless if none were. In the
// error state it flushes both queues. Before RTS it does nothing, and reports false.
func (qp *QP) Doorbell() bool {
	switch qp.attr.State {
	case RTS, SQD:
		qp.wake()
	case SQE:
		qp.flushSends()
	case Error:
		qp.flushSends()
		qp.flushReceives()
	default:
		return false
	}
	return true
}

// receive handles a train that is addressed to the QP.
func (qp *QP) receive(p *node.Port, t *link.Train) {
	if qp.chaos != nil {
		qp.chaos.receive(p, t)
	} else {
		qp.take(p, t)
	}
}

func (qp *QP) take(p *node.Port, t *link.Train) {
	if (t.FECN || t.BECN) && qp.handleCongestion(p, t) || !qp.admits(p, t) {
		return
	}
	if t.Opcode.Has(wire.IsSend | wire.IsWrite) {
		qp.adapter.Arrivals++
	}
	switch {
	case qp.config.Type == UD:
		qp.takeDatagram(t)
	case t.Opcode.Has(wire.IsResponse):
		if qp.takeResponse(t); qp.req.early != nil {
			qp.takeEarlyResponses()
		}
	case qp.xrc == XRCSend:
		qp.drop(t, why.Malformed, "%v arrived at an XRC send QP: the peer must name an XRC receive QP", t.Opcode)
	default:
		if qp.takeRequest(t); qp.resp.early != nil {
			qp.takeEarlyRequests()
		}
	}
}

// admits drops t unless the QP's state, service, port and partition allow it.
func (qp *QP) admits(p *node.Port, t *link.Train) bool {
	switch state := qp.attr.State; {
	case state < RTR || state == Error:
		qp.drop(t, why.NoReceiver, "a packet arrived while the QP was in state %v", state)
	case t.Opcode.Transport() != qp.transport || qp.config.Type == RawIPv6 || qp.config.Type == RawEthertype:
		qp.drop(t, why.Malformed, "%v arrived at a %v QP", t.Opcode, qp.Type())
	case qp.attr.Migration != Migrated && !qp.followMigration(p, t):
	case p != qp.port:
		qp.drop(t, why.WrongAddress, "a packet arrived by port %d, but the QP uses port %d", p.Number, qp.port.Number)
	case !qp.pkey().Admits(t.PKey):
		p.Violate(t, node.PartitionKey, "QP %#x has P_Key %#04x and the packet has %#04x: %s",
			uint32(qp.number), uint16(qp.pkey()), uint16(t.PKey), describeMismatch(qp.pkey(), t.PKey))
	default:
		return true
	}
	return false
}

func describeMismatch(own, other wire.PKey) string {
	switch {
	case own.Base() == 0 || other.Base() == 0:
		return "a P_Key index names an empty entry"
	case own.Base() == other.Base():
		return "both are limited members of the partition"
	}
	return "they are in different partitions"
}

func (qp *QP) pkey() wire.PKey { return qp.port.PKey(int(qp.attr.Path.PKeyIndex)) }

// newTrain returns a train that is addressed to the QP's peer.
func (qp *QP) newTrain(op wire.Opcode, psn wire.PSN) *link.Train {
	t := qp.adapter.Env.NewTrain()
	qp.port.Route(&t.Header, &qp.attr.Path.Address)
	t.Opcode, t.DestQP, t.PSN = qp.transport|op, qp.attr.DestQP, psn
	t.PKey, t.MigReq = qp.pkey(), qp.attr.Migration == Migrated
	t.Adaptive = qp.port.Trunk().Adaptive && qp.config.Type == RC && qp.context == nil
	return t
}

func (qp *QP) explain(kind why.Kind, format string, args ...any) {
	qp.adapter.Explain(kind, qp.number, format, args...)
}

func (qp *QP) refuse(kind error, format string, args ...any) error {
	return qp.adapter.Refuse(kind, qp.number, format, args...)
}

func (qp *QP) drop(t *link.Train, reason why.Reason, format string, args ...any) {
	qp.adapter.ExplainDrop(reason, qp.number, format, args...)
	t.Free()
}
