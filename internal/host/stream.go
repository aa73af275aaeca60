package host

// A Stream is the inside of an sdp.Conn: what it does for a relay to a program's socket, beyond its own methods.
type Stream interface {
	// Shortcut has take offered the bytes that arrive while a read waits, on the thread that
	// brought them. It must not block, and returns how many it took. The read gets the rest.
	Shortcut(take func([]byte) int)
	// TryWrite writes all of b if that needs no waiting, or else nothing, and reports which.
	TryWrite(b []byte) bool
	// ReadMarked is Read. It stops at an urgent byte, and then reports that the last is one.
	ReadMarked(p []byte) (n int, urgent bool, err error)
	// WriteUrgent writes an urgent byte.
	WriteUrgent(b byte) error
}
