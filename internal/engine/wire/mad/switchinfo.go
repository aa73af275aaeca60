package mad

import "github.com/softib/softib/internal/engine/wire"

// SwitchInfo gives a switch's capacities and settings.
type SwitchInfo struct {
	LinearFDBCap, RandomFDBCap, MulticastFDBCap uint16

	LinearFDBTop                   wire.LID
	DefaultPort                    uint8
	DefaultMulticastPrimaryPort    uint8
	DefaultMulticastNotPrimaryPort uint8
	LifeTimeValue                  uint8
	// PortStateChange is set when a link came or went. Writing true clears it.
	PortStateChange        bool
	OptimizedSLToVLMapping uint8

	LIDsPerPort, PartitionEnforcementCap          uint16
	InboundEnforcementCap, OutboundEnforcementCap bool
	FilterRawInboundCap, FilterRawOutboundCap     bool
	EnhancedPort0                                 bool
	MulticastFDBTop                               wire.LID
}

// Fields declares the layout.
func (s *SwitchInfo) Fields(c *Codec) {
	Uint(c, &s.LinearFDBCap, 16)
	Uint(c, &s.RandomFDBCap, 16)
	Uint(c, &s.MulticastFDBCap, 16)
	Uint(c, &s.LinearFDBTop, 16)
	Uint(c, &s.DefaultPort, 8)
	Uint(c, &s.DefaultMulticastPrimaryPort, 8)
	Uint(c, &s.DefaultMulticastNotPrimaryPort, 8)
	Uint(c, &s.LifeTimeValue, 5)
	c.Bool(&s.PortStateChange)
	Uint(c, &s.OptimizedSLToVLMapping, 2)
	Uint(c, &s.LIDsPerPort, 16)
	Uint(c, &s.PartitionEnforcementCap, 16)
	c.Bool(&s.InboundEnforcementCap)
	c.Bool(&s.OutboundEnforcementCap)
	c.Bool(&s.FilterRawInboundCap)
	c.Bool(&s.FilterRawOutboundCap)
	c.Bool(&s.EnhancedPort0)
	c.Reserved(11)
	Uint(c, &s.MulticastFDBTop, 16)
}
