package daemon

import (
	"cmp"
	"context"
	"slices"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/topology"
)

// A plan is the fabric as it is cabled now. Unlike the file, it has added hosts and moved cables.
type plan struct {
	*topology.Fabric
	index *topology.Index
	// nodes and states are indexed like Nodes and Links. Each link has the rate that it was planned with.
	nodes  []*node.Base
	states []LinkInfo
}

// presentPlan has the links in the order of the file, and those that are down too.
func (in *Instance) presentPlan(ctx context.Context) (*plan, error) {
	links, err := listLinks(in, ctx, Selection{})
	if err != nil {
		return nil, err
	}
	p := &plan{Fabric: &topology.Fabric{Sections: in.Topology.Sections}}
	in.Fabric.Do(func() {
		p.nodes = in.physicalNodes()
		for _, n := range p.nodes {
			p.Nodes = append(p.Nodes, *n.Info)
			p.Nodes[len(p.Nodes)-1].Description = n.Description
		}
	})
	place := make(map[string]int, len(links))
	for _, info := range links {
		place[info.A] = in.placeInFile(info)
	}
	slices.SortStableFunc(links, func(a, b LinkInfo) int { return place[a.A] - place[b.A] })
	index := topology.NewIndex(p.Fabric)
	for _, info := range links {
		a, errA := index.Ports(info.A)
		b, errB := index.Ports(info.B)
		if cmp.Or(errA, errB) != nil {
			continue // its host has just been removed
		}
		l := topology.Link{Rate: info.Rate}
		if i := place[info.A]; i < len(in.Topology.Links) {
			l = in.Topology.Links[i]
		}
		l.A, l.B = a[0], b[0]
		p.Links, p.states = append(p.Links, l), append(p.states, info)
	}
	p.index = topology.NewIndex(p.Fabric)
	return p, nil
}

// placeInFile returns the position among the file's links of a cable that is still where it was.
// For any other it returns their number.
func (in *Instance) placeInFile(info LinkInfo) int {
	index := in.Fabric.Index
	a, errA := index.Ports(info.A)
	b, errB := index.Ports(info.B)
	if errA == nil && errB == nil {
		if i, cabled := index.LinkAt(a[0]); cabled && in.Topology.Links[i].Other(a[0]) == b[0] {
			return i
		}
	}
	return len(in.Topology.Links)
}

func (p *plan) port(e topology.Endpoint) *node.Port { return p.nodes[e.Node].Ports[e.Port] }
