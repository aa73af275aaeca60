//go:build linux

package uverbs

import (
	"slices"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
)

// scratchLen is how much of a program's memory a check reads at a time.
const scratchLen = 64 << 10

// Strictness is what the checks of a strict fabric share between its hosts. The zero value is ready,
// and the fabric's lock guards it. No data and no packet takes this way between two QPs.
type Strictness struct {
	// ends has the connected QPs from RTR on, by their own number and their peer's.
	ends map[[2]wire.QPN][]*QP
	// writers has the latest writes and reads, of which some are still waiting.
	writers []*watchedRequest
	scratch []byte
}

func (d *Driver) strictness() *Strictness {
	if d.Strictness == nil {
		d.Strictness = new(Strictness)
	}
	if s := d.Strictness; s.ends == nil {
		s.ends, s.scratch = map[[2]wire.QPN][]*QP{}, make([]byte, scratchLen)
	}
	return d.Strictness
}

// A connectionEnd is what a strict fabric knows of a connected QP, from RTR until it is reset or destroyed.
//
// Two ends are compared only once one sends, or reads. Until then the program may still be
// connecting them again, and a setting that is never used does no harm.
type connectionEnd struct {
	key  [2]wire.QPN
	peer *QP
	// toRTR and toRTS are where the program made those changes.
	toRTR, toRTS *finding.Stack
	firstPSN     wire.PSN
	// firstSend and firstRead are nil until the QP has posted such a request.
	firstSend, firstRead *adapter.SendWR
	// These are set once the ends have been compared.
	sendsCompared, readsCompared bool
}

// peer returns the other end of a connection, if that is a program's QP in this part of the fabric.
func (q *QP) peer() *QP {
	if q.end == nil {
		return nil
	}
	return q.end.peer
}

// followModify is called after each successful ibv_modify_qp in a strict fabric.
func (q *QP) followModify(attr *adapter.QPAttr, mask adapter.AttrMask) {
	caller := q.context.Adapter.Env.Caller
	switch {
	case q.State() == adapter.Reset:
		q.disconnect()
	case mask&adapter.AttrDestQP != 0 && q.end == nil:
		q.end = &connectionEnd{key: [2]wire.QPN{q.Number(), attr.DestQP}, toRTR: caller}
		q.findPeer()
	case mask&adapter.AttrSendPSN != 0 && q.end != nil:
		q.end.toRTS, q.end.firstPSN = caller, attr.SendPSN&wire.PSNMask
	}
}

func (q *QP) findPeer() {
	s, key := q.context.strictness(), q.end.key
	s.ends[key] = append(s.ends[key], q)
	for _, other := range s.ends[[2]wire.QPN{key[1], key[0]}] {
		if q.isAimedAt(other) && other.isAimedAt(q) {
			q.end.peer, other.end.peer = other, q
			other.compareEnds()
			return
		}
	}
}

func (q *QP) isAimedAt(other *QP) bool {
	path, port := q.Query().Path, other.port()
	if path.Global {
		return port != nil && port.IndexOfGID(path.DGID) >= 0
	}
	return port != nil && port.HasLID(path.DLID)
}

// disconnect forgets the QP's connection.
func (q *QP) disconnect() {
	if q.end == nil {
		return
	}
	s, key := q.context.strictness(), q.end.key
	if s.ends[key] = slices.DeleteFunc(s.ends[key], func(other *QP) bool { return other == q }); len(s.ends[key]) == 0 {
		delete(s.ends, key)
	}
	if peer := q.end.peer; peer != nil && peer.peer() == q {
		peer.end.peer = nil
	}
	q.end = nil
}

// checkConnection is called for each request that the QP posts.
func (q *QP) checkConnection(wr *adapter.SendWR) {
	e := q.end
	if e == nil {
		return
	}
	if e.firstSend == nil {
		e.firstSend = &adapter.SendWR{Op: wr.Op, Posted: wr.Posted}
	}
	if e.firstRead == nil && fetches(wr.Op) {
		e.firstRead = &adapter.SendWR{Op: wr.Op, Posted: wr.Posted}
	}
	q.compareEnds()
}

// compareEnds holds the settings that the QP's requests have relied on to those of its peer.
func (q *QP) compareEnds() {
	e, peer := q.end, q.end.peer
	sends, reads := e.firstSend != nil && !e.sendsCompared, e.firstRead != nil && !e.readsCompared
	if !sends && !reads || peer == nil || peer.State() == adapter.Error {
		return
	}
	own, other := q.Query(), peer.Query()
	host, number := peer.context.Adapter.Place().Host, uint32(peer.Number())
	report := func(kind *finding.Kind, at *finding.Stack, first *adapter.SendWR, format string, args ...any) {
		f := q.Finding(kind, at, format, args...)
		f.Related = append([]finding.Site{
			{Label: "the peer was moved to RTR at", Stack: peer.end.toRTR},
			{Label: "the first " + first.Op.String() + " was posted at", Stack: first.Posted},
		}, f.Related...)
		q.context.Adapter.Env.Report(f)
	}
	if sends {
		e.sendsCompared = true
		// An unreliable connection takes the number of each message as it comes.
		if ahead := other.RecvPSN.Sub(e.firstPSN); ahead != 0 && q.Type() != adapter.UC {
			outcome := "it refuses every packet"
			if ahead > 0 {
				outcome = "it acknowledges the packets before that one as duplicates, and drops them"
			}
			report(finding.PSNMismatch, e.toRTS, e.firstSend, "sq_psn is %#x, and QP %#x on %s expects %#x: %s",
				uint32(e.firstPSN), number, host, uint32(other.RecvPSN), outcome)
		}
		if own.MTU != other.MTU && (peer == q || !peer.end.sendsCompared) {
			report(finding.MTUMismatch, e.toRTR, e.firstSend, "the path MTU is %d, and that of QP %#x on %s is %d", own.MTU.Bytes(), number, host, other.MTU.Bytes())
		}
	}
	if reads {
		e.readsCompared = true
		// A max_rd_atomic of 0 counts as 1, but a ConnectX whose max_dest_rd_atomic is 0 serves no read.
		if max(own.MaxReads, 1) > other.MaxDestReads {
			report(finding.ReadDepthMismatch, e.toRTS, e.firstRead, "the QP posts a %v with a max_rd_atomic of %d, and QP %#x on %s has a max_dest_rd_atomic of %d",
				e.firstRead.Op, own.MaxReads, number, host, other.MaxDestReads)
		}
	}
}
