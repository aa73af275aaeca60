package finding

// The mistakes with memory.
var (
	StaleRegistration = warning("stale-registration", "A request uses a region whose pages the program has given up or protected",
		"The adapter goes on using the pages that were registered, whatever is now at their addresses, and reports success.")
	UnpinnableMemory = warning("unpinnable-memory", "A program registers memory that Linux will not pin",
		"ibv_reg_mr fails with EFAULT, or with EINVAL for a region of no bytes.")
	LockedMemory = warning("locked-memory", "A process registers more memory than it may lock",
		"The verb fails with ENOMEM for an ordinary user.")
	SendBufferChanged = warning("send-buffer-changed", "A send buffer was changed before its completion",
		"The adapter reads the buffer at any time until the completion, so it may send either content.")
	BufferFreed = warning("buffer-freed", "A request's buffer was unmapped or deregistered before its completion",
		"The request fails with a local protection error if its region has gone, and otherwise uses pages that the program no longer sees.")
	UnorderedWrites = warning("unordered-writes", "Requests on two QPs write different data to the same bytes at once",
		"Nothing orders two QPs, so the memory may end with either content, or with a mixture.")
	MissingFence = warning("missing-fence", "A request depends on an earlier read or atomic operation, and has no fence",
		"The adapter starts the later request without waiting for the earlier one's response.")
	MixedAtomics = warning("mixed-atomics", "A processor changes a word while an adapter's atomic operation on it is in flight",
		"The adapter reads the word and writes it back in two steps, so the processor's update can be lost.")
)
