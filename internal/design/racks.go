package design

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/softib/softib/internal/config/generate"
	"github.com/softib/softib/topology"
)

// The machine room. Lengths are in metres.
const (
	rackUnits  = 42
	unitHeight = 0.04445
	rackPitch  = 0.6
	rowPitch   = 2.4 // a rack and an aisle
	trayHeight = 0.3 // above a rack
	cableSlack = 0.5 // for the bends at both ends
	shortRow   = 12  // racks that always fit in one row
)

// A role is what a box does. The values are its level, from the hosts up.
type role int

const (
	host role = iota
	leaf
	spine
	core
)

// A box is a thing that takes room in a rack.
type box struct {
	name  string
	role  role
	units int
	// order sorts the switches that have hosts, before they are placed.
	order int
	// rack and unit, the lowest that it takes, are set by place.
	rack, unit int
}

// A room is a fabric, with the box of each node. Each link is listed from its lower box.
type room struct {
	Site
	fabric *topology.Fabric
	boxes  []*box // by role
	boxOf  []*box // by node
	racks  []*Rack
	// So many of the boxes are directors, each a chassis like this.
	directors int
	chassis   *director
}

func (p *room) addBox(name string, r role, units int) *box {
	b := &box{name: name, role: r, units: units}
	p.boxes = append(p.boxes, b)
	return b
}

func (p *room) levels() int { return int(p.boxes[len(p.boxes)-1].role) }

// A Rack is one rack, and what is in it from the bottom up.
type Rack struct {
	Name     string `json:"name"`
	Row      int    `json:"row"`
	Position int    `json:"position"`
	Slots    []Slot `json:"slots"`

	boxes        []*box
	units, hosts int
}

// A Slot is the place of a host or a switch.
type Slot struct {
	Name string `json:"name"`
	// Unit is the lowest that it takes, from 1.
	Unit  int  `json:"unit"`
	Units int  `json:"units"`
	Host  bool `json:"host"`
}

// edge returns the hosts, with the switches that they are cabled to in the middle of their
// own, and then the other switches.
func (p *room) edge() (edge, upper []*box) {
	type cluster struct{ hosts, switches []*box }
	of := make(map[*box]*cluster)
	var clusters []*cluster
	for _, l := range p.fabric.Links {
		h, s := p.boxOf[l.A.Node], p.boxOf[l.B.Node]
		if h.role != host {
			continue
		}
		c := cmp.Or(of[h], of[s])
		if c == nil {
			c = new(cluster)
			clusters = append(clusters, c)
		}
		if of[h] == nil {
			of[h], c.hosts = c, append(c.hosts, h)
		}
		if of[s] == nil {
			of[s], c.switches = c, append(c.switches, s)
		}
	}
	slices.SortStableFunc(clusters, func(a, b *cluster) int { return a.switches[0].order - b.switches[0].order })
	for _, c := range clusters {
		half := len(c.hosts) / 2
		edge = append(append(append(edge, c.hosts[:half]...), c.switches...), c.hosts[half:]...)
	}
	return edge, slices.DeleteFunc(slices.Clone(p.boxes), func(b *box) bool { return of[b] != nil })
}

// place fills racks with hosts and their switches. The upper switches get the racks in the
// middle of the room, unless all fits in one.
func (p *room) place() {
	edge, upper := p.edge()
	if p.racks = p.fill(slices.Concat(edge, upper)); len(p.racks) > 1 {
		p.racks = p.fill(edge)
		network := p.fill(upper)
		perRow := racksPerRow(len(p.racks) + len(network))
		middle := len(p.racks) / 2
		if rows := generate.CeilDiv(len(p.racks)+len(network), perRow); rows > 1 {
			middle = (rows-1)/2*perRow + (perRow-len(network))/2
		}
		p.racks = slices.Insert(p.racks, min(max(middle, 0), len(p.racks)), network...)
	}
	perRow := racksPerRow(len(p.racks))
	for i, r := range p.racks {
		r.Name, r.Row, r.Position = fmt.Sprintf("rack%d", i+1), i/perRow+1, i%perRow+1
		for _, b := range r.boxes {
			b.rack = i
		}
	}
	for i := range p.fabric.Links {
		l := &p.fabric.Links[i]
		l.Cable = p.cable(p.boxOf[l.A.Node], p.boxOf[l.B.Node], p.Rate)
	}
	if p.Split {
		p.bundle()
	}
}

// racksPerRow makes the room about square.
func racksPerRow(racks int) int {
	return max(shortRow, int(math.Ceil(math.Sqrt(float64(racks)*rowPitch/rackPitch))))
}

func (p *room) fill(boxes []*box) (racks []*Rack) {
	r := &Rack{units: rackUnits}
	for _, b := range boxes {
		if r.units+b.units > rackUnits || b.role == host && r.hosts == p.NodesPerRack {
			r = new(Rack)
			racks = append(racks, r)
		}
		b.unit = r.units + 1
		r.boxes, r.Slots = append(r.boxes, b), append(r.Slots, Slot{b.name, b.unit, b.units, b.role == host})
		if r.units += b.units; b.role == host {
			r.hosts++
		}
	}
	return racks
}
