package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/topology"
)

// A Plan is the fabric as it is cabled now. Unlike the file, it has added hosts and moved cables.
type Plan struct {
	*topology.Fabric
	Index *topology.Index
	// Live and States are indexed like Nodes and Links. Each link has the rate that it was planned with.
	Live   []*node.Base
	States []lookup.LinkInfo
}

// PresentPlan returns the plan. It has the links in the order of the description, also those that are down.
func (svc *Service) PresentPlan(ctx context.Context) (*Plan, error) {
	links, err := ops.ListLinks.Call(ctx, svc.API, lookup.Selection{})
	if err != nil {
		return nil, err
	}
	p := &Plan{Fabric: &topology.Fabric{Sections: svc.Topology.Sections}}
	svc.Fabric.Do(func() {
		p.Live = svc.Find.PhysicalNodes()
		for n := range fabric.InTurns(svc.Fabric, p.Live) {
			p.Nodes = append(p.Nodes, n.Present())
		}
	})
	d, index := svc.Ops.Description(), topology.NewIndex(p.Fabric)
	states := make(map[string]lookup.LinkInfo, len(links))
	for _, info := range links {
		states[info.A], states[info.B] = info, info
	}
	for _, l := range d.Links {
		info, listed := states[d.Fabric.PortName(l.A)]
		a, errA := index.Ports(info.A)
		b, errB := index.Ports(info.B)
		if !listed || cmp.Or(errA, errB) != nil {
			continue // its host has just been added or removed
		}
		l.A, l.B = a[0], b[0]
		p.Links, p.States = append(p.Links, l), append(p.States, info)
	}
	p.Index = topology.NewIndex(p.Fabric)
	return p, nil
}

// LivePort returns the running port at one end of a link.
func (p *Plan) LivePort(e topology.Endpoint) *node.Port { return p.Live[e.Node].Ports[e.Port] }

// InSubnet reports whether an end port is in a subnet.
func (p *Plan) InSubnet(subnet topology.Subnet, at *node.Port) bool {
	return slices.ContainsFunc(subnet.Switches, func(i int) bool { return p.Live[i] == at.Node }) ||
		slices.ContainsFunc(subnet.EndPorts, func(e topology.Endpoint) bool { return p.LivePort(e) == at })
}
