package adapter

import (
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
)

// Under adaptive routing, the packets of a connection overtake each other. A packet that is marked
// as adaptive and comes early is kept, and is taken in the usual way once the gap before it has
// filled. So checks, ACKs and completions all stay in order.
//
// Its payload does not wait, if it is part of the write or the read that is under way: that goes to
// memory at once, and only the header is kept. A send's payload waits, because a send does not state
// its length, so an early packet could belong to the next one.
//
// A gap no longer proves a loss. It counts as one when it has not shrunk for a while.

const (
	// maxEarly is the furthest that a requester sends ahead of a missing packet, in bytes.
	maxEarly = windowLen + chunkLen
	// A gap may last for the QP's ACK timeout divided by 2 to the power gapShift.
	gapShift = 4
	// usualTimeout, 67 ms, is used in its place by a QP that has none.
	usualTimeout = 14
)

// A reorderBuffer holds the trains that have come early at one half of a QP.
type reorderBuffer struct {
	// trains is in order of PSN, and no two have a packet in common.
	trains []*link.Train
	timer  clock.Timer
	// missing is the packet that was due when the timer was set.
	missing wire.PSN
	// reported is set once that packet has been taken for lost.
	reported bool
}

// add keeps t, unless one of its packets is there already. It then frees t, and reports false.
func (b *reorderBuffer) add(t *link.Train) bool {
	i, _ := slices.BinarySearchFunc(b.trains, t.PSN, func(kept *link.Train, psn wire.PSN) int { return kept.PSN.Sub(psn) })
	overlaps := func(first, second *link.Train) bool { return second.PSN.Sub(first.PSN) < first.Count }
	if i > 0 && overlaps(b.trains[i-1], t) || i < len(b.trains) && overlaps(t, b.trains[i]) {
		t.Free()
		return false
	}
	t.Keep()
	b.trains = slices.Insert(b.trains, i, t)
	return true
}

func (b *reorderBuffer) pop() *link.Train {
	t := b.trains[0]
	b.trains = b.trains[1:]
	return t
}

// newReorderBuffer returns a buffer whose timer calls expire.
func (qp *QP) newReorderBuffer(due wire.PSN, expire func()) *reorderBuffer {
	b := &reorderBuffer{timer: clock.Timer{Fire: expire}, missing: due}
	qp.awaitGap(b)
	return b
}

func (qp *QP) awaitGap(b *reorderBuffer) {
	timeout := qp.attr.Path.Timeout
	if timeout == 0 {
		timeout = usualTimeout
	}
	qp.adapter.Env.Clock.After(&b.timer, clock.Exponential(timeout)>>gapShift)
}

// checkGap runs when the timer of *buffer fires, and reports whether the packet due is to be taken for
// lost. If it is still missing the next time, the buffer is given up: the peer sends it all again.
func (qp *QP) checkGap(buffer **reorderBuffer, due wire.PSN, inTransit bool) (lost bool) {
	switch b := *buffer; {
	case due != b.missing || inTransit:
		b.missing, b.reported = due, false
	case b.reported:
		qp.closeReorderBuffer(buffer)
		return false
	default:
		b.reported, lost = true, true
	}
	qp.awaitGap(*buffer)
	return lost
}

func (qp *QP) closeReorderBuffer(buffer **reorderBuffer) {
	if b := *buffer; b != nil {
		qp.adapter.Env.Clock.Stop(&b.timer)
		for _, t := range b.trains {
			t.Free()
		}
		*buffer = nil
	}
}

// forgetEarly frees all that has come early.
func (qp *QP) forgetEarly() {
	qp.closeReorderBuffer(&qp.resp.early)
	qp.closeReorderBuffer(&qp.req.early)
}

// placeEarly has j place the payload of t, which keeps only its header.
func placeEarly(j *job, t *link.Train) {
	j.train, j.psn = t.Clone(), t.PSN
	t.Buf.Release()
	t.Buf = nil
	j.place(j.train.Payload())
	j.submit()
}

