package hang

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/plural"
)

// cqName names a CQ by a QP that uses it, since programs seldom know a CQ's handle.
func (p *Process) cqName(index int) string {
	i := slices.IndexFunc(p.QPs, func(q QP) bool { return q.SendCQ == index || q.RecvCQ == index })
	switch {
	case i < 0:
		return fmt.Sprintf("CQ %d of %s", p.CQs[index].Handle, p.CQs[index].Adapter)
	case p.QPs[i].RecvCQ != index:
		return "the send CQ of " + p.nameOf(&p.QPs[i])
	case p.QPs[i].SendCQ != index:
		return "the receive CQ of " + p.nameOf(&p.QPs[i])
	}
	return "the CQ of " + p.nameOf(&p.QPs[i])
}

// nameOf names one of the process's QPs, with its adapter if the process uses several.
func (p *Process) nameOf(q *QP) string {
	own := p.CQs[q.SendCQ].Adapter
	if slices.ContainsFunc(p.CQs, func(cq CQ) bool { return cq.Adapter != own }) {
		return fmt.Sprintf("%v on %s", q, own)
	}
	return q.String()
}

// explainChannel adds what could cause an event on a completion channel.
func (d *diagnosis) explainChannel(w *Wait, channel File) {
	p := w.Process
	// A program may well leave some of a channel's CQs unarmed, and poll those when it wakes.
	anyArmed := slices.ContainsFunc(p.CQs, func(cq CQ) bool { return cq.Channel == channel && (cq.Armed || cq.Changing) })
	for i, cq := range p.CQs {
		switch {
		case cq.Channel != channel:
		case cq.Changing:
			w.open = true
		case !cq.Armed && !anyArmed:
			how := "was never armed: call ibv_req_notify_cq before waiting"
			if cq.Events > 0 {
				how = "was not armed again after its last event: each ibv_req_notify_cq gives one event"
			}
			w.add(cause{kind: finding.CQNotArmed, fault: cq.Unpolled > 0 && p.IsAsleep()}, "%s %s", p.cqName(i), how)
			w.addUnpolled(cause{}, i, "")
		case !cq.Armed:
			w.addUnpolled(cause{kind: finding.CQNotArmed}, i, ", and is not armed")
		case cq.SolicitedOnly:
			w.addUnpolled(cause{kind: finding.CompletionMissed}, i, ", but is armed only for a message sent with IBV_SEND_SOLICITED")
			d.explainCQ(w, i)
		default:
			w.addUnpolled(cause{kind: finding.CompletionMissed}, i, " from before it was armed, for which no event comes: poll until it is empty after each ibv_req_notify_cq")
			d.explainCQ(w, i)
		}
	}
	if len(w.causes) > 0 {
		return
	}
	for i, cq := range p.CQs {
		if cq.Channel != channel {
			w.addUnpolled(cause{kind: finding.WrongCQ}, i, ", but it is not on this channel")
		}
	}
	w.addIfEmpty()
}

// explainPolling adds what could complete on any CQ of the process. Which of them it polls cannot be seen.
func (d *diagnosis) explainPolling(w *Wait) {
	for i := range w.Process.CQs {
		w.addUnpolled(cause{kind: finding.WrongCQ}, i, ", and is not being polled")
		d.explainCQ(w, i)
	}
	if len(w.Process.QPs) > 0 {
		w.addIfEmpty()
	}
	w.open = w.open || slices.ContainsFunc(w.Process.IDs, func(id ID) bool { return id.Stage == Listening })
}

func (w *Wait) addUnpolled(c cause, cq int, more string) {
	if n := w.Process.CQs[cq].Unpolled; n > 0 {
		w.add(c, "%s holds %s%s", w.Process.cqName(cq), plural.Count(n, "completion"), more)
	}
}

func (w *Wait) addIfEmpty() {
	if len(w.causes) == 0 {
		w.add(cause{kind: finding.NothingPosted}, "no request is outstanding that could complete")
	}
}

// explainCQ adds the requests that could complete on a CQ.
func (d *diagnosis) explainCQ(w *Wait, cq int) {
	p := w.Process
	w.open = w.open || p.CQs[cq].Changing
	if n := p.CQs[cq].XRCReceives; n > 0 {
		w.add(cause{open: true}, "its XRC SRQs have %s posted", plural.Count(n, "receive"))
	}
	for i := range p.QPs {
		q := &p.QPs[i]
		if q.SendCQ == cq && q.Sends > 0 {
			d.explainSends(w, q)
		} else if q.SendCQ == cq && q.Unsignalled > 0 {
			w.add(cause{kind: finding.NothingSignalled}, "%s has finished with %s that lacked IBV_SEND_SIGNALED, and so gave no completion",
				p.nameOf(q), plural.Count(q.Unsignalled, "send request"))
		}
		if q.RecvCQ == cq {
			d.explainReceives(w, q)
		}
	}
}

