package ops

import (
	"errors"
	"maps"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/ib"
	"github.com/softib/softib/internal/ops/description"
)

// hardware ties the description to the engine's nodes and cables. All in this file needs the fabric's lock.
type hardware struct {
	// cables goes with the description's Links.
	cables []*link.Cable
	// added has the engine's index of each added host's adapter.
	added map[description.HostID]int
	// off are this part's nodes that have no power, and firewalled the adapters that have a firewall.
	off, firewalled []*node.Base
	// outages is what has been out of service over time, oldest first.
	outages []Outage
}

// engineIndex returns the engine's index of a node of the description. The two differ once hosts come and go.
func (f *Fabric) engineIndex(d *description.Description, i int) int {
	if position := d.FileNode(i); position >= 0 {
		return position
	}
	return f.hardware.added[d.HostID(d.Nodes[i].Host)]
}

func (f *Fabric) engineEnd(d *description.Description, e plan.Endpoint) plan.Endpoint {
	return plan.Endpoint{Node: f.engineIndex(d, e.Node), Port: e.Port}
}

// endPort returns the engine's port for a place that the description names.
func (f *Fabric) endPort(d *description.Description, spec string) plan.Endpoint {
	e, _ := d.Index.AnyEndPort(spec) // the description has been checked
	return f.engineEnd(d, e)
}

// followCables pulls, plugs and degrades cables.
func (f *Fabric) followCables(d *description.Description) {
	for i, c := range f.hardware.cables {
		want := &d.Links[i].State
		if want.Pulled {
			c.SetCut(true) // first, so that the link does not train again only to go down
		}
		c.SetLimit(ib.Rate(want.Limit))
		if c.BitErrorRate() != want.BitErrorRate {
			c.SetBitErrorRate(want.BitErrorRate)
		}
		c.SetCut(want.Pulled)
	}
}

// followCabling adds and takes away hosts and cables.
func (f *Fabric) followCabling(before, d *description.Description) error {
	type laid struct {
		number int
		a, b   plan.Endpoint
	}
	old := make(map[laid]*link.Cable, len(before.Links))
	for i := range before.Links {
		l := &before.Links[i]
		old[laid{before.CableNumber(l), f.engineEnd(before, l.A), f.engineEnd(before, l.B)}] = f.hardware.cables[i]
	}
	err := f.followHosts(d)

	cables, wanted := make([]*link.Cable, len(d.Links)), make([]laid, len(d.Links))
	for i := range d.Links {
		l := &d.Links[i]
		wanted[i] = laid{d.CableNumber(l), f.engineEnd(d, l.A), f.engineEnd(d, l.B)}
		cables[i] = old[wanted[i]]
		delete(old, wanted[i])
	}
	gone := map[*link.Cable]bool{}
	for _, c := range old {
		gone[c] = true
	}
	for _, c := range f.hardware.cables { // in order, so that a run on the virtual clock repeats
		if gone[c] {
			if c.Remove(); f.Place.Mesh != nil {
				f.Place.Mesh.Uncut(c)
			}
		}
	}
	for i, w := range wanted {
		if cables[i] == nil {
			cables[i] = f.layCable(w.number, w.a, w.b, &d.Links[i])
		}
	}
	f.hardware.cables = cables
	return err
}

func (f *Fabric) layCable(number int, endA, endB plan.Endpoint, l *plan.Link) *link.Cable {
	for _, e := range []plan.Endpoint{endA, endB} {
		if e.Node >= len(f.Nodes) {
			f.Port(e).Support(l.Rate) // an added host has no rate of its own
		}
	}
	a, b := f.Port(endA), f.Port(endB)
	c := link.Connect(&a.Port, &b.Port, clock.FromDuration(l.Cable.Delay()))
	if f.Place.Mesh != nil {
		f.Place.Mesh.Cut(number, &a.Port, f.Place.PartOf(a.Node), f.Place.PartOf(b.Node))
	}
	return c
}

