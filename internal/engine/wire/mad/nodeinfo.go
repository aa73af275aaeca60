package mad

import (
	"bytes"

	"github.com/softib/softib/internal/engine/wire"
)

// A NodeType says what a node is.
type NodeType uint8

// The types of node.
const (
	NodeAdapter NodeType = 1
	NodeSwitch  NodeType = 2
	NodeRouter  NodeType = 3
)

// NodeInfo identifies a node, and the port by which the request came in.
type NodeInfo struct {
	BaseVersion, ClassVersion uint8
	NodeType                  NodeType
	NumPorts                  uint8
	SystemImageGUID           wire.GUID
	NodeGUID, PortGUID        wire.GUID
	PartitionCap, DeviceID    uint16
	Revision                  uint32
	LocalPortNum              uint8
	VendorID                  uint32
}

// Fields declares the layout.
func (n *NodeInfo) Fields(c *Codec) {
	Uint(c, &n.BaseVersion, 8)
	Uint(c, &n.ClassVersion, 8)
	Uint(c, &n.NodeType, 8)
	Uint(c, &n.NumPorts, 8)
	Uint(c, &n.SystemImageGUID, 64)
	Uint(c, &n.NodeGUID, 64)
	Uint(c, &n.PortGUID, 64)
	Uint(c, &n.PartitionCap, 16)
	Uint(c, &n.DeviceID, 16)
	Uint(c, &n.Revision, 32)
	Uint(c, &n.LocalPortNum, 8)
	Uint(c, &n.VendorID, 24)
}

// NodeDescription is a node's name for people: UTF-8, padded with zeros.
type NodeDescription [64]byte

// MakeNodeDescription returns as much of text as fits.
func MakeNodeDescription(text string) (d NodeDescription) {
	copy(d[:], text)
	return d
}

// Fields declares the layout.
func (d *NodeDescription) Fields(c *Codec) { c.Bytes(d[:]) }

func (d *NodeDescription) String() string { return cString(d[:]) }

// cString returns the text before the first zero byte.
func cString(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}

// LEDInfo is the state of a node's beacon.
type LEDInfo struct{ On bool }

// Fields declares the layout.
func (l *LEDInfo) Fields(c *Codec) {
	c.Bool(&l.On)
	c.Reserved(31)
}
