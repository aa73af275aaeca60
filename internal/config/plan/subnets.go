package plan

import "fmt"

// A Subnet is a part of a fabric that one subnet manager can reach. Switches join
// cables into a subnet; adapters and routers do not.
type Subnet struct {
	// Switches are indexes into Fabric.Nodes.
	Switches []int
	// EndPorts are the cabled ports of adapters and routers, in the order of Fabric.Nodes.
	EndPorts []Endpoint
}

// Subnets returns the separate subnets, or planes, of a valid fabric. Each needs its
// own manager.
func (f *Fabric) Subnets() []Subnet {
	first := PortOffsets(f)
	slot := func(e Endpoint) int {
		if f.Nodes[e.Node].Kind == Switch {
			return first[e.Node]
		}
		return first[e.Node] + e.Port
	}
	sets := newUnion(first[len(f.Nodes)])
	cabled := make([]bool, len(sets))
	for _, l := range f.Links {
		a, b := slot(l.A), slot(l.B)
		cabled[a], cabled[b] = true, true
		sets[sets.root(a)] = sets.root(b)
	}
	var subnets []Subnet
	position := make(map[int]int)
	subnetOf := func(e Endpoint) *Subnet {
		root := sets.root(slot(e))
		if _, seen := position[root]; !seen {
			position[root] = len(subnets)
			subnets = append(subnets, Subnet{})
		}
		return &subnets[position[root]]
	}
	for i := range f.Nodes {
		if f.Nodes[i].Kind == Switch {
			s := subnetOf(Endpoint{Node: i})
			s.Switches = append(s.Switches, i)
			continue
		}
		for e := (Endpoint{i, 1}); e.Port <= f.Nodes[i].Ports; e.Port++ {
			if cabled[slot(e)] {
				s := subnetOf(e)
				s.EndPorts = append(s.EndPorts, e)
			}
		}
	}
	return subnets
}

// A union is a forest of disjoint sets: each entry is its element's parent.
type union []int

func newUnion(size int) union {
	u := make(union, size)
	for i := range u {
		u[i] = i
	}
	return u
}

func (u union) root(i int) int {
	for u[i] != i {
		u[i] = u[u[i]]
		i = u[i]
	}
	return i
}

// CheckLIDs tests that one subnet can address so many switches and end ports.
func CheckLIDs(switches, endPorts int) error {
	if need := switches + endPorts; need > MaxLIDs {
		return fmt.Errorf("%d switches and %d adapter ports need %d LIDs, but a subnet has only %d: "+
			"make the fabric smaller, or split it with routers", switches, endPorts, need, MaxLIDs)
	}
	return nil
}