// followHosts adds and takes away hosts, but for their cables and guests.
func (f *Fabric) followHosts(d *description.Description) (err error) {
	present := map[string]bool{}
	for _, h := range f.Hosts() {
		isAdded := h.Adapters[0] >= len(f.Nodes)
		switch {
		case f.GuestNamed(h.Name) != nil:
		case isAdded && f.hardware.added[d.HostID(h.Name)] == h.Adapters[0] && d.Run.Beside[h.Name] != "",
			!isAdded && d.Index.HasHost(h.Name) && d.Run.Beside[h.Name] == "":
			present[h.Name] = true
		default:
			maps.DeleteFunc(f.hardware.added, func(id description.HostID, _ int) bool { return id.Name == h.Name })
			f.Find.MarkRemoved(h, true)
			err = errors.Join(err, f.DropHost(h))
		}
	}
	for i := range d.Nodes {
		name := d.Nodes[i].Host
		if name == "" || present[name] {
			continue
		}
		if present[name] = true; d.FileNode(i) >= 0 {
			f.Find.MarkRemoved(f.RestoreHost(name), false) // its removal has been undone
		} else {
			err = errors.Join(err, f.addHost(d, i))
		}
	}
	return err
}

func (f *Fabric) addHost(d *description.Description, i int) error {
	name := d.Nodes[i].Host
	beside, _ := f.Index.Node(d.Run.Beside[name]) // a switch is never removed
	f.Place.Assign(name, f.Place.PartOf(f.Find.Node(beside)))
	h, err := f.NewHost(d.Nodes[i], d.Addresses[name])
	if err != nil {
		return err
	}
	f.hardware.added[d.HostID(name)] = h.Adapters[0]
	n := f.Find.Node(h.Adapters[0])
	n.SetPower(f.Place.IsHere(n))
	return nil
}

// removeGuests ends the guests that are gone, or have been made again under the same name.
func (f *Fabric) removeGuests(before, d *description.Description) {
	wanted := map[string]plan.Guest{}
	for _, g := range d.AllGuests() {
		wanted[g.Name] = g
	}
	for _, g := range f.Guests() {
		want, there := wanted[g.Name]
		if want.At = g.At; !there || want != g.Guest || before.HostID(g.Name) != d.HostID(g.Name) {
			f.RemoveGuest(g)
		}
	}
}

// placeGuests starts the guests that are new, and moves those that are to be elsewhere.
func (f *Fabric) placeGuests(d *description.Description) (err error) {
	for _, want := range d.AllGuests() {
		at := f.endPort(d, want.At)
		physical := f.Port(at).Node
		f.Place.Assign(want.Name, f.Place.PartOf(physical))
		if g := f.GuestNamed(want.Name); g == nil {
			err = errors.Join(err, f.AddGuest(want, at, d.Addresses[want.Name]))
		} else if g.At != want.At || g.Trunk().Node != physical {
			err = errors.Join(err, f.MoveGuest(g, want.At, at))
		}
	}
	return err
}

// followPower turns this part's nodes off and on. Those of other parts have no power here.
func (f *Fabric) followPower(d *description.Description) {
	indexes, _ := d.Index.NodesNamed(d.PoweredOff) // the description has been checked
	var off []*node.Base
	for _, i := range indexes {
		if n := f.Find.Node(f.engineIndex(d, i)); f.Place.IsHere(n) {
			off = append(off, n)
		}
	}
	f.hardware.off = toggle(f.hardware.off, off, func(n *node.Base, isOff bool) { n.SetPower(!isOff) })
}

// followFirewalls keeps the programs of every tenant's members from changing the fabric.
func (f *Fabric) followFirewalls(d *description.Description) {
	var firewalled []*node.Base
	for i := range d.Tenants {
		for _, name := range d.Tenants[i].Members() {
			adapters, _ := f.Find.Nodes(name) // a guest that could not start has none
			firewalled = append(firewalled, adapters...)
		}
	}
	f.hardware.firewalled = toggle(f.hardware.firewalled, firewalled, (*node.Base).SetFirewall)
}

// toggle calls set with true for the nodes that are to be in a list, and then with false for those that have left it.
func toggle(old, wanted []*node.Base, set func(*node.Base, bool)) []*node.Base {
	stays := make(map[*node.Base]bool, len(wanted))
	for _, n := range wanted {
		set(n, true)
		stays[n] = true
	}
	for _, n := range old {
		if !stays[n] {
			set(n, false)
		}
	}
	return wanted
}
