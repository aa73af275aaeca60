package why

// A Reason says why a packet was dropped, in a form that code can test. An event's Cause says it in words.
type Reason string

// The reasons for a drop.
const (
	LinkDown      Reason = "link-down"      // the link was down, or went down
	PortInactive  Reason = "port-inactive"  // the subnet manager has not activated the port
	BadCRC        Reason = "bad-crc"        // a bit was flipped
	Injected      Reason = "injected"       // a fault lost the packet
	TooLong       Reason = "too-long"       // it exceeds the link's MTU
	NoLane        Reason = "no-lane"        // its SL maps to no virtual lane that the port runs
	Lifetime      Reason = "lifetime"       // it waited in a switch for too long
	Overflow      Reason = "overflow"       // a queue was full
	NoRoute       Reason = "no-route"       // a switch or a router has no way to its destination
	RoutingLoop   Reason = "routing-loop"   // its route leads in a circle
	WrongAddress  Reason = "wrong-address"  // it reached a port or a QP that it does not name
	PartitionKey  Reason = "p-key"          // its P_Key is not admitted
	QueueKey      Reason = "q-key"          // its Q_Key is wrong
	ManagementKey Reason = "management-key" // a MAD's M_Key, B_Key or CC_Key is wrong
	Filtered      Reason = "filtered"       // the port lets no packet of its kind through
	Malformed     Reason = "malformed"      // its headers do not fit together, or do not fit the QP
	NoReceiver    Reason = "no-receiver"    // no QP, receive request or agent was ready for it
	Incomplete    Reason = "incomplete"     // another packet of its message was lost
	Rejected      Reason = "rejected"       // the responder turned it down, and sends no NAK for it
	UpperLayer    Reason = "upper-layer"    // a protocol above the transport, such as IPoIB, dropped it
)

// Unanswered is the reason for a retry or a failure of a request to which no answer came.
const Unanswered Reason = "unanswered"
