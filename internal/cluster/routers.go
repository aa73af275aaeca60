package cluster

import (
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/router"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// A routerPort is a router's port, and the subnet that it is in.
type routerPort struct {
	*node.Port
	router *router.Router
	// index is the router's among the nodes.
	index, subnet int
	// wentDown says that the port was active and is not. Avoided says that the routes leave it out.
	wentDown, avoided bool
}

// A routerPlan does an administrator's part for the routers, and does it again when one of
// their ports is lost or comes back.
type routerPlan struct {
	cluster *Cluster
	// ports has those of the first multicast tree first, so that a repair changes little.
	ports    []*routerPort
	ofSubnet [][]*routerPort
	ofRouter map[*router.Router][]*routerPort
	work     link.Work
}

func (c *Cluster) planRouters() *routerPlan {
	plan := &routerPlan{cluster: c, ofSubnet: make([][]*routerPort, len(c.subnets)), ofRouter: map[*router.Router][]*routerPort{}}
	plan.work.Run = plan.review
	for i, s := range c.subnets {
		c.policies[i].Routers = map[uint64][]wire.GUID{}
		for _, e := range s.EndPorts {
			plan.add(e, i)
		}
	}
	var tree, rest []*routerPort
	seen := map[int]bool{}
	for root := range c.subnets {
		rest = append(rest, plan.ofSubnet[root]...)
		if !seen[root] {
			plan.walk(root, func(near, far *routerPort, outward bool) {
				if outward && !seen[far.subnet] {
					seen[far.subnet], tree = true, append(tree, near, far)
				}
			})
		}
	}
	for _, p := range append(tree, rest...) {
		plan.ports = appendNew(plan.ports, p)
	}
	plan.route()
	plan.span()
	return plan
}

func (plan *routerPlan) add(e topology.Endpoint, subnet int) {
	c := plan.cluster
	r, ok := c.Nodes[e.Node].(*router.Router)
	if !ok {
		return
	}
	p := &routerPort{Port: c.Port(e), router: r, index: e.Node, subnet: subnet}
	plan.ofSubnet[subnet], plan.ofRouter[r] = append(plan.ofSubnet[subnet], p), append(plan.ofRouter[r], p)
	p.Watch(func(change node.Change) {
		if change == node.BecameActive || change == node.BecameInactive {
			p.wentDown = change == node.BecameInactive
			c.Schedule(&plan.work)
		}
	})
}

// review avoids the ports that have fallen, and those that their subnet's master cannot reach.
func (plan *routerPlan) review() {
	masters, changed := plan.cluster.Masters(), false
	for _, p := range plan.ports {
		i := slices.IndexFunc(masters, func(m *Manager) bool { return m.Subnet == p.subnet })
		avoid := p.wentDown || i >= 0 && !masters[i].Reaches(p.GUID(0))
		changed, p.avoided = changed || avoid != p.avoided, avoid
	}
	if changed {
		plan.route()
		plan.span()
	}
}

// walk goes outward from a subnet, and visits each pair of a router's ports. Outward says
// that the second is in a subnet further away.
func (plan *routerPlan) walk(from int, visit func(near, far *routerPort, outward bool)) {
	hops := map[int]int{from: 0}
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		for _, near := range plan.ofSubnet[queue[0]] {
			for _, far := range plan.ofRouter[near.router] {
				if near.avoided || far.avoided {
					continue
				}
				if _, seen := hops[far.subnet]; !seen {
					hops[far.subnet], queue = hops[near.subnet]+1, append(queue, far.subnet)
				}
				visit(near, far, hops[far.subnet] > hops[near.subnet])
			}
		}
	}
}

// route tells routers, and each subnet's managers, which router ports are on a shortest way to each subnet.
func (plan *routerPlan) route() {
	policies := plan.cluster.policies
	for r := range plan.ofRouter {
		r.Routes = map[uint64][]int{}
	}
	for _, p := range policies {
		clear(p.Routers) // running managers share the map
		p.Routers[p.Prefix] = nil
	}
	for target, p := range policies {
		plan.walk(target, func(near, far *routerPort, outward bool) {
			near.router.Routes[p.Prefix] = appendNew(near.router.Routes[p.Prefix], near.Number)
			if ways := policies[far.subnet].Routers; outward {
				ways[p.Prefix] = appendNew(ways[p.Prefix], far.GUID(0))
			}
		})
	}
}

// span gives multicast each port that joins what the ports before it have not.
func (plan *routerPlan) span() {
	// Subnets are numbered from 0, and routers after them.
	joined := map[int]int{}
	find := func(x int) int {
		for next, ok := joined[x]; ok; next, ok = joined[x] {
			x = next
		}
		return x
	}
	for r := range plan.ofRouter {
		r.Tree = nil
	}
	for _, p := range plan.ports {
		if a, b := find(p.subnet), find(len(plan.ofSubnet)+p.index); a != b && !p.avoided {
			joined[b], p.router.Tree = a, append(p.router.Tree, p.Number)
		}
	}
}

// RouterTowards returns the port of a subnet that path records name for a GID of another, or nil
// if no router leads there.
func (c *Cluster) RouterTowards(subnet int, gid wire.GID) *node.Port {
	var active []*node.Port
	for _, guid := range c.policies[subnet].Routers[gid.Prefix()] {
		if e, err := c.Index.EndPort(guid.String()); err == nil && c.Port(e).State == link.Active {
			active = append(active, c.Port(e))
		}
	}
	if len(active) == 0 {
		return nil
	}
	return active[uint64(gid.GUID())%uint64(len(active))]
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