// keepEarlyRequest takes over t, unless it is too far ahead to have overtaken the packet that is expected.
func (qp *QP) keepEarlyRequest(t *link.Train) bool {
	r := &qp.resp
	gap := t.PSN.Sub(r.expected) * qp.mtu
	if gap > maxEarly {
		return false
	}
	if r.early == nil {
		r.early = qp.newReorderBuffer(r.expected, qp.checkRequestGap)
	}
	if r.early.add(t) && t.Buf != nil {
		qp.placeEarlyWrite(t, r.offset+gap)
	}
	return true
}

// placeEarlyWrite places t if it lies at offset in the write under way. If anything is wrong with
// t it does nothing, and takeWrite reports that in its turn.
func (qp *QP) placeEarlyWrite(t *link.Train, offset int) {
	r := &qp.resp
	continues := r.midMessage == wire.IsWrite && t.Opcode.Has(wire.IsWrite) && !t.Opcode.Has(wire.Starts)
	if !continues || r.held.n != 0 || offset+t.Len > r.length || !qp.fitsMTU(t) || qp.attr.Access&RemoteWrite == 0 {
		return
	}
	qp.useDomainOf(t.SRQ)
	if target, problem := qp.remote(r.rkey, r.va+uint64(offset), uint64(t.Len), RemoteWrite); problem == "" {
		j := qp.newJob((*QP).placedWrite)
		j.Segments = append(j.Segments, target)
		placeEarly(j, t)
	}
}

// takeEarlyRequests takes the requests whose turn has come.
func (qp *QP) takeEarlyRequests() {
	for r := &qp.resp; r.early != nil; {
		switch {
		case len(r.early.trains) == 0:
			qp.closeReorderBuffer(&r.early)
		case r.early.trains[0].PSN.Sub(r.expected) > 0:
			return
		default:
			qp.takeRequest(r.early.pop())
		}
	}
}

func (qp *QP) checkRequestGap() {
	r := &qp.resp
	inTransit := r.exchange != nil && qp.adapter.Env.InTransit(r.exchange)
	if qp.checkGap(&r.early, r.expected, inTransit) && !r.sentNAK {
		qp.port.AddHW(node.OutOfSequence, 1)
		qp.sendSequenceNAK(qp.attr.Path.DLID)
	}
}

// keepEarlyResponse takes over t, if it lies beyond the response that the oldest request waits for.
func (qp *QP) keepEarlyResponse(t *link.Train) bool {
	s := &qp.req
	due := s.psn(s.acked)
	gap := t.PSN.Sub(due)
	if gap <= 0 {
		return false
	}
	if s.early == nil {
		s.early = qp.newReorderBuffer(due, qp.checkResponseGap)
	}
	if s.early.add(t) && t.Buf != nil {
		qp.placeEarlyRead(t, (int(s.acked-s.head.start)+gap)*qp.mtu)
	}
	return true
}

// placeEarlyRead is placeEarlyWrite for the response to the oldest request.
func (qp *QP) placeEarlyRead(t *link.Train, offset int) {
	r := qp.req.head
	if r.Op != OpRead || !t.Opcode.Has(wire.IsReadResponse) || qp.req.held.n != 0 || t.Len != min(t.Count*qp.mtu, r.length-offset) {
		return
	}
	j := qp.newJob((*QP).placedResponse)
	if j.request = r; qp.protection().resolve(j, r.SGEs, offset, t.Len, LocalWrite) == "" {
		placeEarly(j, t)
	} else {
		j.discard()
	}
}

// takeEarlyResponses takes the responses that no longer follow a missing one.
func (qp *QP) takeEarlyResponses() {
	for s := &qp.req; s.early != nil; {
		switch {
		case len(s.early.trains) == 0:
			qp.closeReorderBuffer(&s.early)
		case s.head != nil && s.head.needsResponse && s.early.trains[0].PSN.Sub(s.psn(s.acked)) > 0:
			return
		default:
			qp.takeResponse(s.early.pop())
		}
	}
}

func (qp *QP) checkResponseGap() {
	if s := &qp.req; qp.checkGap(&s.early, s.psn(s.acked), qp.inTransit()) {
		qp.missResponse()
	}
}
