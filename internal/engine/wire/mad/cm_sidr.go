package mad

import "github.com/softib/softib/internal/engine/wire"

// SIDRREQ asks which datagram queue pair gives a service.
type SIDRREQ struct {
	RequestID uint32
	PKey      wire.PKey
	ServiceID uint64
	Private   [SIDRREQPrivateSize]byte
}

// Fields implements Attribute.
func (a *SIDRREQ) Fields(c *Codec) {
	Uint(c, &a.RequestID, 32)
	Uint(c, &a.PKey, 16)
	c.Reserved(16)
	Uint(c, &a.ServiceID, 64)
	c.Bytes(a.Private[:])
}

// The values of SIDRREP.Status.
const (
	SIDRValid uint8 = iota
	SIDRUnsupported
	SIDRRejected
)

// SIDRREP answers a SIDRREQ.
type SIDRREP struct {
	RequestID          uint32
	Status, InfoLength uint8
	QPN                wire.QPN
	ServiceID          uint64
	QKey               uint32
	Info               [additionalInfoSize]byte
	Private            [SIDRREPPrivateSize]byte
}

// Fields implements Attribute.
func (a *SIDRREP) Fields(c *Codec) {
	Uint(c, &a.RequestID, 32)
	Uint(c, &a.Status, 8)
	Uint(c, &a.InfoLength, 8)
	c.Reserved(16)
	Uint(c, &a.QPN, 24)
	c.Reserved(8)
	Uint(c, &a.ServiceID, 64)
	Uint(c, &a.QKey, 32)
	c.Bytes(a.Info[:])
	c.Bytes(a.Private[:])
}
