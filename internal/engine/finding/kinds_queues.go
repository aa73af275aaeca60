package finding

// The mistakes with queues.
var (
	SendQueueOverflow = warning("send-queue-overflow", "More send requests are outstanding than the QP was made for",
		"The post fails with ENOMEM. A request keeps its slot until its completion, or a later one, has been polled.")
	ReceiveQueueOverflow = warning("receive-queue-overflow", "More receive requests are outstanding than the queue was made for",
		"The post fails with ENOMEM. A request keeps its slot until its completion has been polled.")
	RequestTooLarge = warning("request-too-large", "A request has more SGEs or inline bytes than the queue was made for",
		"The post fails with ENOMEM or EINVAL, unless the adapter happens to grant more than was asked for.")
	PostedTooEarly = warning("posted-too-early", "A request is posted before the QP can take it",
		"The post fails with EINVAL, or returns 0 and the request is lost.")
	CQTooSmall = warning("cq-too-small", "A CQ is smaller than the queues that complete on it",
		"The CQ overruns if the program ever falls behind with polling.")
	CQOverrun = warning("cq-overrun", "A CQ holds more completions than it was made for",
		"The CQ goes into error and loses completions, and its QPs fail.")
	StaleCompletions = warning("stale-completions", "A CQ is polled after a QP with completions in it was destroyed or reset",
		"A ConnectX removes those completions, so the program never gets them. Other adapters deliver them, for a QP that is gone.")
	InlineListLost = warning("inline-list-lost", "This version of the rxe provider drops the data of ibv_wr_set_inline_data_list",
		"A ConnectX sends the data. Soft-RoCE sends an empty message and reports success.")
)

// The mistakes that show when a program ends.
var (
	Leak = warning("leak", "The device is closed with objects that were never destroyed",
		"The kernel destroys them, but their memory in the program is lost, and their requests never complete.")
	LeftAtExit = note("left-at-exit", "The program ends with objects that were never destroyed",
		"The kernel destroys them.")
	UnfinishedRequests = warning("unfinished-requests", "The program ends, or destroys a QP, before it has seen its send requests complete",
		"They are discarded with the QP, so the peer may never get them.")
)
