package mad

import "fmt"

// A RejectReason says why a connection was refused.
type RejectReason uint16

// The reasons that softib gives.
const (
	RejectNoResources      RejectReason = 3
	RejectTimeout          RejectReason = 4
	RejectInvalidCommID    RejectReason = 6
	RejectInvalidServiceID RejectReason = 8
	RejectInvalidTransport RejectReason = 9
	RejectStaleConnection  RejectReason = 10
	RejectInvalidGID       RejectReason = 12
	RejectInvalidAltGID    RejectReason = 18
	RejectInvalidMTU       RejectReason = 26
	RejectByConsumer       RejectReason = 28
	RejectVendorOption     RejectReason = 35
)

var rejectText = map[RejectReason]string{
	RejectNoResources:      "no resources",
	RejectTimeout:          "the peer gave up waiting",
	RejectInvalidCommID:    "unknown connection",
	RejectInvalidServiceID: "nothing listens for the service",
	RejectInvalidTransport: "wrong transport service",
	RejectStaleConnection:  "the queue pair is still in another connection",
	RejectInvalidGID:       "the path does not end at a port of the peer",
	RejectInvalidAltGID:    "the alternate path does not end at a port of the peer",
	RejectInvalidMTU:       "invalid path MTU",
	RejectByConsumer:       "refused by the listener",
	RejectVendorOption:     "unsupported vendor option",
}

func (r RejectReason) String() string {
	if text, ok := rejectText[r]; ok {
		return text
	}
	return fmt.Sprintf("reason %d", uint16(r))
}

// REJ refuses or abandons a connection. With RejectTimeout, Info is the sender's node GUID.
type REJ struct {
	CommIDs
	Answers, InfoLength uint8
	Reason              RejectReason
	Info                [additionalInfoSize]byte
	Private             [REJPrivateSize]byte
}

// Fields implements Attribute.
func (a *REJ) Fields(c *Codec) {
	a.CommIDs.Fields(c)
	Uint(c, &a.Answers, 2)
	c.Reserved(6)
	Uint(c, &a.InfoLength, 7)
	c.Reserved(1)
	Uint(c, &a.Reason, 16)
	c.Bytes(a.Info[:])
	c.Bytes(a.Private[:])
}
