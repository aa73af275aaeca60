package mad

import "github.com/softib/softib/internal/engine/wire"

// An SMState is a subnet manager's role.
type SMState uint8

// The states of a subnet manager.
const (
	SMNotActive SMState = iota
	SMDiscovering
	SMStandby
	SMMaster
)

// The modifiers of Set(SMInfo), by which one manager commands another.
const (
	SMHandover uint32 = iota + 1
	SMAcknowledge
	SMDisable
	SMGoStandby
	SMDiscover
)

// SMInfo describes a subnet manager.
type SMInfo struct {
	GUID     wire.GUID
	SMKey    uint64
	ActCount uint32
	Priority uint8
	State    SMState
}

// Fields declares the layout.
func (s *SMInfo) Fields(c *Codec) {
	Uint(c, &s.GUID, 64)
	Uint(c, &s.SMKey, 64)
	Uint(c, &s.ActCount, 32)
	Uint(c, &s.Priority, 4)
	Uint(c, &s.State, 4)
}
