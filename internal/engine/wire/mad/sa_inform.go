package mad

import "github.com/softib/softib/internal/engine/wire"

// Values by which an InformInfo matches everything.
const (
	InformAnyLID      wire.LID = 0xFFFF
	InformAnyType     uint16   = 0xFFFF
	InformAnyTrap     uint16   = 0xFFFF
	InformAnyProducer uint32   = 0xFFFFFF
)

// InformInfo subscribes to reports of notices, or ends a subscription.
type InformInfo struct {
	// GID names the issuer. If it is zero, the range of LIDs does.
	GID                  wire.GID
	LIDBegin, LIDEnd     wire.LID
	IsGeneric, Subscribe uint8
	Type, TrapNumber     uint16
	QPN                  wire.QPN
	RespTimeValue        uint8
	ProducerType         uint32
}

// Fields declares the layout.
func (r *InformInfo) Fields(c *Codec) {
	c.Bytes(r.GID[:])
	Uint(c, &r.LIDBegin, 16)
	Uint(c, &r.LIDEnd, 16)
	c.Reserved(16)
	Uint(c, &r.IsGeneric, 8)
	Uint(c, &r.Subscribe, 8)
	Uint(c, &r.Type, 16)
	Uint(c, &r.TrapNumber, 16)
	Uint(c, &r.QPN, 24)
	c.Reserved(3)
	Uint(c, &r.RespTimeValue, 5)
	c.Reserved(8)
	Uint(c, &r.ProducerType, 24)
}

// An InformInfoRecord is one subscription.
type InformInfoRecord struct {
	SubscriberGID wire.GID
	Enum          uint16
	Info          InformInfo
}

// Fields declares the layout.
func (r *InformInfoRecord) Fields(c *Codec) {
	c.Bytes(r.SubscriberGID[:])
	Uint(c, &r.Enum, 16)
	c.Reserved(48)
	r.Info.Fields(c)
}
