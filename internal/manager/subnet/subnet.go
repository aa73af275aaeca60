package subnet

import (
	"cmp"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/transport"
)

// A Subnet is every node that a manager has found. The zero Subnet is not usable: call New.
type Subnet struct {
	Prefix uint64
	// Home is the manager's own end port.
	Home  *Port
	Nodes map[wire.GUID]*Node

	// Switches and Ends are in the order of their GUIDs, as of the last call of Index.
	// Ends has the ports of adapters and routers before those of switches.
	Switches []*Node
	Ends     []*Port
	// Routers are those of Ends that belong to routers.
	Routers []*Port

	// RouteSL, if set, gives the service level that the routes need between two switches.
	RouteSL func(from, to *Switch) wire.SL

	byLID  []*Port
	byGUID map[wire.GUID]*Port
}

// New returns an empty subnet.
func New(prefix uint64) *Subnet {
	return &Subnet{Prefix: prefix, Nodes: map[wire.GUID]*Node{}, byGUID: map[wire.GUID]*Port{}}
}

// Index lists the switches and the known end ports of Nodes.
func (s *Subnet) Index() {
	s.Switches, s.Ends, s.Routers = nil, nil, nil
	var zeros []*Port
	for _, n := range s.Nodes {
		if n.Switch != nil {
			zeros = append(zeros, &n.Ports[0])
			continue
		}
		for i := range n.Ports {
			if n.Ports[i].Known {
				s.Ends = append(s.Ends, &n.Ports[i])
			}
		}
	}
	byGUID := func(a, b *Port) int {
		return cmp.Or(cmp.Compare(a.GUID, b.GUID), cmp.Compare(a.Node.Info.NodeGUID, b.Node.Info.NodeGUID), cmp.Compare(a.Number, b.Number))
	}
	slices.SortFunc(s.Ends, byGUID)
	slices.SortFunc(zeros, byGUID)
	s.Ends = append(s.Ends, zeros...)
	for _, p := range zeros {
		s.Switches = append(s.Switches, p.Node)
	}
	clear(s.byGUID)
	for _, p := range s.Ends {
		if s.byGUID[p.GUID] = p; p.Node.Info.NodeType == mad.NodeRouter {
			s.Routers = append(s.Routers, p)
		}
	}
	s.IndexLIDs()
}

// IndexLIDs notes which end port has each LID.
func (s *Subnet) IndexLIDs() {
	top := 0
	for _, p := range s.Ends {
		top = max(top, int(p.LID)+p.LIDs())
	}
	s.byLID = make([]*Port, top)
	for _, p := range s.Ends {
		for i := 0; p.LID != 0 && i < p.LIDs(); i++ {
			s.byLID[int(p.LID)+i] = p
		}
	}
}

// TopLID returns the greatest LID in use.
func (s *Subnet) TopLID() wire.LID { return wire.LID(max(len(s.byLID)-1, 0)) }

// ByLID returns the end port that has a LID, or nil.
func (s *Subnet) ByLID(lid wire.LID) *Port {
	if int(lid) >= len(s.byLID) {
		return nil
	}
	return s.byLID[lid]
}

// ByGUID returns the end port whose own GUID this is, or nil.
func (s *Subnet) ByGUID(guid wire.GUID) *Port { return s.byGUID[guid] }

// GID returns the GID of a port GUID in this subnet.
func (s *Subnet) GID(guid wire.GUID) wire.GID { return wire.MakeGID(s.Prefix, guid) }

// IsLocal reports whether a unicast GID has this subnet's prefix, or the link-local one.
func (s *Subnet) IsLocal(gid wire.GID) bool {
	return gid.Prefix() == s.Prefix || gid.Prefix() == wire.DefaultPrefix
}

// Ports calls f for each known port of the end port's node that the end port speaks for:
// itself, and on a switch all the others.
func (p *Port) Ports(f func(*Port) bool) {
	if p.Node.Switch == nil {
		f(p)
		return
	}
	for i := range p.Node.Ports {
		if q := &p.Node.Ports[i]; q.Known && !f(q) {
			return
		}
	}
}

// AddressOf returns the way from the manager to QP1 of an end port, in the default partition.
func (s *Subnet) AddressOf(p *Port) *transport.Address {
	return &transport.Address{
		LID: p.LID, QPN: wire.QP1, QKey: wire.GSIQKey, SL: s.SL(s.Home, p),
		PKeyIndex: uint16(max(slices.Index(s.Home.PKeys, wire.DefaultPKey), 0)),
	}
}
