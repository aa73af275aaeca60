package doctor

import (
	"cmp"
	"fmt"

	"github.com/softib/softib/topology"
)

// rateCounts holds how many ports have each rate.
type rateCounts map[topology.Rate]int

// usual returns the commonest rate. Of two that are equally common, it returns the faster.
func (t rateCounts) usual() (usual topology.Rate) {
	for rate, n := range t {
		if cmp.Or(n-t[usual], cmp.Compare(rate.Gbps(), usual.Gbps()), int(rate.Width)-int(usual.Width)) > 0 {
			usual = rate
		}
	}
	return usual
}

// A portClass is ports that should have one rate: those of one model of node, that lead from one tier to another.
type portClass struct {
	vendor        uint32
	device        uint16
	tier, farTier int
}

// A linkClass is the classes of a link's ends, the lower first.
type linkClass [2]portClass

func (x *examination) classOf(l Link) linkClass {
	a, b := &x.Nodes[l.A.Node], &x.Nodes[l.B.Node]
	low, high := portClass{a.VendorID, a.DeviceID, x.shape.Tiers[l.A.Node], x.shape.Tiers[l.B.Node]}, portClass{b.VendorID, b.DeviceID, x.shape.Tiers[l.B.Node], x.shape.Tiers[l.A.Node]}
	if cmp.Or(low.tier-high.tier, cmp.Compare(low.vendor, high.vendor), cmp.Compare(low.device, high.device)) > 0 {
		return linkClass{high, low}
	}
	return linkClass{low, high}
}

// A rateOfClass is all that the verdict on a link's rate depends on, so that similar links get the same one.
type rateOfClass struct {
	linkClass
	rate topology.Rate
}

// meantRates returns the rates that are too common to be faults, such as HDR100 for some of the hosts of an HDR fabric.
// Such a rate is the usual one of a whole class, or of its host cables on one switch or on adapters of one name, or
// else a quarter of the class has it. One lane and SDR are what a faulty link falls back to, so those are never meant.
func (x *examination) meantRates() map[rateOfClass]bool {
	type population struct {
		linkClass
		onSwitch int
		device   string
	}
	populations, sizes := map[population]rateCounts{}, map[population]int{}
	for _, l := range x.links {
		class, host, leaf := x.classOf(l), l.A.Node, l.B.Node
		if x.Nodes[host].Host == "" {
			host, leaf = leaf, host
		}
		in := []population{{class, -1, ""}}
		if device := x.Nodes[host].Device; device != "" {
			in = append(in, population{class, leaf, ""}, population{class, -1, device})
		}
		for _, p := range in {
			if populations[p] == nil {
				populations[p] = rateCounts{}
			}
			populations[p][l.Best]++
			sizes[p]++
		}
	}
	const several = 4
	meant := map[rateOfClass]bool{}
	for p, counts := range populations {
		for rate, n := range counts {
			if whole := p.onSwitch < 0 && p.device == ""; n >= several && rate.Width > 1 && rate.Speed != topology.SDR && (2*n > sizes[p] || whole && 4*n >= sizes[p]) {
				meant[rateOfClass{p.linkClass, rate}] = true
			}
		}
	}
	return meant
}

// checkLinks finds the links that are down or slow. A dump does not say what a port can
// do, so a link is also slow if similar ports at both ends are faster.
func (x *examination) checkLinks() {
	rates, meant := map[portClass]rateCounts{}, x.meantRates()
	for _, l := range x.links {
		for _, c := range x.classOf(l) {
			if rates[c] == nil {
				rates[c] = rateCounts{}
			}
			rates[c][l.Best]++
		}
	}
	const remedy = "Reseat the cable, and replace it if that does not help. Check the widths and speeds enabled at both ends, with ibportstate."
	for _, l := range x.links {
		class := x.classOf(l)
		a, b := rates[class[0]].usual(), rates[class[1]].usual()
		expected := topology.Rate{Width: min(a.Width, b.Width), Speed: min(a.Speed, b.Speed)}
		switch {
		case l.Down != "":
			x.find("link-down", l.A, "Check the power and the cable, and that both ports are enabled.", "the link to %s is down: %s", x.PortName(l.B), l.Down)
		case l.Rate.Gbps() < l.Best.Gbps():
			x.find("slow-link", l.A, remedy, "the link to %s runs at %v, and both ports can do %v", x.PortName(l.B), l.Rate, l.Best)
			x.costsRate(l, l.Best)
		case l.Rate.Gbps() < expected.Gbps() && !meant[rateOfClass{class, l.Rate}]:
			x.find("slow-link", l.A, remedy, "the link to %s runs at %v, where similar ports at both ends run at %v", x.PortName(l.B), l.Rate, expected)
			x.costsRate(l, expected)
		}
	}
}

// costsRate adds to the latest finding the cost of a link that is below its rate.
func (x *examination) costsRate(l Link, rate topology.Rate) {
	if f := &x.findings[len(x.findings)-1]; l.Rate.Valid() {
		f.Ports, f.Load = []string{x.PortName(l.A), x.PortName(l.B)}, rate.Gbps()/l.Rate.Gbps()
		f.Cost = fmt.Sprintf("it has a full share of routes and %.0f%% of the rate", 100/f.Load)
	}
}
