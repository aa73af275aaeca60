package rds

import "github.com/softib/softib/verbs"

// onCompletion is the peer's deferred task.
func (p *peer) onCompletion() {
	p.transport.mu.Inner.Lock()
	defer p.transport.mu.Inner.Unlock()
	var batch [32]verbs.Completion
	for l := p.link; l != nil && !l.broken; {
		n := l.cq.Poll(batch[:])
		for i := 0; i < n && !l.broken; i++ {
			l.broken = !p.complete(&batch[i])
		}
		if l.broken {
			p.interrupt()
		} else if n < len(batch) {
			p.push()
			return
		}
	}
}

// complete takes one completion, and reports whether the link is still sound.
func (p *peer) complete(done *verbs.Completion) bool {
	switch l := p.link; {
	case done.Status != verbs.Success:
		if err := failureOf(done.Status); done.ID == idRDMA && err != nil {
			p.settle(l.moving[0], err)
		}
		return false
	case done.ID == idRDMA:
		l.moving = l.moving[1:]
	case done.ID == idSend:
		l.sending--
	default:
		l.receives, l.owed = append(l.receives, l.receiveRequest(int(done.ID))), l.owed+1
		return p.receive(l.buffer(int(done.ID))[:done.Length]) == nil
	}
	return true
}

// failureOf returns why an operation must not be tried on the next link, or nil if it may.
func failureOf(s verbs.Status) error {
	switch s {
	case verbs.Flushed, verbs.RetryExceeded, verbs.RNRRetryExceeded:
		return nil
	case verbs.RemoteAccessError, verbs.RemoteInvalidRequest, verbs.RemoteOperationError:
		return ErrRefused
	default:
		return ErrMemory
	}
}

// receive takes one fragment.
func (p *peer) receive(fragment []byte) error {
	l := p.link
	h, err := parseHeader(fragment)
	if err != nil {
		return err
	}
	p.acknowledge(h.ack)
	l.credits += int64(h.credits)
	data := fragment[headerSize:]
	switch {
	case h.seq == 0 && h.length == 0:
		return nil
	case l.filled == 0:
		l.first, l.partial = h, NewPayload(int(h.length))
	case h.seq != l.first.seq || h.length != l.first.length:
		return errMalformed
	}
	if len(data) != min(fragmentSize, int(h.length)-l.filled) {
		return errMalformed
	}
	if l.filled += copy(l.partial.Bytes[l.filled:], data); l.filled < int(h.length) {
		return nil
	}
	whole := l.partial
	l.partial, l.filled, p.ackDue = Payload{}, 0, p.ackDue || h.flags&flagAckRequired != 0
	switch {
	case l.first.flags&flagCongestionMap != 0:
		p.setCongested((*congestionMap)(whole.Bytes))
	case h.seq > p.received || h.flags&flagRetransmitted == 0:
		p.received = h.seq
		p.transport.deliver(p.addr, &h, whole)
	}
	return nil
}

// setCongested replaces the peer's map. The new one may be nil.
func (p *peer) setCongested(now *congestionMap) {
	freed := p.congested.freedBy(now)
	p.congested = now
	p.transport.announce(freed)
}
