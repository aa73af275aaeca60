package finding

const waitsForEver = "The program waits for ever, with no error."

// The reasons why a program waits in vain.
var (
	EventsUnacknowledged = warning("events-unacknowledged", "An object is destroyed while events of it are unacknowledged",
		"The library waits for the acknowledgements, so the call never returns.")
	CQNotArmed       = warning("cq-not-armed", "A program sleeps on a completion channel whose CQ is not armed", waitsForEver)
	CompletionMissed = warning("completion-missed", "A program sleeps while its CQ holds completions that will cause no event",
		"It sleeps until some later completion, which may never come.")
	WrongCQ          = warning("wrong-cq", "A program waits on one CQ, and its completions go to another", waitsForEver)
	NothingSignalled = warning("nothing-signalled", "A program waits for the completion of a request that it did not signal", waitsForEver)
	NothingPosted    = warning("nothing-posted", "A program waits for a completion, and has posted nothing", waitsForEver)
	QPNotReady       = warning("qp-not-ready", "A program waits for requests on a QP whose state does not let them run", waitsForEver)
	PeerHasNoReceive = warning("peer-has-no-receive", "A send waits for a receive request that is never posted",
		"With rnr_retry 7 the adapter sends it again for ever, and the requests behind it wait too.")
	PeerNotReady = warning("peer-not-ready", "A QP waits for a peer that is not connected to it",
		"The peer drops each packet in silence. A send fails when its retries are spent, or never if its timeout is 0.")
	PeerGone = warning("peer-gone", "A QP waits for a peer that has been destroyed, or has failed",
		"Nothing tells a QP that its peer has gone, so its receive requests wait for ever.")
	AckLost = warning("ack-lost", "A packet was lost on a QP that has no timeout",
		"With a timeout of 0 the request is never sent again, and never fails.")
	CMNothingPending = warning("cm-nothing-pending", "A program waits for an rdma_cm event, and has begun nothing that causes one", waitsForEver)
	Deadlock         = warning("deadlock", "Programs each wait for a message from another", "They all wait for ever, with no error.")
)

// Hangs lists those kinds. Where several apply to one wait, the first names it.
var Hangs = []*Kind{
	EventsUnacknowledged, CQNotArmed, CompletionMissed, WrongCQ, PeerHasNoReceive, PeerGone, PeerNotReady, QPNotReady, AckLost,
	NothingSignalled, CMNothingPending, Deadlock, NothingPosted,
}
