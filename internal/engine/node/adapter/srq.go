package adapter

// An SRQ is a shared receive queue.
type SRQ struct {
	object
	pd     *PD
	queue  RecvQueue
	limit  int
	users  int
	number uint32
	// domain and cq are set for an XRC SRQ.
	domain *XRCDomain
	cq     *CQ
}

// CreateSRQ returns an SRQ that takes its requests from queue.
func (pd *PD) CreateSRQ(queue RecvQueue) (*SRQ, error) {
	if err := pd.claim(SRQs); err != nil {
		return nil, err
	}
	s := &SRQ{object: object{adapter: pd.adapter, Made: pd.adapter.Env.Caller}, pd: pd, queue: queue}
	s.number = pd.adapter.srqs.add(s, 1, maxNumber)
	return s, nil
}

// Number returns the SRQ's number, which no other SRQ of the adapter has.
func (s *SRQ) Number() uint32 { return s.number }

// Limit returns what SetLimit set, or 0 once the event has been raised.
func (s *SRQ) Limit() int { return s.limit }

// SetLimit asks for one EventSRQLimit, when a message leaves fewer than n requests.
func (s *SRQ) SetLimit(n int) { s.limit = n }

// Destroy ends an SRQ that no QP uses.
func (s *SRQ) Destroy() error {
	if s.users > 0 {
		return s.adapter.Refuse(ErrBusy, 0, "the SRQ is still used by %d QPs", s.users)
	}
	if s.destroyed {
		return nil
	}
	s.destroyed = true
	s.pd.release(SRQs)
	s.adapter.srqs.remove(s.number)
	if s.domain != nil {
		s.domain.pd.users--
		s.cq.users--
	}
	return nil
}

func (s *SRQ) take(wr *RecvWR) bool {
	if !s.queue.Take(wr) {
		return false
	}
	if s.limit > 0 && s.queue.Len() < s.limit {
		s.limit = 0
		s.raise(EventSRQLimit)
	}
	return true
}