func (d *diagnosis) explainSends(w *Wait, q *QP) {
	has := fmt.Sprintf("%s has %s outstanding", w.Process.nameOf(q), plural.Count(q.Sends, "send request"))
	if q.State != adapter.RTS {
		w.add(cause{kind: finding.QPNotReady}, "%s, but it is in state %v, and sends only in RTS", has, q.State)
		return
	}
	far := d.peerOf(q)
	switch c, obstacle := far.obstacle(q); {
	case obstacle != "" && (q.Unanswered || q.Retries > 0 || q.RNRRetries > 0):
		// Once a packet has been dropped, only the timer sends it again.
		c.fault, c.needs, c.open = true, nil, !q.NoTimeout
		end := "it will fail when its retries are spent"
		if q.NoTimeout {
			end = "with a timeout of 0 it is never sent again"
		}
		w.add(c, "%s, but %s; %s", has, obstacle, end)
	case q.RNRRetries > 0 && (far.QP == nil || far.Receives == 0):
		c = far.dependence()
		c.kind, c.fault, c.open = finding.PeerHasNoReceive, true, c.open || !q.EndlessRNR
		w.add(c, "%s, but its peer, %s, has no receive request posted", has, far.name)
	case q.Unanswered && q.NoTimeout:
		w.add(cause{kind: finding.AckLost, fault: true}, "%s, but a packet to or from %s was lost, and with a timeout of 0 it is never sent again", has, far.name)
	default:
		w.add(cause{open: true}, "%s", has)
	}
}

func (d *diagnosis) explainReceives(w *Wait, q *QP) {
	name := w.Process.nameOf(q)
	has := fmt.Sprintf("%s has %s posted", name, plural.Count(q.Receives, "receive"))
	switch {
	case q.Receives == 0 && q.PeerLID != 0:
		if far := d.peerOf(q); far.QP != nil && far.RNRRetries > 0 && far.PeerQP == q.Number {
			w.add(cause{kind: finding.PeerHasNoReceive, fault: true}, "%s has no receive request posted, and a %s from %s waits for one", name, far.Oldest, far.name)
		}
	case q.Receives == 0 || q.State == adapter.Error:
	case q.State < adapter.RTR:
		w.add(cause{kind: finding.QPNotReady}, "%s, but it is in state %v, and receives only from RTR on", has, q.State)
	case q.PeerLID == 0:
		w.add(cause{open: true}, "%s, for a datagram from anyone", has)
	default:
		far := d.peerOf(q)
		if c, obstacle := far.obstacle(q); obstacle != "" {
			w.add(c, "%s, but %s", has, obstacle)
		} else if c = far.dependence(); far.QP != nil && far.Sends == 0 {
			w.add(c, "%s, and its peer, %s, has nothing to send", has, far.name)
		} else {
			w.add(cause{open: true}, "%s, for %s", has, far.name)
		}
	}
}

// A peer is the other end of a connection. Its QP is nil if none was found, and its owner if that is no program.
type peer struct {
	*QP
	owner *Process
	name  string
	Reach
}

// A qpAddress is what a connected QP knows of its peer: a LID in its own subnet, or the GID of a port in another.
type qpAddress struct {
	prefix uint64
	lid    wire.LID
	gid    wire.GID
	number wire.QPN
}

func (d *diagnosis) index(q *QP, owner *Process) {
	for _, p := range q.Ports {
		d.peers[qpAddress{gid: p.GID, number: q.Number}] = peer{QP: q, owner: owner}
		for offset := range wire.LID(1) << p.LMC {
			d.peers[qpAddress{prefix: p.GID.Prefix(), lid: p.LID + offset, number: q.Number}] = peer{QP: q, owner: owner}
		}
	}
}

func (q *QP) peerAddress() qpAddress {
	if q.PeerGID != (wire.GID{}) {
		return qpAddress{gid: q.PeerGID, number: q.PeerQP}
	}
	return qpAddress{prefix: q.Ports[0].GID.Prefix(), lid: q.PeerLID, number: q.PeerQP}
}

func (d *diagnosis) peerOf(q *QP) peer {
	far := d.peers[q.peerAddress()]
	far.Reach = d.reach(q)
	if far.QP != nil {
		far.Reach.Host = far.QP.Host
	}
	if far.name = fmt.Sprintf("QP %#x at LID %d", uint32(q.PeerQP), q.PeerLID); far.Reach.Host != "" {
		far.name = fmt.Sprintf("QP %#x on %s", uint32(q.PeerQP), far.Reach.Host)
	}
	return far
}

// dependence returns a cause that only the peer's program can take away.
func (far *peer) dependence() cause { return cause{needs: far.owner, open: far.owner == nil} }

// obstacle says what keeps q and its peer from talking, if anything does.
func (far *peer) obstacle(q *QP) (c cause, text string) {
	switch {
	case far.Fault != "":
		return cause{fault: true, open: true}, fmt.Sprintf("its peer, %s, cannot be reached: %s", far.name, far.Fault)
	case far.QP == nil && !far.Seen:
		return c, ""
	case far.QP == nil:
		return cause{kind: finding.PeerGone}, fmt.Sprintf("its peer, %s, is gone: it was destroyed, its program has ended, or that number is wrong", far.name)
	case far.State == adapter.Error:
		c = far.dependence() // its program may reset it, and connect it again
		c.kind, c.fault = finding.PeerGone, true
		return c, fmt.Sprintf("its peer, %s, has failed and is in state ERR", far.name)
	case far.State < adapter.RTR:
		text = fmt.Sprintf("its peer, %s, is in state %v and not in RTR", far.name, far.State)
	case far.PeerLID != 0 && far.PeerQP != q.Number:
		text = fmt.Sprintf("its peer, %s, is connected to QP %#x at LID %d", far.name, uint32(far.PeerQP), far.PeerLID)
	default:
		return c, ""
	}
	c = far.dependence()
	c.kind = finding.PeerNotReady
	return c, text
}
