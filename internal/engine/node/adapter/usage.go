package adapter

import "github.com/softib/softib/internal/engine/node"

// Domain returns the QP's protection domain.
func (qp *QP) Domain() *PD { return qp.pd }

// SharedQueue returns the QP's SRQ, or nil.
func (qp *QP) SharedQueue() *SRQ { return qp.config.SRQ }

// Domain returns the region's protection domain.
func (r *Region) Domain() *PD { return r.pd }

// Domain returns the SRQ's protection domain.
func (s *SRQ) Domain() *PD { return s.pd }

// IsXRC reports whether the SRQ is in an XRC domain.
func (s *SRQ) IsXRC() bool { return s.domain != nil }

// Users returns how many objects are in the domain.
func (pd *PD) Users() int { return pd.users }

// Users returns how many work queues complete to the CQ.
func (cq *CQ) Users() int { return cq.users }

// The counters of the failures that have one of their own.
var (
	sendFailures = map[Status]node.HWCounter{
		Flushed: node.RequesterFlushes, RemoteAccessError: node.RequesterAccessErrors, RemoteInvalidRequest: node.RequesterInvalidRequests,
		RetryExceeded: node.RetriesExceeded, RNRRetryExceeded: node.RNRRetriesExceeded,
	}
	receiveFailures = map[Status]node.HWCounter{Flushed: node.ResponderFlushes, LocalLengthError: node.ResponderLengthErrors}
)

// countFailure counts a completion with an error.
func countFailure(c *Completion) {
	port, all, own := c.QP.port, node.RequesterErrors, sendFailures
	if port == nil {
		return
	}
	if c.Op >= DidRecv {
		all, own = node.ResponderErrors, receiveFailures
	}
	port.AddHW(all, 1)
	if counter, ok := own[c.Status]; ok {
		port.AddHW(counter, 1)
	}
}
