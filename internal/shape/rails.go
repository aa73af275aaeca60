package shape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/softib/softib/internal/config/nodename"
	"github.com/softib/softib/internal/plural"
	"github.com/softib/softib/topology"
)

// A group is the hosts of one class that share their leaves.
type group struct {
	leaves []int // in the order of their names
	hosts  []*host
	// leafOf has the leaf of each rail, and votes the number of hosts that have a rail on a leaf.
	leafOf map[rail]int
	votes  map[railOnLeaf]int
}

type railOnLeaf struct {
	rail
	leaf int
}

// A lack is a rail that some hosts of a group do not have.
type lack struct {
	class *class
	group *group
	rail  rail
	hosts []*host
}

// checkRails finds the adapters that are not on the leaf of their rail, and returns the rails that hosts lack.
func (x *inference) checkRails() (lacks []lack) {
	largest := 0
	for _, c := range x.classes() {
		hosts := slices.Concat(c.whole, c.partial)
		groups, spread := x.findGroups(c, hosts)
		if len(hosts) > largest {
			largest, x.Rails, x.RailOptimised = len(hosts), len(c.rails), spread > 1
		}
		if len(c.rails) == 1 {
			continue
		}
		if x.followsRails(groups) {
			for _, g := range groups {
				x.checkGroup(g)
			}
			x.checkRailPods(c, groups)
		}
		for _, g := range groups {
			for _, r := range c.rails {
				if without := slices.DeleteFunc(slices.Clone(g.hosts), func(h *host) bool { _, has := h.cables[r]; return has }); len(without) > 0 {
					lacks = append(lacks, lack{c, g, r, without})
				}
			}
		}
	}
	return lacks
}

// leavesOf returns the leaves of a host in the order of their names.
func (x *inference) leavesOf(h *host) (leaves []int) {
	for _, c := range h.cables {
		if leaf := c[1].Node; x.tier(leaf) == 1 && !slices.Contains(leaves, leaf) {
			leaves = append(leaves, leaf)
		}
	}
	slices.SortFunc(leaves, x.byName)
	return leaves
}

// findGroups gives each leaf to the set of leaves that most of its hosts use, and each host to the set that has
// most of its leaves. It also returns the number of leaves that a host usually has.
func (x *inference) findGroups(c *class, hosts []*host) (groups []*group, spread int) {
	sets, users, sizes := map[string]*group{}, map[*group]int{}, map[int]int{}
	own := make([]*group, len(hosts))
	for i, h := range hosts {
		leaves := x.leavesOf(h)
		key := fmt.Sprint(leaves)
		if sets[key] == nil {
			sets[key] = &group{leaves: leaves}
		}
		own[i] = sets[key]
		users[own[i]]++
		if len(h.rails) == len(c.rails) {
			sizes[len(leaves)]++
		}
	}
	spread = commonest(sizes)
	oddness := func(g *group) int { return max(len(g.leaves)-spread, spread-len(g.leaves)) }
	home := map[int]*group{}
	for _, g := range own {
		for _, leaf := range g.leaves {
			if spread == 1 && home[leaf] == nil {
				home[leaf] = &group{leaves: []int{leaf}}
			} else if old := home[leaf]; spread > 1 && (old == nil || cmp.Or(users[g]-users[old], oddness(old)-oddness(g)) > 0) {
				home[leaf] = g
			}
		}
	}
	for i, h := range hosts {
		g := cmp.Or(x.likeliestGroup(h, home), own[i])
		if g.hosts = append(g.hosts, h); len(g.hosts) == 1 {
			groups = append(groups, g)
		}
	}
	for _, g := range groups {
		x.findLeaves(g, c)
	}
	return groups, spread
}

// likeliestGroup returns the group that has most of a host's cables. Of equals, it takes the one in which the
// host is beside its neighbours by name.
func (x *inference) likeliestGroup(h *host, home map[int]*group) (best *group) {
	scores := map[*group]int{}
	for _, r := range h.rails {
		e := h.cables[r][1]
		if g := home[e.Node]; g != nil {
			if scores[g] += len(h.rails) + 1; slices.Contains(x.besideNeighbours(h, r), e) {
				scores[g]++
			}
			if scores[g] > scores[best] {
				best = g
			}
		}
	}
	return best
}

// findLeaves gives each rail the leaf on which most hosts of the group have it. Of equals, it takes the
// one that keeps rails and leaves in the same order.
func (x *inference) findLeaves(g *group, c *class) {
	g.leafOf, g.votes = map[rail]int{}, map[railOnLeaf]int{}
	for _, h := range g.hosts {
		for r, cable := range h.cables {
			g.votes[railOnLeaf{r, cable[1].Node}]++
		}
	}
	for i, r := range c.rails {
		most := 0
		for j, leaf := range g.leaves {
			score := 2 * g.votes[railOnLeaf{r, leaf}]
			if score > 0 && j == i*len(g.leaves)/len(c.rails) {
				score++
			}
			if score > most || len(g.leaves) == 1 {
				g.leafOf[r], most = leaf, score
			}
		}
	}
}

