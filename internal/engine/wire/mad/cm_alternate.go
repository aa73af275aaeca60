package mad

import "github.com/softib/softib/internal/engine/wire"

// LAP proposes an alternate path for a connection.
type LAP struct {
	CommIDs
	RemoteQPN             wire.QPN
	RemoteResponseTimeout uint8
	Path                  CMPath
}

// Fields implements Attribute.
func (a *LAP) Fields(c *Codec) {
	a.CommIDs.Fields(c)
	c.Reserved(32)
	Uint(c, &a.RemoteQPN, 24)
	Uint(c, &a.RemoteResponseTimeout, 5)
	c.Reserved(3 + 32)
	a.Path.inLAP(c)
}

// The values of APR.Status that softib gives.
const (
	APRLoaded        uint8 = 0
	APRInvalidCommID uint8 = 1
	APRUnsupported   uint8 = 2
	APRRejected      uint8 = 3
	APRQPNMismatch   uint8 = 6
	APRInvalidGID    uint8 = 8
)

// APR answers a LAP.
type APR struct {
	CommIDs
	InfoLength, Status uint8
}

// Fields implements Attribute.
func (a *APR) Fields(c *Codec) {
	a.CommIDs.Fields(c)
	Uint(c, &a.InfoLength, 8)
	Uint(c, &a.Status, 8)
}
