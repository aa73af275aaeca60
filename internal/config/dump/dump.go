package dump

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A dump gathers what the lines of a discovery tool's output say. Each cable is
// normally seen twice, once from each end.
type dump struct {
	textfile.Report
	nodes      []*dumpNode
	cableLines []cableLine
	// listsCablesOnce says that a cable need not be seen from both ends.
	listsCablesOnce bool

	// The rest goes to the File as it is.
	taken    time.Time
	ports    []Port
	details  []Node
	managers []Manager
}

type dumpNode struct {
	plan.Node
	index     int
	id        string // what the file calls it
	line      int    // of its own record, or 0 if only its neighbours name it
	mentioned int    // the first line that names it
	// known is the description that its neighbours' lines give. ibnetdiscover applies a node name map
	// there, but not in an adapter's own record.
	known string
	// allCables says that a port with no cable in the file has none.
	allCables bool
	portGUIDs []portFact[ib.GUID]
	lids      []portFact[uint16]
}

// A portFact is what one line says of one port. Other lines may repeat it.
type portFact[T any] struct {
	port, line int
	value      T
}

// A cableLine is a cable as one line lists it, from the near end.
type cableLine struct {
	line      int
	near, far plan.Endpoint
	rate      ib.Rate // zero if the line has none
}

func (d *dump) addNode(id string, line int) (*dumpNode, error) {
	if len(d.nodes) == plan.MaxNodes {
		return nil, d.Errorf(line, "%v", plan.ErrTooManyNodes)
	}
	n := &dumpNode{index: len(d.nodes), id: id, mentioned: line}
	d.nodes = append(d.nodes, n)
	return n, nil
}

func (n *dumpNode) noteGUID(port, line int, g ib.GUID) {
	if g != 0 {
		n.portGUIDs = append(n.portGUIDs, portFact[ib.GUID]{port, line, g})
	}
}

// noteLID ignores 0 and 65535, which ports have before a manager gives them a LID.
func (n *dumpNode) noteLID(port, line, lid int) {
	if lid >= 1 && lid <= plan.MaxLIDs {
		n.lids = append(n.lids, portFact[uint16]{port, line, uint16(lid)})
	}
}

// noteEndPort notes the GUID and LID that go with a port. On a switch they are those of port 0.
func (n *dumpNode) noteEndPort(port, line int, g ib.GUID, lid int) {
	if n.Kind == plan.Switch {
		port = 0
	}
	n.noteGUID(port, line, g)
	n.noteLID(port, line, lid)
}

// guidOf returns the GUID that has been noted for a port, or else the node's.
func (n *dumpNode) guidOf(port int) ib.GUID {
	for _, fact := range n.portGUIDs {
		if fact.port == port || n.Kind == plan.Switch {
			return fact.value
		}
	}
	return n.GUID
}

// file joins the facts. If they have states or counters but no cable, the file gets no fabric.
func (d *dump) file() (_ *File, err error) {
	f := &File{Taken: d.taken, Ports: d.ports, Nodes: d.details, Managers: d.managers}
	if len(d.cableLines) > 0 || len(d.ports) == 0 {
		if f.Fabric, err = d.fabric(); err != nil {
			return nil, err
		}
		for _, n := range d.nodes {
			f.AllCables = append(f.AllCables, n.allCables)
		}
	}
	f.Warnings = d.Finish()
	return f, nil
}

// fabric turns the facts into a valid fabric. Nodes with records keep the file's order.
func (d *dump) fabric() (*plan.Fabric, error) {
	d.sortNodes()
	d.nameNodes()
	if err := cmp.Or(d.sizeNodes(), d.identifyPorts()); err != nil {
		return nil, err
	}
	f := &plan.Fabric{Nodes: make([]plan.Node, len(d.nodes))}
	for i, n := range d.nodes {
		f.Nodes[i] = n.Node
	}
	if err := d.connect(f); err != nil {
		return nil, err
	}
	return f, validate(&d.Report, f, func(i int) int { return cmp.Or(d.nodes[i].line, d.nodes[i].mentioned) })
}

// validate returns the first flaw of a fabric, at the line of the node that has it.
func validate(r *textfile.Report, f *plan.Fabric, lineOf func(node int) int) error {
	var bad *plan.Flaw
	if !errors.As(f.Validate(), &bad) {
		return nil
	}
	if i, ok := bad.Within(plan.InNodes); ok {
		return r.Errorf(lineOf(i), "%v", bad)
	}
	return r.Errorf(0, "%v", bad)
}

func (d *dump) sortNodes() {
	slices.SortStableFunc(d.nodes, func(a, b *dumpNode) int {
		return cmp.Compare(uint(a.line-1), uint(b.line-1)) // no record sorts last
	})
	moved := make([]int, len(d.nodes))
	for i, n := range d.nodes {
		moved[n.index], n.index = i, i
	}
	for i := range d.cableLines {
		s := &d.cableLines[i]
		s.near.Node, s.far.Node = moved[s.near.Node], moved[s.far.Node]
	}
}

// sizeNodes checks port numbers. A node with no record is as large as its cables need.
func (d *dump) sizeNodes() error {
	for _, s := range d.cableLines {
		for _, e := range [...]plan.Endpoint{s.near, s.far} {
			n := d.nodes[e.Node]
			if n.line == 0 {
				n.Ports = min(max(n.Ports, e.Port, 1), plan.MaxPorts)
			}
			if e.Port < 1 || e.Port > n.Ports {
				return d.Errorf(s.line, "%v (%s)", plan.NoSuchPort(&n.Node, e.Port), d.Cite(cmp.Or(n.line, n.mentioned)))
			}
		}
	}
	return nil
}

