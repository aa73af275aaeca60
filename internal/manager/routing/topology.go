package routing

import (
	"cmp"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// PolicyLanes returns the SL-to-VL mapping that a policy gives every switch. With no table, each SL
// takes the lane of its number. Lanes that links lack fold onto those that they have.
func PolicyLanes(p topology.Policy) LaneOf {
	const usualLanes = 8
	given, lanes := p.QoS.TablesFor(topology.Switch, 1).SLToVL, wire.VL(cmp.Or(p.Lanes, usualLanes))
	var table [lanesPerChannel]uint8
	copy(table[:], given)
	return func(_ Port, _ uint8, sl wire.SL) wire.VL {
		switch vl := wire.VL(table[sl]); {
		case given == nil:
			return wire.VL(sl) % lanes
		case vl == wire.VL15:
			return vl
		default:
			return vl % lanes
		}
	}
}

// FromTopology returns the graph of one subnet of a fabric, for work without a manager.
// LIDs are given out in order: first to the switches, then to the ends.
func FromTopology(f *topology.Fabric, subnet topology.Subnet) *Graph {
	g := new(Graph)
	index := make(map[int]int, len(subnet.Switches))
	for i, node := range subnet.Switches {
		index[node] = i
		g.Switches = append(g.Switches, Switch{GUID: f.Nodes[node].GUID, Name: f.Nodes[node].Name, LID: wire.LID(i + 1)})
	}
	attached := make(map[topology.Endpoint]End, len(subnet.EndPorts))
	for _, l := range f.Links {
		a, aSwitch := index[l.A.Node]
		b, bSwitch := index[l.B.Node]
		switch pa, pb := (Port{a, uint8(l.A.Port)}), (Port{b, uint8(l.B.Port)}); {
		case aSwitch && bSwitch:
			g.Cables = append(g.Cables, Cable{pa, pb, l.Rate.Gbps()})
		case aSwitch:
			attached[l.B] = End{At: pa, Gbps: l.Rate.Gbps()}
		case bSwitch:
			attached[l.A] = End{At: pb, Gbps: l.Rate.Gbps()}
		}
	}
	for _, e := range subnet.EndPorts {
		if end, ok := attached[e]; ok {
			node := &f.Nodes[e.Node]
			g.Ends = append(g.Ends, End{
				GUID: node.PortGUID(e.Port), Name: f.PortName(e), At: end.At, Gbps: end.Gbps,
				LID: wire.LID(len(g.Switches) + len(g.Ends) + 1), Service: IsService(node.Description),
			})
		}
	}
	return g
}
