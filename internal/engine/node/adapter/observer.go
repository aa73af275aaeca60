package adapter

import "github.com/softib/softib/internal/engine/link"

// An Observer follows requests from QP to QP. Its methods must not change the adapter.
type Observer interface {
	// Sending is called once for each valid request that will cross the fabric. The note comes back in
	// the request's completions at both ends, or in Served.
	Sending(op Op, length int) *link.Note
	// Served is called once for each request that arrives whole and takes no receive request.
	// The note is nil if the sender is not observed.
	Served(*link.Note)
}

func (qp *QP) served(t *link.Train) {
	if qp.Observer != nil {
		qp.Observer.Served(t.Note)
	}
}

// PortNumber returns the number of the port that the QP uses. It must have left the reset state.
func (qp *QP) PortNumber() int { return qp.port.Number }
