package design

import (
	"fmt"

	"github.com/softib/softib/internal/config/generate"
	"github.com/softib/softib/topology"
)

// A plan is a Clos shape, and the room that it is built in.
type plan struct {
	shape
	room
	ports int
}

// build makes the nodes and links. Host i is node i.
func (p *plan) build() {
	p.fabric = new(topology.Fabric)
	for i := range p.hosts {
		b := p.addBox(fmt.Sprintf("node%d", i+1), host, p.NodeUnits)
		p.fabric.AddHost(b.name)
		p.boxOf = append(p.boxOf, b)
	}
	if p.leaves == 0 {
		port := p.addSwitch("switch", 0, leaf, p.director)
		for i := range p.hosts {
			p.fabric.Connect(topology.Endpoint{Node: i, Port: 1}, port(i), p.Rate)
		}
		return
	}
	leaves := p.addSwitches("leaf", p.leaves, leaf, nil)
	spines := p.addSwitches("spine", p.spineCount(), spine, p.director)
	cores := p.addSwitches("core", p.coreCount(), core, nil)
	for i := range p.hosts {
		p.fabric.Connect(topology.Endpoint{Node: i, Port: 1}, leaves[i/p.hostsPerLeaf](i%p.hostsPerLeaf), p.Rate)
	}
	perPod := p.leavesPerPod()
	for i, l := range leaves {
		p.uplink(l, p.hostsPerLeaf, i%perPod, spines[i/perPod*p.spines.switches:], p.spines)
	}
	for i, s := range spines {
		p.uplink(s, perPod*p.spines.cables, i/p.spines.switches, cores[i%p.spines.switches*p.cores.switches:], p.cores)
	}
}

// A panel gives the chip and port behind each connector of a box, counting from 0.
type panel func(connector int) topology.Endpoint

// uplink cables a switch, whose low connectors are taken, to the first of upper. It is
// the nth switch under them.
func (p *plan) uplink(lower panel, taken, nth int, upper []panel, b bundle) {
	for i := range b.uplinks() {
		p.fabric.Connect(lower(taken+i), upper[i/b.cables](nth*b.cables+i%b.cables), p.Rate)
	}
}

func (p *plan) addSwitches(prefix string, count int, r role, d *director) []panel {
	panels := make([]panel, count)
	for i := range panels {
		panels[i] = p.addSwitch(prefix, i, r, d)
	}
	return panels
}

func (p *plan) addChip(name string, in *box) panel {
	node := p.fabric.AddSwitch(name, p.ports)
	p.boxOf = append(p.boxOf, in)
	return func(connector int) topology.Endpoint { return topology.Endpoint{Node: node, Port: connector + 1} }
}

func (p *plan) addSwitch(prefix string, i int, r role, d *director) panel {
	if d == nil {
		b := p.addBox(fmt.Sprintf("%s%d", prefix, i+1), r, 1)
		return p.addChip(b.name, b)
	}
	const portsPerUnit, frameUnits = 24, 2
	b := p.addBox(fmt.Sprintf("director%d", i+1), r, min(generate.CeilDiv(d.ports, portsPerUnit)+frameUnits, rackUnits))
	p.chassis = d
	p.directors++
	first := len(p.fabric.Nodes)
	var lines, fabric []panel
	for n := range d.lineCards {
		lines = append(lines, p.addChip(fmt.Sprintf("%s-line%d", b.name, n+1), b))
	}
	for n := range d.fabric.switches {
		fabric = append(fabric, p.addChip(fmt.Sprintf("%s-fabric%d", b.name, n+1), b))
	}
	for n, line := range lines {
		p.uplink(line, p.ports/2, n, fabric, d.fabric)
	}
	for n := first; n < len(p.fabric.Nodes); n++ {
		p.fabric.Nodes[n].SystemGUID = p.fabric.Nodes[first].GUID
	}
	// Hosts fill one line card after another. A leaf's cables go to different cards.
	if r == leaf {
		return func(c int) topology.Endpoint { return lines[c/(p.ports/2)](c % (p.ports / 2)) }
	}
	return func(c int) topology.Endpoint { return lines[c%len(lines)](c / len(lines)) }
}
