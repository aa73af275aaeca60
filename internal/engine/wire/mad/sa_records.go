package mad

import "github.com/softib/softib/internal/engine/wire"

// The attributes of subnet administration.
const (
	AttrNodeRecord          AttrID = 0x0011
	AttrPortInfoRecord      AttrID = 0x0012
	AttrSLToVLRecord        AttrID = 0x0013
	AttrSwitchInfoRecord    AttrID = 0x0014
	AttrLFTRecord           AttrID = 0x0015
	AttrMFTRecord           AttrID = 0x0017
	AttrSMInfoRecord        AttrID = 0x0018
	AttrLinkRecord          AttrID = 0x0020
	AttrGUIDInfoRecord      AttrID = 0x0030
	AttrServiceRecord       AttrID = 0x0031
	AttrPKeyTableRecord     AttrID = 0x0033
	AttrPathRecord          AttrID = 0x0035
	AttrVLArbitrationRecord AttrID = 0x0036
	AttrMCMemberRecord      AttrID = 0x0038
	AttrMultiPathRecord     AttrID = 0x003A
	AttrInformInfoRecord    AttrID = 0x00F3
)

// A NodeRecord describes a node, as seen through one of its end ports.
type NodeRecord struct {
	LID         wire.LID
	Info        NodeInfo
	Description NodeDescription
}

// Fields declares the layout.
func (r *NodeRecord) Fields(c *Codec) {
	Uint(c, &r.LID, 16)
	c.Reserved(16)
	r.Info.Fields(c)
	r.Description.Fields(c)
}

// A PortInfoRecord describes a port.
type PortInfoRecord struct {
	LID           wire.LID
	Port, Options uint8
	Info          PortInfo
}

// Fields declares the layout.
func (r *PortInfoRecord) Fields(c *Codec) {
	Uint(c, &r.LID, 16)
	Uint(c, &r.Port, 8)
	Uint(c, &r.Options, 8)
	r.Info.Fields(c)
}

// A SwitchInfoRecord describes a switch.
type SwitchInfoRecord struct {
	LID  wire.LID
	Info SwitchInfo
}

// Fields declares the layout.
func (r *SwitchInfoRecord) Fields(c *Codec) {
	Uint(c, &r.LID, 16)
	c.Reserved(16)
	r.Info.Fields(c)
}

// An SMInfoRecord describes a subnet manager.
type SMInfoRecord struct {
	LID  wire.LID
	Info SMInfo
}

// Fields declares the layout.
func (r *SMInfoRecord) Fields(c *Codec) {
	Uint(c, &r.LID, 16)
	c.Reserved(16)
	r.Info.Fields(c)
}

// A LinkRecord is one direction of a cable.
type LinkRecord struct {
	FromLID, ToLID   wire.LID
	FromPort, ToPort uint8
}

// Fields declares the layout.
func (r *LinkRecord) Fields(c *Codec) {
	Uint(c, &r.FromLID, 16)
	Uint(c, &r.FromPort, 8)
	Uint(c, &r.ToPort, 8)
	Uint(c, &r.ToLID, 16)
}
