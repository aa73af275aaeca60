package topology

import (
	"github.com/softib/softib/internal/config/compare"
	"github.com/softib/softib/internal/config/plan"
)

// A Fabric is a set of nodes and the cables between them. The zero value is empty and ready to use.
type Fabric struct {
	Nodes []Node
	Links []Link
	Sections
	// Warnings are what the reader of a file had to say. Show them to the user.
	Warnings []Warning
}

// plan returns the same fabric as the type that does the work. The two have the same fields.
func (f *Fabric) plan() *plan.Fabric { return (*plan.Fabric)(f) }

// public converts the results of a reader or a generator.
func public(f *plan.Fabric, err error) (*Fabric, error) { return (*Fabric)(f), err }

// AddHost adds a host with one single-port adapter, and returns the adapter's index in Nodes.
func (f *Fabric) AddHost(name string) int { return f.plan().AddHost(name) }

// AddAdapter adds an adapter to a host, new or not, and returns its index in Nodes.
func (f *Fabric) AddAdapter(host, device string, ports int) int {
	return f.plan().AddAdapter(host, device, ports)
}

// AddSwitch adds a switch and returns its index in Nodes.
func (f *Fabric) AddSwitch(name string, ports int) int { return f.plan().AddSwitch(name, ports) }

// AddRouter adds a router and returns its index in Nodes.
func (f *Fabric) AddRouter(name string, ports int) int { return f.plan().AddRouter(name, ports) }

// Connect adds a cable between two ports. A zero rate means 4xQDR.
func (f *Fabric) Connect(a, b Endpoint, rate Rate) { f.plan().Connect(a, b, rate) }

// Validate returns an error if the fabric could not be built: a repeated name or GUID,
// a port that does not exist or has two cables, a cable beyond its reach, more ports
// than a subnet has LIDs, or a section that names what is not there.
func (f *Fabric) Validate() error { return f.plan().Validate() }

// Count returns the number of nodes of one kind.
func (f *Fabric) Count(kind Kind) int { return f.plan().Count(kind) }

// PortName returns an endpoint as commands take it, such as "leaf1:3".
func (f *Fabric) PortName(e Endpoint) string { return f.plan().PortName(e) }

// Hosts returns the hosts in the order of their names, with node2 before node10. Addresses
// count up from 127.1.0.1 in that order, except for those that the section Addresses fixes.
func (f *Fabric) Hosts() []Host { return f.plan().Hosts() }

// Subnets returns the separate subnets, or planes, of a valid fabric. Each needs its own manager.
func (f *Fabric) Subnets() []Subnet { return f.plan().Subnets() }

// Policies returns the policy of each of [Fabric.Subnets], with its [Override] applied. If routers
// join the subnets, each that has no prefix of its own gets one.
func (f *Fabric) Policies() []Policy { return f.plan().Policies() }

// Tiers returns each node's level: 0 for adapters and routers, 1 for leaves, 2 for the switches
// above them, and so on.
func (f *Fabric) Tiers() []int { return f.plan().Tiers() }

// FindPartition returns the key of a partition that is given by its name or its key.
func (f *Fabric) FindPartition(name string) (PKey, error) { return f.plan().FindPartition(name) }

// NewIndex indexes a valid fabric.
func NewIndex(f *Fabric) *Index { return plan.NewIndex(f.plan()) }

// Diff returns the nodes and cables that differ between two valid fabrics. It matches nodes by
// GUID, then by name, and then by their cables.
func Diff(before, after *Fabric) []Change { return compare.Diff(before.plan(), after.plan()) }

// An Index finds nodes and ports by name. It describes the fabric as it was when the index was made,
// and is safe for concurrent use. Its methods are:
//
//   - Node and Nodes, which take a name, a host, a GUID or a description;
//   - Ports and EndPort, which take NODE[:PORT];
//   - Select and NodeGUIDs, which take lists with ranges, such as node[1-4];
//   - LinkAt and Peer, which follow the cable at a port.
type Index = plan.Index

// A PortSet is the end ports that a list of names selects. Its method Has tests one port.
type PortSet = plan.PortSet

// A Change is one difference that [Diff] found.
type Change = compare.Change

// A ChangeKind says what happened to a node or a cable.
type ChangeKind = compare.ChangeKind

// The kinds of change.
const (
	NodeMissing   = compare.NodeMissing
	NodeReplaced  = compare.NodeReplaced
	NodeAdded     = compare.NodeAdded
	CableMissing  = compare.CableMissing
	CableMoved    = compare.CableMoved
	CableDegraded = compare.CableDegraded
	CableUpgraded = compare.CableUpgraded
	CableAdded    = compare.CableAdded
)
