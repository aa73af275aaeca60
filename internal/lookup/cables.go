package lookup

import (
	"fmt"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/topology"
)

// Cables returns one end of each cable at the given places.
func (f *Finder) Cables(specs []string) ([]*link.Port, error) {
	ports, err := f.Ports(specs...)
	var ends []*link.Port
	seen := map[*link.Cable]bool{}
	for _, p := range ports {
		c := p.Cable()
		if c == nil {
			return nil, fmt.Errorf("%s has no cable", PortName(&p.Port))
		}
		if !seen[c] {
			ends, seen[c] = append(ends, &p.Port), true
		}
	}
	return ends, err
}

// EachCable calls visit with end A of every cable.
func (f *Finder) EachCable(visit func(*link.Port)) {
	for i := range len(f.fabric.Nodes) + len(f.fabric.Added()) {
		for _, p := range f.Node(i).Ports {
			if p != nil && p.Cable() != nil && p.Cable().A == &p.Port {
				visit(&p.Port)
			}
		}
	}
}

// A LinkInfo describes a cable and the link on it.
type LinkInfo struct {
	A string `json:"a"`
	B string `json:"b"`
	// State is the lesser of the two ports': Down, Init, Armed or Active.
	State string `json:"state"`
	// Cause says why a link is down: "pulled", "no power", "part away", "disabled" or "untrained".
	Cause string `json:"cause,omitempty"`
	// Rate is what the link runs at. One that is down has none.
	Rate         topology.Rate `json:"rate,omitzero"`
	Degraded     bool          `json:"degraded"`
	BitErrorRate float64       `json:"bit_error_rate"`
}

// DescribeLink describes the cable at p, with p as its end A.
func (f *Finder) DescribeLink(p *link.Port) LinkInfo {
	c, peer := p.Cable(), p.Peer()
	info := LinkInfo{
		A: PortName(p), B: PortName(peer), State: min(p.State, peer.State).String(),
		Degraded: c.Limit() != topology.Rate{} || c.BitErrorRate() != 0, BitErrorRate: c.BitErrorRate(),
	}
	switch {
	case min(p.State, peer.State) != link.Down:
		info.Rate = p.Rate
	case c.IsCut():
		info.Cause = "pulled"
	case !f.place.IsPresent(f.partAt(p)) || !f.place.IsPresent(f.partAt(peer)):
		info.Cause = "part away"
	case !p.Powered() || !peer.Powered():
		info.Cause = "no power"
	case p.Physical == link.Disabled || peer.Physical == link.Disabled:
		info.Cause = "disabled"
	default:
		info.Cause = "untrained"
	}
	return info
}

func (f *Finder) partAt(p *link.Port) int {
	if f.place.Mesh == nil {
		return 0
	}
	nodes, err := f.Nodes(p.Place().Node)
	if err != nil {
		return f.place.Mesh.Part // it has been removed
	}
	return f.place.PartOf(nodes[0])
}

// DescribesCable reports whether this is the one part that describes the cable at p.
func (f *Finder) DescribesCable(p *link.Port) bool {
	return f.place.Mesh == nil || f.place.isFirstPresent(f.partAt(p), f.partAt(p.Peer()))
}
