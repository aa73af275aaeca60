package mad

import "github.com/softib/softib/internal/engine/wire"

// An LFTRecord is one block of a switch's linear forwarding table.
type LFTRecord struct {
	LID   wire.LID
	Block uint16
	Table LinearForwardingTable
}

// Fields declares the layout.
func (r *LFTRecord) Fields(c *Codec) {
	Uint(c, &r.LID, 16)
	Uint(c, &r.Block, 16)
	c.Reserved(32)
	r.Table.Fields(c)
}

// An MFTRecord is one block of a switch's multicast forwarding table.
type MFTRecord struct {
	LID      wire.LID
	Position uint8
	Block    uint16
	Table    MulticastForwardingTable
}

// Fields declares the layout.
func (r *MFTRecord) Fields(c *Codec) {
	Uint(c, &r.LID, 16)
	Uint(c, &r.Position, 4)
	c.Reserved(3)
	Uint(c, &r.Block, 9)
	c.Reserved(32)
	r.Table.Fields(c)
}

// Bits of a GUIDInfoRecord's component mask. That of entry n is GUIDInfoFirst << n.
const (
	GUIDInfoLID   uint64 = 1 << 0
	GUIDInfoBlock uint64 = 1 << 1
	GUIDInfoFirst uint64 = 1 << 4
)

// A GUIDInfoRecord is one block of a port's GUID table.
type GUIDInfoRecord struct {
	LID   wire.LID
	Block uint8
	Table GUIDInfo
}

// Fields declares the layout.
func (r *GUIDInfoRecord) Fields(c *Codec) {
	Uint(c, &r.LID, 16)
	Uint(c, &r.Block, 8)
	c.Reserved(8)
	c.Reserved(32)
	r.Table.Fields(c)
}

// A PKeyTableRecord is one block of a port's P_Key table.
type PKeyTableRecord struct {
	LID   wire.LID
	Block uint16
	Port  uint8
	Table PKeyTable
}

// Fields declares the layout.
func (r *PKeyTableRecord) Fields(c *Codec) {
	Uint(c, &r.LID, 16)
	Uint(c, &r.Block, 16)
	Uint(c, &r.Port, 8)
	c.Reserved(24)
	r.Table.Fields(c)
}

// An SLToVLRecord is the lane of each service level, from one port to another.
type SLToVLRecord struct {
	LID     wire.LID
	In, Out uint8
	Table   SLToVLTable
}

// Fields declares the layout.
func (r *SLToVLRecord) Fields(c *Codec) {
	Uint(c, &r.LID, 16)
	Uint(c, &r.In, 8)
	Uint(c, &r.Out, 8)
	c.Reserved(32)
	r.Table.Fields(c)
}

// A VLArbitrationRecord is one block of a port's arbitration table.
type VLArbitrationRecord struct {
	LID         wire.LID
	Port, Block uint8
	Table       VLArbitrationTable
}

// Fields declares the layout.
func (r *VLArbitrationRecord) Fields(c *Codec) {
	Uint(c, &r.LID, 16)
	Uint(c, &r.Port, 8)
	Uint(c, &r.Block, 8)
	c.Reserved(32)
	r.Table.Fields(c)
}
