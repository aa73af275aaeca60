package node

// An HWCounter counts something that the QPs of an adapter's port did. No MAD reads these. Linux shows
// them in hw_counters, and the names are those of a ConnectX.
type HWCounter uint8

// The counters of a responder, and then those of a requester.
const (
	WriteRequests HWCounter = iota
	ReadRequests
	AtomicRequests
	// OutOfBuffer counts messages that found no receive request.
	OutOfBuffer
	// OutOfSequence counts packets that came early, and DuplicateRequests those that came again.
	OutOfSequence
	DuplicateRequests
	ResponderErrors
	ResponderFlushes
	ResponderLengthErrors
	ResponderAccessErrors

	// SequenceNAKs and RNRNAKs count NAKs that were received. ImpliedNAKs counts responses that showed the loss of an earlier one.
	SequenceNAKs
	RNRNAKs
	ImpliedNAKs
	AckTimeouts
	RequesterErrors
	RequesterFlushes
	RequesterAccessErrors
	RequesterInvalidRequests
	RetriesExceeded
	RNRRetriesExceeded

	// HWCounters is the number of counters.
	HWCounters
)

var hwCounterNames = [HWCounters]string{
	WriteRequests: "rx_write_requests", ReadRequests: "rx_read_requests", AtomicRequests: "rx_atomic_requests",
	OutOfBuffer: "out_of_buffer", OutOfSequence: "out_of_sequence", DuplicateRequests: "duplicate_request",
	ResponderErrors: "resp_cqe_error", ResponderFlushes: "resp_cqe_flush_error",
	ResponderLengthErrors: "resp_local_length_error", ResponderAccessErrors: "resp_remote_access_errors",
	SequenceNAKs: "packet_seq_err", RNRNAKs: "rnr_nak_retry_err", ImpliedNAKs: "implied_nak_seq_err", AckTimeouts: "local_ack_timeout_err",
	RequesterErrors: "req_cqe_error", RequesterFlushes: "req_cqe_flush_error",
	RequesterAccessErrors: "req_remote_access_errors", RequesterInvalidRequests: "req_remote_invalid_request",
	RetriesExceeded: "req_transport_retries_exceeded", RNRRetriesExceeded: "req_rnr_retries_exceeded",
}

func (c HWCounter) String() string { return hwCounterNames[c] }

// AddHW adds n to a counter.
func (p *Port) AddHW(c HWCounter, n int) {
	if p.hwCounts == nil {
		p.hwCounts = new([HWCounters]uint64)
	}
	p.hwCounts[c] += uint64(n)
}

// HW returns a counter. As on hardware, nothing resets it.
func (p *Port) HW(c HWCounter) uint64 {
	if p.hwCounts == nil {
		return 0
	}
	return p.hwCounts[c]
}
