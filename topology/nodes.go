package topology

import (
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// A Node is one adapter, switch or router, with its Name, GUID and number of Ports. An adapter that
// is in a machine has a Host and a Device, and is named "host/device".
type Node = plan.Node

// A Kind says what a node is. The values are those of NodeInfo:NodeType.
type Kind = plan.Kind

// The kinds of node.
const (
	Adapter = plan.Adapter
	Switch  = plan.Switch
	Router  = plan.Router
)

// A Model is a kind of adapter, as programs on its host see it.
type Model = plan.Model

// The models.
const (
	Generic   = plan.Generic
	ConnectX5 = plan.ConnectX5
	ConnectX6 = plan.ConnectX6
	ConnectX7 = plan.ConnectX7
)

// An Endpoint is one port of one node: Node is an index into the Nodes of a [Fabric], and Port counts from 1.
type Endpoint = plan.Endpoint

// A Host is a machine that runs programs: its Name, its Address in 127.0.0.0/8, and its Adapters.
type Host = plan.Host

// A Subnet is the Switches and EndPorts that one subnet manager can reach.
type Subnet = plan.Subnet

// A GUID is the 64-bit identity of a node, a port or a chassis. As text it is hexadecimal.
type GUID = ib.GUID

// ParseGUID reads a GUID in hexadecimal, with or without 0x, leading zeros or the
// colons that ibv_devinfo prints.
func ParseGUID(s string) (GUID, error) { return ib.ParseGUID(s) }

// Limits of the architecture.
const (
	MaxPorts = plan.MaxPorts // the most external ports of one node, 254
	MaxLIDs  = plan.MaxLIDs  // the unicast LIDs of one subnet, 49,151
)

// DefaultDevice is "softib0", the name of a host's first adapter when nothing else names it.
const DefaultDevice = plan.DefaultDevice