// followsRails reports whether three quarters of the cables are on the leaf of their rail. At some
// sites, it is all the same which adapter goes to which leaf.
func (x *inference) followsRails(groups []*group) bool {
	right, all := 0, 0
	for _, g := range groups {
		for key, n := range g.votes {
			if leaf, known := g.leafOf[key.rail]; known && leaf == key.leaf {
				right += n
			}
			all += n
		}
	}
	return 4*right >= 3*all
}

func (x *inference) checkGroup(g *group) {
	// If several hosts have a rail on one leaf outside the group, the rails have leaves of different sizes.
	const several = 3
	for _, h := range g.hosts {
		for _, r := range h.rails {
			c := h.cables[r]
			leaf, known := g.leafOf[r]
			inGroup := slices.Contains(g.leaves, c[1].Node)
			if !known || c[1].Node == leaf || x.tier(c[1].Node) > 1 && x.strayAt[c[0]] == nil ||
				!inGroup && x.tier(c[1].Node) == 1 && g.votes[railOnLeaf{r, c[1].Node}] >= several {
				continue
			}
			if x.strayAt[c[0]] == nil {
				kind := WrongLeaf
				if inGroup {
					kind = SwappedRails
				}
				x.addStray(c, kind, "where %s", x.peersOfRail(g, h, r))
			}
			x.gaps = append(x.gaps, &gap{nodes: [2]int{c[0].Node, leaf}, ports: [2][]int{{c[0].Port}, x.likelyPorts(g, h, r)}})
		}
	}
}

func (x *inference) peersOfRail(g *group, h *host, r rail) string {
	leaf := g.leafOf[r]
	if len(g.leaves) == 1 {
		return fmt.Sprintf("the other rails of %s are on %s", h.name, x.Nodes[leaf].Name)
	}
	return fmt.Sprintf("%d of the %d hosts of its group have %v on %s", g.votes[railOnLeaf{r, leaf}], len(g.hosts), r, x.Nodes[leaf].Name)
}

// likelyPorts returns the port of its leaf on which a host's rail belongs, if that can be told. A host mostly has
// the same port number on each of its leaves. If it has several cables to one leaf, they are side by side.
func (x *inference) likelyPorts(g *group, h *host, r rail) []int {
	leaf := g.leafOf[r]
	votes := map[int]int{}
	// Where r would be among the host's rails, whether it has that rail or not.
	position, _ := slices.BinarySearchFunc(h.rails, r, compareRails)
	for i, other := range h.rails {
		e := h.cables[other][1]
		if _, has := h.cables[r]; !has && i >= position {
			i++
		}
		switch right, known := g.leafOf[other]; {
		case !known || right != e.Node:
		case e.Node == leaf:
			votes[e.Port+position-i] += 2
		default:
			votes[e.Port]++
		}
	}
	for _, e := range x.besideNeighbours(h, r) {
		if e.Node == leaf {
			votes[e.Port]++
		}
	}
	// A port with a right cable of a named host is taken.
	maps.DeleteFunc(votes, func(port, _ int) bool {
		far, cabled := x.index.Peer(at(leaf, port))
		return !cabled && !x.isEmpty(at(leaf, port)) || cabled && x.isSettled(g, at(leaf, port), far)
	})
	if len(votes) == 0 {
		return nil
	}
	return []int{commonest(votes)}
}

// isSettled reports whether a leaf's port has a cable that belongs there.
func (x *inference) isSettled(g *group, e, far topology.Endpoint) bool {
	if x.tier(far.Node) > 0 {
		return x.strayAt[e] == nil
	}
	leaf, known := g.leafOf[x.railOf(far)]
	return known && leaf == e.Node && slices.Contains(g.hosts, x.hostOf[far.Node])
}

// reportLack reports each host that lacks a rail, unless an unnamed adapter is in its place.
// Absent says that no host of the group has that rail.
func (x *inference) reportLack(l lack, absent bool) {
	for _, h := range l.hosts {
		d := Departure{
			Kind: MissingRail, Node: h.name,
			Evidence: fmt.Sprintf("it has %s of %d, and lacks %v", plural.Count(len(h.rails), "rail"), len(l.class.rails), l.rail),
			Remedy:   fmt.Sprintf("Check that the host sees %v, and that it has a cable.", l.rail),
		}
		if absent {
			d.Remedy = "Bring back the absent leaf of its group."
		} else if leaf, known := l.group.leafOf[l.rail]; known {
			place := at(leaf, 0)
			for _, port := range x.likelyPorts(l.group, h, l.rail) {
				place.Port = port
			}
			if vacant := x.vacantPorts(leaf, 0); place.Port == 0 && len(vacant) == 1 {
				place.Port = vacant[0]
			}
			if far, cabled := x.index.Peer(place); cabled && nodename.IsUnnamed(&x.Nodes[far.Node]) {
				x.owners[place] = fmt.Sprintf(" (likely %v of %s)", l.rail, h.name)
				continue
			} else if cabled && x.strayAt[place] == nil {
				place.Port = 0
			}
			d.Ports = []topology.Endpoint{place}
			d.Remedy = fmt.Sprintf("Check that the host sees %v, and connect, reseat or replace its cable to %s.", l.rail, x.name(place))
		}
		d.Cost, d.Load = railCost(len(h.rails), len(l.class.rails))
		x.report(at(h.cables[h.rails[0]][0].Node, 0), d)
	}
}
