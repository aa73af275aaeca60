package doctor

import (
	"cmp"
	"slices"

	"github.com/softib/softib/internal/shape"
	"github.com/softib/softib/topology"
)

// checkCabling finds what is wrong with the cables themselves, and with where they go.
func (x *examination) checkCabling() {
	var down []topology.Link
	for _, l := range x.links {
		if l.Down != "" {
			down = append(down, l.Link)
		}
	}
	x.shape = shape.Infer(x.Fabric, down)
	x.checkConnected()
	x.checkLinks()
	for _, d := range x.shape.Departures {
		f := Finding{
			Kind: string(d.Kind), Node: d.Node, Port: d.Port, Evidence: d.Evidence, Remedy: d.Remedy,
			Wrong: x.cableNames(d.Wrong), Likely: x.cableNames(d.Likely), Cost: d.Cost, Load: d.Load,
		}
		for _, e := range d.Ports {
			f.Ports = append(f.Ports, shape.PlaceName(x.Fabric, e))
		}
		x.findings = append(x.findings, f)
	}
}

func (x *examination) cableNames(cables []shape.Cable) (names []Cable) {
	for _, c := range cables {
		names = append(names, Cable{From: shape.PlaceName(x.Fabric, c[0]), To: shape.PlaceName(x.Fabric, c[1])})
	}
	return names
}

// checkConnected finds the hosts that have no port in the largest subnet, in a fabric with no router.
func (x *examination) checkConnected() {
	subnets := x.Subnets()
	if len(subnets) < 2 || x.Count(topology.Router) > 0 {
		return
	}
	largest := slices.MaxFunc(subnets, func(a, b topology.Subnet) int { return len(a.EndPorts) - len(b.EndPorts) })
	reached, example := map[string]bool{"": true}, ""
	for _, e := range largest.EndPorts {
		reached[x.Nodes[e.Node].Host], example = true, cmp.Or(example, x.Nodes[e.Node].Host)
	}
	for _, s := range subnets {
		if i := slices.IndexFunc(s.EndPorts, func(e topology.Endpoint) bool { return !reached[x.Nodes[e.Node].Host] }); i >= 0 && example != "" {
			x.find("unreachable", s.EndPorts[i], "Cable its switch to the rest, or add a router.",
				"it is in a subnet of %d end ports that no cable joins to that of %s", len(s.EndPorts), example)
		}
	}
}
