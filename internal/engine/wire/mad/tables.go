package mad

import "github.com/softib/softib/internal/engine/wire"

// GUIDInfo is one block of a port's GUID table.
type GUIDInfo [8]wire.GUID

// Fields declares the layout.
func (t *GUIDInfo) Fields(c *Codec) { Uints(c, t[:], 64) }

// PKeyTable is one block of a port's P_Key table.
type PKeyTable [32]wire.PKey

// Fields declares the layout.
func (t *PKeyTable) Fields(c *Codec) { Uints(c, t[:], 16) }

// PKeyModifier names a block of P_Keys. Only a switch looks at the port.
func PKeyModifier(port, block int) uint32 { return uint32(port<<16 | block) }

// SLToVLTable gives the lane of each service level.
type SLToVLTable [16]wire.VL

// Fields declares the layout.
func (t *SLToVLTable) Fields(c *Codec) { Uints(c, t[:], 4) }

// SLToVLModifier names the table for packets that cross a switch from in to out.
func SLToVLModifier(in, out int) uint32 { return uint32(in<<8 | out) }

// Bits of that modifier which, on a switch with OptimizedSLToVLMapping, make a
// Set apply to every port.
const (
	SLToVLAllOutputs = 1 << 16
	SLToVLAllInputs  = 1 << 17
)

// A VLWeight lets a lane send Weight units of 64 bytes in its turn.
type VLWeight struct {
	VL     wire.VL
	Weight uint8
}

// VLArbitrationTable is one block of a port's arbitration table.
type VLArbitrationTable [32]VLWeight

// Fields declares the layout.
func (t *VLArbitrationTable) Fields(c *Codec) {
	for i := range t {
		c.Reserved(4)
		Uint(c, &t[i].VL, 4)
		Uint(c, &t[i].Weight, 8)
	}
}

// The blocks of the arbitration table.
const (
	VLArbitrationLow = iota + 1
	VLArbitrationLowUpper
	VLArbitrationHigh
	VLArbitrationHighUpper
)

// VLArbitrationModifier names a block of a port's arbitration table.
func VLArbitrationModifier(port, block int) uint32 { return uint32(block<<16 | port) }

// LinearBlockSize is the number of LIDs in a block of the linear forwarding table.
const LinearBlockSize = 64

// NoPort in a forwarding table means that the LID has no route.
const NoPort = 0xFF

// LinearForwardingTable gives the output port for each LID of one block.
type LinearForwardingTable [LinearBlockSize]uint8

// Fields declares the layout.
func (t *LinearForwardingTable) Fields(c *Codec) { c.Bytes(t[:]) }

// The shape of a block of the multicast forwarding table.
const (
	MulticastBlockSize     = 32 // LIDs
	MulticastPortsPerBlock = 16
)

// MulticastForwardingTable has, for each LID of one block, a mask of 16 ports.
type MulticastForwardingTable [MulticastBlockSize]uint16

// Fields declares the layout.
func (t *MulticastForwardingTable) Fields(c *Codec) { Uints(c, t[:], 16) }

// MulticastModifier names a block of LIDs, and the ports from 16 × position on.
func MulticastModifier(position, block int) uint32 { return uint32(position)<<28 | uint32(block) }
