package adapter

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// ownQKey, in a request's Q_Key, says to send the QP's own.
const ownQKey = 1 << 31

// checkDatagram says what is wrong with the destination or the length of r, if anything.
func (qp *QP) checkDatagram(r *request) (Status, string) {
	switch {
	case qp.config.Type == RD:
		return qp.checkContext(r)
	case r.Flags&OwnAddress != 0:
		if problem := qp.adapter.checkAddress(qp.port.Number, &r.Address); problem != "" {
			return LocalQPOperationError, "has a bad address: " + problem
		}
	case r.AH == nil || r.AH.freed:
		return LocalQPOperationError, "has no valid address handle"
	case r.AH.pd != qp.pd:
		return LocalQPOperationError, "has an address handle of another protection domain"
	default:
		r.Address = r.AH.address
	}
	if r.length > qp.port.NeighborMTU.Bytes() {
		return LocalLengthError, fmt.Sprintf("is longer than the port's MTU of %d, and a datagram is one packet", qp.port.NeighborMTU.Bytes())
	}
	return Success, ""
}

// emitDatagram sends r, or moves the QP to the lane that r needs.
func (qp *QP) emitDatagram(sched *scheduler, r *request) {
	if qp.attr.Path.SL = r.Address.SL; !sched.serves(qp) {
		return
	}
	t := qp.adapter.Env.NewTrain()
	qp.port.Route(&t.Header, &r.Address)
	switch qp.config.Type {
	case RawIPv6:
		t.Next = wire.NextIPv6
	case RawEthertype:
		t.Next, t.Ethertype = wire.NextRaw, r.Ethertype
	default:
		t.BTH = wire.BTH{
			Opcode: wire.UD | r.only, DestQP: r.RemoteQPN & wire.MulticastQPN, PSN: qp.req.psn(r.start),
			PKey: qp.pkey(), MigReq: true, Solicited: r.Flags&Solicited != 0,
		}
		t.QKey, t.SrcQP, t.Imm = qp.qkeyFor(r), qp.number, r.Imm
	}
	qp.fetchAndSend(sched, r, t, 0, r.length, 1, t.Opcode)
}

func (qp *QP) qkeyFor(r *request) uint32 {
	if r.RemoteQKey&ownQKey != 0 {
		return qp.attr.QKey
	}
	return r.RemoteQKey
}

// takeDatagram handles a UD packet. The first 40 bytes of the buffer are for its GRH.
func (qp *QP) takeDatagram(t *link.Train) {
	if t.QKey != qp.attr.QKey {
		qp.port.Violate(t, node.QueueKey, "QP %#x has Q_Key %#x and the datagram has %#x", uint32(qp.number), qp.attr.QKey, t.QKey)
		return
	}
	qp.placeDatagram(t, wire.GRHLen, t.Len)
}

// placeDatagram puts n bytes of t in a receive request, from offset on.
func (qp *QP) placeDatagram(t *link.Train, offset, n int) {
	r := &qp.resp
	if !qp.pullReceive() {
		qp.notReady(t)
		return
	}
	switch {
	case r.recv.Malformed != "":
		qp.rejectMalformed(t)
		return
	case offset+n > r.room:
		qp.rejectSend(t, LocalLengthError, fmt.Sprintf("of %d bytes is too short for a datagram of %d and %d for the GRH", r.room, n, offset))
		return
	}
	j := qp.newJob((*QP).placedSend)
	problem := qp.receivePD().resolve(j, r.recv.SGEs, offset, n, LocalWrite)
	if problem == "" && t.HasGRH() {
		problem = qp.placeGRH(t)
	}
	if problem != "" {
		j.discard()
		qp.rejectSend(t, LocalProtectionError, problem)
		return
	}
	r.packets, r.bytes = r.packets+1, r.bytes+n
	done := qp.received(t, DidRecv, offset+n)
	if t.HasGRH() {
		done.wc.Flags |= WithGRH
	}
	j.train = t
	j.place(t.Payload())
	j.submit()
	done.submit()
}

// placeGRH copies the GRH of t to the start of the current receive request, or says why it cannot.
func (qp *QP) placeGRH(t *link.Train) string {
	j := qp.newJob((*QP).placedSend)
	if problem := qp.receivePD().resolve(j, qp.resp.recv.SGEs, 0, wire.GRHLen, LocalWrite); problem != "" {
		j.discard()
		return problem
	}
	length := t.Overhead(t.Opcode) + wire.Padded(t.Len) - wire.LRHLen - wire.GRHLen
	j.place(t.Append(j.small[:0], length))
	j.submit()
	return ""
}

// receiveRaw gives a raw datagram to the first QP of its kind on the port. It has no
// pad count, so its length is rounded up to four bytes.
func (a *Adapter) receiveRaw(p *node.Port, t *link.Train) {
	kind := RawIPv6
	if t.Next == wire.NextRaw {
		kind = RawEthertype
	}
	for _, qp := range a.raw {
		if state := qp.attr.State; qp.config.Type != kind || qp.port != p || state < RTR || state == Error {
			continue
		}
		if payload := t.Payload(); payload != nil {
			old, buf := t.Buf, a.Env.Buffers.Get(wire.Padded(t.Len))
			clear(buf.Data[copy(buf.Data, payload):])
			t.Buf, t.Off, t.Len = buf, 0, len(buf.Data)
			old.Release()
		}
		qp.placeDatagram(t, 0, wire.Padded(t.Len))
		return
	}
	p.Drop(t, link.Uncounted, why.NoReceiver, "a %v datagram arrived, and the port has no such QP ready to receive", kind)
}

func (a *Adapter) forgetRaw(qp *QP) {
	a.raw = slices.DeleteFunc(a.raw, func(other *QP) bool { return other == qp })
}
