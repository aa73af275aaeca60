package adapter

import (
	"cmp"
	"fmt"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// The bits of a flush's placement type, and the selectivity that covers a whole region.
const (
	PlaceGlobal     = 1
	placePersistent = 2
	wholeRegion     = 1
)

// takeReadOrAtomic handles a request that needs more than an ACK: a read, an atomic operation, an atomic write or a flush.
func (qp *QP) takeReadOrAtomic(t *link.Train) {
	r := &qp.resp
	if limit := int(max(qp.attr.MaxDestReads, 1)); r.replies.responses-r.replies.repeats >= limit {
		qp.reject(t, wire.NAKInvalidRequest, fmt.Sprintf(
			"the peer has more than %d reads and atomic operations outstanding: its max_rd_atomic is above this QP's max_dest_rd_atomic", limit))
		return
	}
	target, ok := qp.checkReadOrAtomic(t)
	if !ok {
		return
	}
	switch t.Opcode.Operation() {
	case wire.ReadRequest:
		qp.port.AddHW(node.ReadRequests, 1)
	case wire.AtomicWrite, wire.Flush:
		qp.port.AddHW(node.WriteRequests, 1)
	default:
		qp.port.AddHW(node.AtomicRequests, 1)
	}
	r.msn++
	qp.served(t)
	response := qp.responseTo(t)
	r.expected = t.PSN.Add(qp.packets(response.length))
	j := qp.newJob((*QP).placedWrite)
	j.train, j.psn = t, t.PSN
	j.Segments = append(j.Segments, target)
	switch t.Opcode.Operation() {
	case wire.CompareSwap:
		j.Kind, j.Compare, j.SwapAdd, j.then = dma.CompareSwap, t.Compare, t.SwapAdd, (*QP).keepResult
	case wire.FetchAdd:
		j.Kind, j.SwapAdd, j.then = dma.FetchAdd, t.SwapAdd, (*QP).keepResult
	case wire.MaskedCompareSwap:
		j.Kind, j.Compare, j.SwapAdd, j.Masks, j.then = dma.MaskedCompareSwap, t.Compare, t.SwapAdd, masksOf(t), (*QP).keepResult
	case wire.MaskedFetchAdd:
		j.Kind, j.SwapAdd, j.Masks, j.then = dma.MaskedFetchAdd, t.SwapAdd, masksOf(t), (*QP).keepResult
	case wire.AtomicWrite:
		j.place(t.Payload())
	default:
		// A flush is done once the copies before it are, which its reply waits for anyway.
	}
	j.submit()
	qp.reply(response)
}

// checkReadOrAtomic returns the memory that t names, or rejects t.
func (qp *QP) checkReadOrAtomic(t *link.Train) (dma.Segment, bool) {
	name, need, n, aligned := "atomic operation", RemoteAtomic, uint64(wordLen), true
	payload := wordLen
	switch t.Opcode.Operation() {
	case wire.MaskedCompareSwap, wire.MaskedFetchAdd:
		if t.Len == 2*halfWordLen {
			n = halfWordLen
		}
		payload = 2 * int(n)
	case wire.ReadRequest:
		name, need, n, aligned = "read", RemoteRead, uint64(t.DMALen), false
	case wire.AtomicWrite:
		name, need = "atomic write", RemoteWrite
	case wire.Flush:
		name, need, n, aligned = "flush", FlushGlobal*Access(t.Placement&(PlaceGlobal|placePersistent)), uint64(t.DMALen), false
		if g := qp.adapter.keyEntry(t.RKey); g != nil && t.Selectivity == wholeRegion {
			t.VA, n = g.start, g.length
		}
	}
	target, problem := qp.remote(t.RKey, t.VA, n, need)
	switch {
	case n > MaxMessage && need == RemoteRead || need == 0 || t.Opcode.Has(wire.HasPayload) && t.Len != payload:
		qp.reject(t, wire.NAKInvalidRequest, fmt.Sprintf("%s of %d bytes is malformed", name, n))
	case isMaskedRequest(t) && !qp.config.MaskedAtomics:
		qp.reject(t, wire.NAKInvalidRequest, "a masked atomic operation arrived, which only a ConnectX serves")
	case aligned && t.VA%n != 0:
		qp.reject(t, wire.NAKInvalidRequest, fmt.Sprintf("%s at %#x is not aligned to %d bytes", name, t.VA, n))
	case qp.attr.Access&need != need:
		qp.reject(t, wire.NAKInvalidRequest, fmt.Sprintf("%s arrived, but the QP's access flags lack %v", name, need))
	case problem != "" && n > 0:
		qp.reject(t, wire.NAKRemoteAccess, fmt.Sprintf("%s of %d bytes %s", name, n, problem))
	default:
		return target, true
	}
	return target, false
}

func (qp *QP) responseTo(t *link.Train) reply {
	response := reply{op: wire.ReadResponseOnly, psn: t.PSN, syndrome: qp.credits()}
	if t.Opcode.Has(wire.HasAtomicETH) {
		response.op = wire.AtomicAcknowledge
	} else if t.Opcode.Operation() == wire.ReadRequest {
		response.va, response.rkey, response.srq, response.length = t.VA, t.RKey, t.SRQ, int(t.DMALen)
	}
	return response
}

// packets returns the number of packets in a message of n bytes.
func (qp *QP) packets(n int) int {
	if n <= qp.mtu {
		return 1
	}
	return (n + qp.mtu - 1) / qp.mtu
}

// repeatResponse responds to a duplicate request. A read is carried out again; the others are not.
func (qp *QP) repeatResponse(t *link.Train) {
	r, response := &qp.resp, qp.responseTo(t)
	if qp.packets(response.length) > r.expected.Since(t.PSN) {
		qp.drop(t, why.Malformed, "a repeated read asks for more than the first did")
		return
	}
	// This may be a late duplicate of a read that completed long ago. The program may have
	// withdrawn the key since then, which is no reason to fail the QP.
	if response.length > 0 {
		qp.useDomainOf(t.SRQ)
		if _, problem := qp.remote(response.rkey, response.va, uint64(response.length), RemoteRead); problem != "" || qp.attr.Access&RemoteRead == 0 {
			qp.drop(t, why.Rejected, "a repeated read %s", cmp.Or(problem, "arrived, but the QP's access flags lack REMOTE_READ"))
			return
		}
	}
	t.Free()
	// The peer is sending again from this PSN, so it will repeat the later requests too.
	r.replies.truncate(qp, response.psn)
	if response.repeated = true; r.replies.repeats < MaxReads {
		qp.reply(response)
	}
}

// A resultRing keeps the results of the latest atomic operations, in case their replies are lost.
type resultRing struct {
	psns   [MaxReads]wire.PSN
	values [MaxReads]uint64
	count  int
}

func (qp *QP) keepResult(j *job) {
	if j.Failed {
		qp.placedWrite(j)
		return
	}
	if qp.resp.results == nil {
		qp.resp.results = new(resultRing)
	}
	ring := qp.resp.results
	ring.psns[ring.count%MaxReads], ring.values[ring.count%MaxReads] = j.psn, j.Original
	ring.count++
}

func (ring *resultRing) find(psn wire.PSN) (uint64, bool) {
	if ring == nil {
		return 0, false
	}
	for i := ring.count - 1; i >= max(ring.count-MaxReads, 0); i-- {
		if ring.psns[i%MaxReads] == psn {
			return ring.values[i%MaxReads], true
		}
	}
	return 0, false
}
