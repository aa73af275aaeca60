package host

import (
	"github.com/softib/softib/internal/engine/node/adapter"
)

// Package verbs sets these too. They are for protocols that a kernel would have.
var (
	// WatchCQ has f called, with the fabric's lock, when a *verbs.CQ gets a completion or is closed.
	// The queue must not be in use yet.
	WatchCQ func(cq any, f func(closed bool))
	// Register makes a *verbs.MR in a *verbs.PD, of memory that is no slice of ours. It needs no lock.
	Register func(pd any, m adapter.Memory) (any, error)
)

// A Stream is what an sdp.Conn does for a relay to a program's socket, beyond its own methods.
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

// StreamOf takes an *sdp.Conn. Package sdp sets it.
var StreamOf func(conn any) Stream
