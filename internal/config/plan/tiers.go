package plan

import "slices"

// Tiers returns each node's level: 0 for adapters and routers, 1 for leaves, and for
// other switches one more than the lowest that they have a cable to. A switch with
// hosts is a leaf, unless it has far fewer than each of the leaves that it joins.
// A switch that reaches no host has tier 1.
func (f *Fabric) Tiers() []int {
	tiers, neighbours := make([]int, len(f.Nodes)), f.Neighbours()
	queue := f.leaves(neighbours)
	for _, i := range queue {
		tiers[i] = 1
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, next := range neighbours[queue[0]] {
			if f.Nodes[next].Kind == Switch && tiers[next] == 0 {
				tiers[next], queue = tiers[queue[0]]+1, append(queue, next)
			}
		}
	}
	for i := range f.Nodes {
		if f.Nodes[i].Kind == Switch {
			tiers[i] = max(tiers[i], 1)
		}
	}
	return tiers
}

func (f *Fabric) leaves(neighbours [][]int) (leaves []int) {
	hosts := make([]int, len(f.Nodes))
	for i := range f.Nodes {
		for _, j := range neighbours[i] {
			if f.Nodes[i].Kind == Switch && f.Nodes[j].Host != "" {
				hosts[i]++
			}
		}
	}
	for i := range f.Nodes {
		larger, alike := 0, 0
		for _, j := range neighbours[i] {
			if hosts[j] > 2*hosts[i] {
				larger++
			} else if hosts[j] > 0 && j != i {
				alike++
			}
		}
		if hosts[i] > 0 && (larger < 2 || alike > 0) {
			leaves = append(leaves, i)
		}
	}
	return leaves
}

// Neighbours lists, for each node, the nodes that it has a cable to, once each.
func (f *Fabric) Neighbours() [][]int {
	lists := make([][]int, len(f.Nodes))
	for _, l := range f.Links {
		lists[l.A.Node] = append(lists[l.A.Node], l.B.Node)
		lists[l.B.Node] = append(lists[l.B.Node], l.A.Node)
	}
	for i := range lists {
		slices.Sort(lists[i])
		lists[i] = slices.Compact(lists[i])
	}
	return lists
}
