package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/ib"
)

// A PortSet is a set of end ports, in terms that a manager learns from the subnet.
type PortSet struct {
	// GUIDs are port GUIDs. A switch's is that of its port 0.
	GUIDs map[ib.GUID]bool
	// Ranges are more port GUIDs.
	Ranges Ranges
	// Kinds are the kinds of node whose ports are all in the set.
	Kinds []Kind
	// Self is the port of the master manager.
	Self bool
}

// Has reports whether a port is in the set. Self says that it is the master's.
func (s PortSet) Has(guid ib.GUID, kind Kind, self bool) bool {
	return s.GUIDs[guid] || slices.Contains(s.Kinds, kind) || self && s.Self || s.Ranges.Contains(uint64(guid))
}

// The names in a list of ports that stand for all ports, and for the master manager's.
const (
	EveryPort   = "ALL"
	ManagerPort = "SELF"
)

// KindWords has the kinds of node whose ports each keyword selects.
var KindWords = map[string][]Kind{
	EveryPort: {Adapter, Switch, Router}, "ALL_CAS": {Adapter}, "ALL_SWITCHES": {Switch}, "ALL_ROUTERS": {Router},
}

// Select returns the ports that names stand for. A name is ALL, ALL_CAS, ALL_SWITCHES,
// ALL_ROUTERS, SELF, a guest, or NODE[:PORT], and may have ranges such as node[1-4].
// A GUID with 0x, or a range of them, need not be in the fabric.
func (x *Index) Select(names []string) (PortSet, error) {
	s := PortSet{GUIDs: make(map[ib.GUID]bool)}
	for _, pattern := range names {
		var r Range
		switch {
		case KindWords[pattern] != nil:
			s.Kinds = append(s.Kinds, KindWords[pattern]...)
		case pattern == ManagerPort:
			s.Self = true
		case strings.HasPrefix(pattern, "0x") && r.UnmarshalText([]byte(pattern)) == nil && r.First != r.Last:
			s.Ranges = append(s.Ranges, r)
		default:
			if err := x.selectPattern(pattern, s.GUIDs); err != nil {
				return s, err
			}
		}
	}
	return s, nil
}

func (x *Index) selectPattern(pattern string, into map[ib.GUID]bool) error {
	specs, err := hostlist.Expand(pattern)
	for _, spec := range specs {
		if g, ok := x.guests[spec]; ok {
			into[g] = true
			continue
		}
		ports, err := x.endPorts(spec)
		if g, literal := literalGUID(spec); err != nil && literal {
			into[g] = true
		} else if err != nil {
			return err
		}
		for _, e := range ports {
			into[x.fabric.Nodes[e.Node].PortGUID(e.Port)] = true
		}
	}
	return err
}

func literalGUID(spec string) (ib.GUID, bool) {
	g, err := ib.ParseGUID(spec)
	return g, err == nil && strings.HasPrefix(spec, "0x")
}

// endPorts is like [Index.Ports], but has the ports with no cable too, and port 0 for a switch.
func (x *Index) endPorts(spec string) ([]Endpoint, error) {
	nodes, err := x.Nodes(spec)
	if err != nil {
		ports, err := x.Ports(spec)
		if err == nil && x.fabric.Nodes[ports[0].Node].Kind == Switch {
			ports[0].Port = 0
		}
		return ports, err
	}
	if e, ok := x.byGUIDText(spec); ok && e.Node == nodes[0] && e.Port != 0 {
		return []Endpoint{e}, nil
	}
	var ports []Endpoint
	for _, i := range nodes {
		n := &x.fabric.Nodes[i]
		for port := FirstEndPort(n); port < EndPortSlots(n); port++ {
			ports = append(ports, Endpoint{i, port})
		}
	}
	return ports, nil
}

// EndPort resolves NODE[:PORT] to one port that can have a LID: port 0 of a switch, or
// else the first of the named ports that has a cable.
func (x *Index) EndPort(spec string) (Endpoint, error) {
	ports, err := x.endPorts(spec)
	if err != nil {
		return Endpoint{}, err
	}
	for _, e := range ports {
		if _, cabled := x.LinkAt(e); cabled || e.Port == 0 {
			return e, nil
		}
	}
	return Endpoint{}, fmt.Errorf("%s has no cable", spec)
}

// AnyEndPort is like [Index.EndPort], but takes the first of the named ports if none has a cable.
func (x *Index) AnyEndPort(spec string) (Endpoint, error) {
	if e, err := x.EndPort(spec); err == nil {
		return e, nil
	}
	ports, err := x.endPorts(spec)
	if err != nil {
		return Endpoint{}, err
	}
	return ports[0], nil
}

// NodeGUIDs returns the node GUIDs that names stand for. A name may have ranges, and
// a GUID with 0x need not be in the fabric.
func (x *Index) NodeGUIDs(names []string) ([]ib.GUID, error) {
	var guids []ib.GUID
	for _, pattern := range names {
		specs, err := hostlist.Expand(pattern)
		if err != nil {
			return nil, err
		}
		for _, spec := range specs {
			nodes, err := x.Nodes(spec)
			if g, literal := literalGUID(spec); err != nil && literal {
				guids = append(guids, g)
			} else if err != nil {
				return nil, err
			}
			for _, i := range nodes {
				guids = append(guids, x.fabric.Nodes[i].GUID)
			}
		}
		if len(guids) > MaxNodes {
			return nil, ErrTooManyNodes
		}
	}
	return guids, nil
}

// subnetAt returns the position in subnets of the one that has a port.
func (x *Index) subnetAt(subnets []Subnet, spec string) (int, error) {
	e, err := x.EndPort(spec)
	if err != nil {
		return 0, err
	}
	return slices.IndexFunc(subnets, func(s Subnet) bool {
		return slices.Contains(s.Switches, e.Node) || slices.Contains(s.EndPorts, e)
	}), nil
}

// MaxSelected bounds the work that the lists of one fabric can ask for.
const MaxSelected = 5_000_000

func (c *checker) checkMembers(at Path, names []string) {
	for i, name := range names {
		if c.found != nil {
			return
		}
		specs, _ := hostlist.Expand(name) // Select reports a bad range
		c.selected += len(specs)
		if _, err := c.index().Select([]string{name}); err != nil {
			c.fail(at.With(i), "%v", err)
		} else if c.selected > MaxSelected {
			c.fail(at.With(i), "the lists name more than the limit of %d ports in all: use ALL_CAS", MaxSelected)
		}
		if _, literal := literalGUID(name); literal && len(c.Nodes) > 0 {
			if _, known := c.index().byGUIDText(name); !known {
				c.unknownGUIDs = append(c.unknownGUIDs, Flaw{at.With(i), name})
			}
		}
	}
}
