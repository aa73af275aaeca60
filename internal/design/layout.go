package design

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"

	"github.com/softib/softib/internal/plural"
	"github.com/softib/softib/topology"
)

// A Site is what a fabric of any shape is built from, and how full its racks may be.
type Site struct {
	Rate topology.Rate
	// NodeUnits is the height of a host.
	NodesPerRack, NodeUnits int
	Prices                  Prices
	// Split puts three 4x links in one 12x cable, where they join the same two switches.
	Split bool
}

func (s Site) check() error {
	switch {
	case !s.Rate.Valid():
		return fmt.Errorf("%v is not a rate", s.Rate)
	case s.NodesPerRack < 1 || s.NodesPerRack > rackUnits:
		return fmt.Errorf("a rack holds 1 to %d nodes, not %d", rackUnits, s.NodesPerRack)
	case s.Split && (s.Rate.Width != 4 || s.Rate.Speed > topology.EDR):
		return fmt.Errorf("a split 12x cable carries three 4x links up to EDR, and not %v", s.Rate)
	case s.NodeUnits < 1 || s.NodeUnits > rackUnits:
		return fmt.Errorf("a node is 1 to %d units high, not %d", rackUnits, s.NodeUnits)
	}
	return nil
}

// A Layout is what the designs of all shapes have.
type Layout struct {
	Nodes    int           `json:"nodes"`
	Adapters int           `json:"adapters"`
	Ports    int           `json:"ports"`
	Rate     topology.Rate `json:"rate"`
	// Switches counts boxes, so a director is one.
	Switches int `json:"switches"`
	// Cables is all of them, outside any chassis.
	Cables       int `json:"cables"`
	HostCables   int `json:"host_cables"`
	SwitchCables int `json:"switch_cables"`
	// Hops is the most switch chips on a shortest path.
	Hops int `json:"hops"`
	// Bisection is what one half of the hosts can send to the other, and WorstCase what an adapter
	// gets from the traffic that suits the shape least. Both are data rates, before headers.
	Bisection float64 `json:"bisection_gbps"`
	WorstCase float64 `json:"worst_case_gbps"`

	Racks []*Rack `json:"racks"`
	Bill  []Item  `json:"bill"`
	// Total adds up the items that have a price. Unpriced counts the others.
	Total    Price  `json:"total"`
	Unpriced int    `json:"unpriced"`
	Currency string `json:"currency"`

	room *room
	// title and draw make the top of the picture. Draw returns where it ends.
	title string
	draw  func(p picture, top float64) float64
}

// layOut puts the boxes in racks, and counts and prices the parts.
func (p *room) layOut() (Layout, error) {
	p.place()
	f := p.fabric
	l := Layout{
		Adapters: f.Count(topology.Adapter), Ports: f.Nodes[len(f.Nodes)-1].Ports, Rate: p.Rate,
		Racks: p.racks, Currency: p.Prices.Currency, room: p, draw: picture.levels,
	}
	for _, b := range p.boxes {
		if b.role == host {
			l.Nodes++
		}
	}
	for range p.cables() {
		l.Cables++
	}
	l.Switches, l.HostCables, l.SwitchCables = len(p.boxes)-l.Nodes, l.Adapters, l.Cables-l.Adapters
	l.Bill = l.bill()
	for _, item := range l.Bill {
		if item.Total == nil {
			l.Unpriced++
		} else {
			l.Total = cents(l.Total + *item.Total)
		}
	}
	return l, f.Validate()
}

// Fabric returns the nodes and cables, each cable with its kind and length.
func (d *Layout) Fabric() *topology.Fabric { return d.room.fabric }

// Tiers counts the switches of each level, as in "8 leaves" and "4 spines". It returns nil if there is one level.
func (d *Layout) Tiers() (tiers []string) {
	var counts [core + 1]int
	for _, b := range d.room.boxes {
		counts[min(b.role, core)]++
	}
	if counts[spine] > 0 {
		tiers = []string{fmt.Sprintf("%d leaves", counts[leaf]), plural.Count(counts[spine], "spine")}
	}
	if counts[core] > 0 {
		tiers = append(tiers, plural.Count(counts[core], "core"))
	}
	return tiers
}

// WriteBill writes the bill of materials as CSV.
func (d *Layout) WriteBill(w io.Writer) error {
	money := func(p *Price) string {
		if p == nil {
			return ""
		}
		return strconv.FormatFloat(float64(*p), 'f', 2, 64)
	}
	rows := [][]string{{"part", "quantity", "each", "total"}}
	for _, item := range d.Bill {
		rows = append(rows, []string{item.Part, strconv.Itoa(item.Quantity), money(item.Each), money(item.Total)})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// WriteCables writes each cable to be pulled as CSV.
func (d *Layout) WriteCables(w io.Writer) error {
	p := d.room
	rows := [][]string{{"from", "from_port", "from_rack", "from_unit", "to", "to_port", "to_rack", "to_unit", "kind", "connector", "metres"}}
	for l := range p.cables() {
		var row []string
		for _, e := range []topology.Endpoint{l.A, l.B} {
			b, name := p.boxOf[e.Node], p.fabric.Nodes[e.Node].Name
			if b.role == host && d.Adapters == d.Nodes {
				name = b.name
			}
			ports := strconv.Itoa(e.Port)
			if l.Cable.Split {
				ports = fmt.Sprintf("%d to %d", e.Port, e.Port+splitLinks-1)
			}
			row = append(row, name, ports, p.racks[b.rack].Name, strconv.Itoa(b.unit))
		}
		rows = append(rows, append(row, string(l.Cable.Medium), string(l.Cable.Connector), strconv.FormatFloat(float64(l.Cable.Length), 'f', -1, 64)))
	}
	return csv.NewWriter(w).WriteAll(rows)
}
