package verbs

import (
	"errors"
	"fmt"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/host"
)

// GRHSize is the room for a global route header at the start of each UD receive buffer.
// The message follows it, whether there was such a header or not.
const GRHSize = 40

// A RecvWR is a request for the receive queue. Its fields are as in SendWR.
type RecvWR struct {
	ID    uint64
	Local SGE
	More  []SGE
}

// PostRecv queues requests, in order. If it returns an error, it has queued none.
func (qp *QP) PostRecv(requests ...RecvWR) error {
	return qp.pd.device.within(&qp.inner.Scope, func() error {
		if qp.inner.SRQ {
			return errors.New("the queue pair takes its receives from an SRQ")
		}
		err := qp.receives.post(requests)
		if qp.inner.State() == adapter.Error {
			qp.inner.Doorbell()
		}
		return err
	})
}

type recvQueue struct{ ring[adapter.RecvWR] }

func (q *recvQueue) post(requests []RecvWR) error {
	if q.count+len(requests) > q.limit {
		return ErrQueueFull
	}
	for i := range requests {
		if n := 1 + len(requests[i].More); n > MaxSGE {
			return fmt.Errorf("a request has at most %d SGEs, not %d", MaxSGE, n)
		}
	}
	for i := range requests {
		r, wr := &requests[i], q.push()
		wr.ID, wr.SGEs = r.ID, appendSGEs(wr.SGEs[:0], r.Local, r.More)
	}
	return nil
}

func (q *recvQueue) Take(wr *adapter.RecvWR) bool {
	if q.count == 0 {
		return false
	}
	from := q.pop()
	wr.ID, wr.SGEs = from.ID, append(wr.SGEs, from.SGEs...)
	return true
}

func (q *recvQueue) Len() int { return q.count }

func (q *recvQueue) Reset() { q.count = 0 }

// An SRQ is a receive queue that several queue pairs share.
type SRQ struct {
	pd    *PD
	inner *adapter.SRQ
	queue recvQueue
	scope host.Scope
}

// CreateSRQ returns a queue with room for size requests. 0 means 128.
func (pd *PD) CreateSRQ(size int) (*SRQ, error) {
	s := &SRQ{pd: pd}
	return made(s, pd.device.within(&pd.scope, func() (err error) {
		if s.queue.limit, err = depth(size); err != nil {
			return err
		}
		if s.inner, err = pd.inner.CreateSRQ(&s.queue); err != nil {
			return err
		}
		s.inner.OnEvent = func(t adapter.EventType) { pd.device.raise(Event{Type: EventType(t), SRQ: s}) }
		s.scope.Open(&pd.scope, func() { _ = s.inner.Destroy() }) // its users are younger, and closed first
		return nil
	}))
}

// PostRecv is as QP.PostRecv.
func (s *SRQ) PostRecv(requests ...RecvWR) error {
	return s.pd.device.within(&s.scope, func() error { return s.queue.post(requests) })
}

// SetLimit asks for one EventSRQLimit, when a message leaves fewer than n requests.
func (s *SRQ) SetLimit(n int) error {
	return s.pd.device.within(&s.scope, func() error {
		s.inner.SetLimit(n)
		return nil
	})
}

// Close ends a queue that no queue pair uses.
func (s *SRQ) Close() error {
	return s.pd.device.within(&s.scope, func() error {
		if err := s.inner.Destroy(); err != nil {
			return err
		}
		return s.scope.Close()
	})
}