// identifyPorts gives each port the GUID and LID of the dump. A port that it does
// not show gets the GUID that follows the node's, unless another port has that.
func (d *dump) identifyPorts() error {
	taken := make(map[ib.GUID]bool, len(d.nodes))
	for _, n := range d.nodes {
		if err := d.applyFacts(n); err != nil {
			return err
		}
		for _, g := range n.PortGUIDs {
			taken[g] = true
		}
		taken[n.GUID] = true
	}
	for _, n := range d.nodes {
		n.GUID = cmp.Or(n.GUID, plan.GUIDFor(n.Name))
		n.SystemGUID = cmp.Or(n.SystemGUID, n.GUID)
		if n.Kind == plan.Switch {
			n.PortGUIDs[0] = cmp.Or(n.PortGUIDs[0], n.GUID)
		}
		for port := 1; port < len(n.PortGUIDs); port++ {
			if n.PortGUIDs[port] != 0 {
				continue
			}
			g := n.GUID + ib.GUID(port)
			if taken[g] {
				g = plan.GUIDFor(n.Name) + ib.GUID(port)
			}
			n.PortGUIDs[port], taken[g] = g, true
		}
	}
	return nil
}

func (d *dump) applyFacts(n *dumpNode) error {
	slot := func(port int) int { return min(port, plan.EndPortSlots(&n.Node)-1) }
	n.PortGUIDs = make([]ib.GUID, plan.EndPortSlots(&n.Node))
	for _, fact := range n.portGUIDs {
		if (n.Kind == plan.Switch) != (fact.port == 0) { // a switch's only GUID is that of port 0, which no other node has
			continue
		}
		g := &n.PortGUIDs[slot(fact.port)]
		if *g != 0 && *g != fact.value {
			first := slices.IndexFunc(n.portGUIDs, func(f portFact[ib.GUID]) bool { return f.value == *g })
			return d.Errorf(fact.line, "%s:%d has GUID %v here, but %v on %s: correct one",
				n.Name, fact.port, fact.value, *g, d.Cite(n.portGUIDs[first].line))
		}
		*g = fact.value
	}
	// Only a switch has a port 0.
	n.lids = slices.DeleteFunc(n.lids, func(fact portFact[uint16]) bool { return fact.port == 0 && n.Kind != plan.Switch })
	if len(n.lids) > 0 {
		n.LIDs = make([]uint16, plan.EndPortSlots(&n.Node))
	}
	for _, fact := range n.lids {
		n.LIDs[slot(fact.port)] = fact.value
	}
	return nil
}

// connect makes one link from the two lines that list each cable.
func (d *dump) connect(f *plan.Fabric) error {
	first := plan.PortOffsets(f)
	if first[len(f.Nodes)] > plan.MaxFabricPorts {
		return d.Errorf(0, "%v", plan.ErrTooManyPorts)
	}
	slot := func(e plan.Endpoint) int { return first[e.Node] + e.Port }
	at := make([]int32, first[len(f.Nodes)]) // one more than the link at each port
	lines := make([]int, 0, len(d.cableLines)/2)
	confirmed := make([]bool, len(d.cableLines))
	f.Links = make([]plan.Link, 0, len(d.cableLines)/2)
	for _, s := range d.cableLines {
		if s.near == s.far {
			return d.Errorf(s.line, "%s is cabled to itself", f.PortName(s.near))
		}
		for _, ends := range [...][2]plan.Endpoint{{s.near, s.far}, {s.far, s.near}} {
			if i := at[slot(ends[0])] - 1; i >= 0 && f.Links[i].Other(ends[0]) != ends[1] {
				return d.Errorf(s.line, "%s is cabled to %s here, but to %s on %s: correct or remove one",
					f.PortName(ends[0]), f.PortName(ends[1]), f.PortName(f.Links[i].Other(ends[0])), d.Cite(lines[i]))
			}
		}
		i := at[slot(s.near)] - 1
		if i < 0 {
			f.Links, lines = append(f.Links, plan.Link{A: s.near, B: s.far, Rate: s.rate}), append(lines, s.line)
			at[slot(s.near)], at[slot(s.far)] = int32(len(f.Links)), int32(len(f.Links))
			continue
		}
		if f.Links[i].A == s.near {
			d.Warn(s.line, "the cable at %s is already listed on %s", f.PortName(s.near), d.Cite(lines[i]))
		} else {
			confirmed[i] = true
		}
		d.agreeOnRate(f, &f.Links[i], lines[i], s)
	}
	for i := range f.Links {
		l := &f.Links[i]
		if l.Rate = cmp.Or(l.Rate, plan.DefaultRate); !confirmed[i] && !d.listsCablesOnce {
			d.Warn(lines[i], "the cable from %s to %s is listed from this end only; it is kept", f.PortName(l.A), f.PortName(l.B))
		}
	}
	return nil
}

// agreeOnRate takes what both ends can do, as link training does.
func (d *dump) agreeOnRate(f *plan.Fabric, l *plan.Link, firstLine int, s cableLine) {
	if l.Rate == (ib.Rate{}) || s.rate == (ib.Rate{}) || l.Rate == s.rate {
		l.Rate = cmp.Or(l.Rate, s.rate)
		return
	}
	both := ib.Rate{Width: min(l.Rate.Width, s.rate.Width), Speed: min(l.Rate.Speed, s.rate.Speed)}
	d.Warn(s.line, "the cable at %s is %v here, but %v on %s; it runs at %v", f.PortName(s.near), s.rate, l.Rate, d.Cite(firstLine), both)
	l.Rate = both
}
