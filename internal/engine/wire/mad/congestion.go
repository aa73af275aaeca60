package mad

// The attributes of congestion control.
const (
	AttrCongestionInfo              AttrID = 0x0011
	AttrCongestionKeyInfo           AttrID = 0x0012 // laid out as BKeyInfo
	AttrSwitchCongestionSetting     AttrID = 0x0014
	AttrSwitchPortCongestionSetting AttrID = 0x0015 // modifier: block
	AttrCACongestionSetting         AttrID = 0x0016
	AttrCongestionControlTable      AttrID = 0x0017 // modifier: block
	AttrTimeStamp                   AttrID = 0x0018
)

// CongestionInfo says what a node can do about congestion.
type CongestionInfo struct {
	Features uint16
	// ControlTableCap is in blocks.
	ControlTableCap uint8
}

// Fields declares the layout.
func (i *CongestionInfo) Fields(c *Codec) {
	Uint(c, &i.Features, 16)
	Uint(c, &i.ControlTableCap, 8)
}

// Bits of SwitchCongestionSetting.ControlMap, which say what a Set changes.
const (
	ControlVictimMask uint32 = 1 << iota
	ControlCreditMask
	ControlThreshold // and PacketSize
	ControlCreditStarvation
	ControlMarkingRate
)

// A PortMask has a bit for each port. Port 0 is the lowest bit of the last byte.
type PortMask [32]byte

// Has reports whether a port's bit is set.
func (m *PortMask) Has(port int) bool { return m[len(m)-1-port/8]>>(port%8)&1 != 0 }

// Add sets a port's bit.
func (m *PortMask) Add(port int) { m[len(m)-1-port/8] |= 1 << (port % 8) }

// SwitchCongestionSetting says when all the ports of a switch mark packets.
type SwitchCongestionSetting struct {
	ControlMap                         uint32
	VictimMask, CreditMask             PortMask
	Threshold, PacketSize, CSThreshold uint8
	CSReturnDelay, MarkingRate         uint16
}

// Fields declares the layout.
func (s *SwitchCongestionSetting) Fields(c *Codec) {
	Uint(c, &s.ControlMap, 32)
	c.Bytes(s.VictimMask[:])
	c.Bytes(s.CreditMask[:])
	Uint(c, &s.Threshold, 4)
	c.Reserved(4)
	Uint(c, &s.PacketSize, 8)
	Uint(c, &s.CSThreshold, 4)
	c.Reserved(12)
	Uint(c, &s.CSReturnDelay, 16)
	Uint(c, &s.MarkingRate, 16)
}

// SwitchPortCongestionSetting has the settings of one block of ports.
type SwitchPortCongestionSetting [32]struct {
	Valid, CreditStarvation bool
	Threshold, PacketSize   uint8
	MarkingRate             uint16
}

// Fields declares the layout.
func (s *SwitchPortCongestionSetting) Fields(c *Codec) {
	for i := range s {
		c.Bool(&s[i].Valid)
		c.Bool(&s[i].CreditStarvation)
		c.Reserved(2)
		Uint(c, &s[i].Threshold, 4)
		Uint(c, &s[i].PacketSize, 8)
		Uint(c, &s[i].MarkingRate, 16)
	}
}

// CACongestionSetting says how an adapter reacts to congestion on each SL.
type CACongestionSetting struct {
	// ByLevel controls each SL as a whole, and not each QP.
	ByLevel bool
	// ControlMap has a bit for each SL that takes part.
	ControlMap uint16
	Entries    [16]struct {
		Timer                           uint16
		Increase, TriggerThreshold, Min uint8
	}
}

// Fields declares the layout.
func (s *CACongestionSetting) Fields(c *Codec) {
	c.Reserved(15)
	c.Bool(&s.ByLevel)
	Uint(c, &s.ControlMap, 16)
	for i := range s.Entries {
		e := &s.Entries[i]
		Uint(c, &e.Timer, 16)
		Uint(c, &e.Increase, 8)
		Uint(c, &e.TriggerThreshold, 8)
		Uint(c, &e.Min, 8)
		c.Reserved(24)
	}
}

// CongestionControlTable is one block of an adapter's delays.
type CongestionControlTable struct {
	// Limit is the last index in use in the whole table.
	Limit   uint16
	Entries [64]uint16
}

// Fields declares the layout.
func (t *CongestionControlTable) Fields(c *Codec) {
	Uint(c, &t.Limit, 16)
	c.Reserved(16)
	Uints(c, t.Entries[:], 16)
}
