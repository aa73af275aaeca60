package finding

// The mistakes with connections.
var (
	PSNMismatch = warning("psn-mismatch", "The two ends of a connection disagree on the first sequence number",
		"If the receiver's is ahead, it acknowledges messages as duplicates and drops them, so the sender sees success. If it is behind, the sender runs out of retries.")
	MTUMismatch = warning("mtu-mismatch", "The two ends of a connection have different path MTUs",
		"Messages that fit the smaller MTU pass. Longer ones fail, or on a UC QP are lost.")
	ReadDepthMismatch = warning("read-depth-mismatch", "A QP may have more reads outstanding than its peer accepts",
		"The peer fails the connection with an invalid request error, once too many reads or atomic operations overlap.")
	ConnectBeforeListen = warning("connect-before-listen", "A client connects before its server listens",
		"The request is rejected at once, with status 8, and is not sent again.")
	PrivilegedPort = warning("privileged-port", "A program binds an rdma_cm port below 1024",
		"The bind fails with EACCES for an ordinary user.")
)
