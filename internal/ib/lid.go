package ib

// A LID addresses a port, or a multicast group, within one subnet.
type LID uint16

// The parts of the LID space. LID 0 is reserved.
const (
	MaxUnicastLID   LID = 0xBFFF
	MinMulticastLID LID = 0xC000
	PermissiveLID   LID = 0xFFFF
)

// IsMulticast reports whether l names a multicast group.
func (l LID) IsMulticast() bool { return l >= MinMulticastLID && l != PermissiveLID }
