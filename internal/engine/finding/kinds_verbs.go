package finding

// The mistakes with verbs and addresses.
var (
	InvalidArgument = warning("invalid-argument", "A verb is refused for its arguments", "The verb fails too.")
	ObjectInUse     = warning("object-in-use", "An object is destroyed while others use it", "The verb fails with EBUSY, and the object stays.")
	OverLimit       = warning("over-limit", "A program asks for more than a ConnectX-6 has", "The verb or the request fails.")
	Unsupported     = note("unsupported", "A program asks for a feature that this adapter lacks", "Some adapters have the feature.")
	OutOfResources  = note("out-of-resources", "A verb is refused for lack of room", "The limits of an adapter differ from softib's.")

	RequestFailed     = warning("request-failed", "A work request completes in error", "The request fails too, and its QP goes into error.")
	RequestUnanswered = note("request-unanswered", "A work request gets no answer", "The request fails with RETRY_EXC_ERR, and its QP goes into error.")

	RouterIgnored = warning("router-ignored", "A packet for another subnet is addressed as if to a neighbour",
		"The packet never reaches a router, and the request times out.")
)
