package hang

import "github.com/softib/softib/internal/engine/finding"

// nextSteps says what a program has yet to do with an ID that is at rest.
var nextSteps = map[Stage]string{
	New:           "is new: call rdma_resolve_addr, or rdma_bind_addr and rdma_listen",
	Bound:         "is bound, but does not listen: call rdma_listen",
	AddrResolved:  "has resolved its address: call rdma_resolve_route",
	RouteResolved: "has resolved its route: call rdma_connect",
	Ended:         "has no connection any more",
}

// explainCM adds what could cause an event on an rdma_cm channel.
func (d *diagnosis) explainCM(w *Wait, channel File) {
	before := len(w.causes)
	for _, id := range w.Process.IDs {
		if id.Channel != channel {
			continue
		}
		switch id.Stage {
		case Listening:
			w.add(cause{open: true}, "it listens on %s", id.Local)
		case Connecting:
			d.explainConnecting(w, &id)
		case Unanswered:
			// The peer gives up in the end, which is an event.
			w.add(cause{open: true}, "it has not passed the request from %s to rdma_accept or rdma_reject", id.Remote)
		case Established:
			w.add(cause{open: true}, "it is connected to %s, until one end disconnects", id.Remote)
		case Pending:
			w.add(cause{open: true}, "a step with %s is under way", id.Remote)
		default:
			w.add(cause{kind: finding.CMNothingPending}, "its rdma_cm_id %s", nextSteps[id.Stage])
		}
	}
	if len(w.causes) == before {
		w.add(cause{kind: finding.CMNothingPending}, "no rdma_cm_id uses that channel")
	}
}

func (d *diagnosis) explainConnecting(w *Wait, id *ID) {
	for _, p := range d.Processes {
		for _, far := range p.IDs {
			if far.Stage != Unanswered || far.PeerQP != id.QP || far.PeerLID != id.LID || far.LID != id.PeerLID {
				continue
			}
			step := "rdma_accept or rdma_reject"
			if far.Unread {
				step = "rdma_get_cm_event"
			}
			w.add(cause{open: true, fault: len(p.Threads) > 0}, "its request to connect to %s has reached %v on %s, which has not called %s", id.Remote, p, p.Host, step)
			return
		}
	}
	w.add(cause{open: true}, "its request to connect to %s has had no answer yet", id.Remote)
}
