package host

import "github.com/softib/softib/internal/engine/wire"

// A Peer is the inside of a cm.Request: who a connection request comes from, and how.
type Peer struct {
	GID  wire.GID
	Node wire.GUID
	PKey wire.PKey
	// Port is the number of the local port.
	Port int
}
