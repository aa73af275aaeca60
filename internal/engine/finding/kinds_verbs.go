package finding

// The mistakes with verbs and addresses.
var (
	RouterIgnored = warning("router-ignored", "A packet for another subnet is addressed as if to a neighbour",
		"The packet never reaches a router, and the request times out.")
)
