package mad

import "github.com/softib/softib/internal/engine/wire"

// Bits of ClassPortInfo.CapabilityMask that all classes share.
const (
	ClassCapTrap   uint16 = 1 << 0
	ClassCapNotice uint16 = 1 << 1
)

// A Destination says where a class sends its traps, or redirects its requests.
type Destination struct {
	GID       wire.GID
	TClass    uint8
	SL        wire.SL
	FlowLabel uint32
	LID       wire.LID
	PKey      wire.PKey
	HopLimit  uint8 // reserved in a redirection
	QPN       wire.QPN
	QKey      uint32
}

// Fields declares the layout.
func (d *Destination) Fields(c *Codec) {
	c.Bytes(d.GID[:])
	Uint(c, &d.TClass, 8)
	Uint(c, &d.SL, 4)
	Uint(c, &d.FlowLabel, 20)
	Uint(c, &d.LID, 16)
	Uint(c, &d.PKey, 16)
	Uint(c, &d.HopLimit, 8)
	Uint(c, &d.QPN, 24)
	Uint(c, &d.QKey, 32)
}

// ClassPortInfo says what a port's agent for one class can do.
type ClassPortInfo struct {
	BaseVersion, ClassVersion uint8
	CapabilityMask            uint16
	CapabilityMask2           uint32
	RespTimeValue             uint8
	Redirect, Trap            Destination
}

// Fields declares the layout.
func (p *ClassPortInfo) Fields(c *Codec) {
	Uint(c, &p.BaseVersion, 8)
	Uint(c, &p.ClassVersion, 8)
	Uint(c, &p.CapabilityMask, 16)
	Uint(c, &p.CapabilityMask2, 27)
	Uint(c, &p.RespTimeValue, 5)
	p.Redirect.Fields(c)
	p.Trap.Fields(c)
}
