package host

import "github.com/softib/softib/internal/engine/wire"

// A Peer is who a connection request comes from, and how.
type Peer struct {
	GID  wire.GID
	Node wire.GUID
	PKey wire.PKey
	// Port is the number of the local port.
	Port int
}

// PeerOf takes a *cm.Request, and needs no lock. Package cm sets it.
var PeerOf func(request any) Peer
