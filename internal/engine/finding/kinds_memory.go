package finding

// The mistakes with memory.
var (
	SendBufferChanged = warning("send-buffer-changed", "A send buffer was changed before its completion",
		"The adapter reads the buffer at any time until the completion, so it may send either content.")
	LockedMemory = warning("locked-memory", "A process registers more memory than it may lock",
		"The verb fails with ENOMEM for an ordinary user.")
)
