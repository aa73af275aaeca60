package finding

// The mistakes with queues.
var (
	SendQueueOverflow = warning("send-queue-overflow", "More send requests are outstanding than the QP was made for",
		"The post fails with ENOMEM. A request keeps its slot until its completion, or a later one, has been polled.")
	CQTooSmall = warning("cq-too-small", "A CQ is smaller than the queues that complete on it",
		"The CQ overruns if the program ever falls behind with polling.")
)
