package routing

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A shape is a network seen as a tree, whether or not it is one.
type shape struct {
	level   []int32 // 0 at the leaves
	height  int32   // the number of levels
	walk    []int32 // all switches, with those under a common ancestor together
	divider []int32 // the number of different ways up from a leaf to the switch's level
	below   []int32 // the divider two levels down
	flat    int     // channels between switches of one level
}

// newShape finds the levels. Roots, if there are any, are the top one.
func newShape(n *network, roots []int32) *shape {
	sh := new(shape)
	if len(roots) > 0 {
		sh.level = n.distances(roots...)
		depth := slices.Max(sh.level)
		for u, d := range sh.level {
			sh.level[u] = depth - max(d, 0)
		}
	} else {
		sh.level = n.levels()
	}
	for _, l := range sh.level {
		sh.height = max(sh.height, l+1)
	}
	for _, c := range n.chans {
		if sh.level[c.from] == sh.level[c.to] {
			sh.flat++
		}
	}
	sh.measure(n)
	return sh
}

// levels returns each switch's distance from the leaves. A switch with a few hosts may be
// a spine that has a manager plugged in, or a leaf that is nearly empty; it is a leaf if
// the fabric has no use for it as a way through.
func (n *network) levels() []int32 {
	const fewHosts = 4 // a quarter of the fullest switch's
	most := int32(0)
	for _, h := range n.hosts {
		most = max(most, h)
	}
	var leaves []int32
	for u := range int32(n.size()) {
		outranked := slices.ContainsFunc(n.out(u), func(c channel) bool { return n.hosts[c.to] > n.hosts[u] })
		if n.hosts[u] > 0 && n.hosts[u]*fewHosts > most && !outranked {
			leaves = append(leaves, u)
		}
	}
	level := n.distances(leaves...)
	leaves = append(leaves, n.idleTops(level)...)
	level = n.distances(leaves...)
	for u := range level {
		level[u] = max(level[u], 0)
	}
	return level
}

// idleTops returns the switches two levels above the leaves that connect only switches which the
// lower levels already connect. They are really leaves with few or no hosts.
func (n *network) idleTops(level []int32) (idle []int32) {
	const top = 2
	pods := newSets(n.size())
	for _, c := range n.chans {
		if level[c.from] < top && level[c.to] < top {
			pods.join(c.from, c.to)
		}
	}
	for u := range int32(n.size()) {
		out := n.out(u)
		if level[u] == top && !slices.ContainsFunc(out, func(c channel) bool { return pods.find(c.to) != pods.find(out[0].to) }) {
			idle = append(idle, u)
		}
	}
	return idle
}

// measure sets the walk and the dividers, level by level from the leaves.
func (sh *shape) measure(n *network) {
	const maxDivider = 1 << 16 // more than there are LIDs
	rising := sequence(n.size())
	slices.SortStableFunc(rising, func(a, b int32) int { return cmp.Compare(sh.level[a], sh.level[b]) })
	sh.divider, sh.walk = filled[int32](n.size(), 1), sequence(n.size())
	sh.below = filled[int32](n.size(), 1)
	children, groups := filled[int32](n.size(), 1), newSets(n.size())
	for i, u := range rising {
		parents := slices.DeleteFunc(n.peers(u), func(v int32) bool { return sh.level[v] <= sh.level[u] })
		for _, v := range parents {
			sh.divider[v] = min(max(sh.divider[v], sh.divider[u]*int32(len(parents))), maxDivider)
			children[v], sh.below[v] = max(children[v], sh.divider[u]), max(sh.below[v], children[u])
			groups.join(u, v)
		}
		if i+1 == len(rising) || sh.level[rising[i+1]] != sh.level[u] {
			slices.SortStableFunc(sh.walk, func(a, b int32) int { return cmp.Compare(groups.find(a), groups.find(b)) })
		}
	}
}

// describe says what kind of tree the switches form.
func (sh *shape) describe(n *network) string {
	if sh.height <= 1 {
		return "no switch has another above it"
	}
	counts := make([]int, sh.height)
	for u := range n.size() {
		counts[sh.level[u]]++
	}
	words := make([]string, len(counts))
	for i, count := range counts {
		words[i] = strconv.Itoa(count)
	}
	return fmt.Sprintf("the switches form a tree of %d levels (%s, from the leaves up)", sh.height, strings.Join(words, ", "))
}

// sets is a forest of disjoint sets, each named by its least member.
type sets []int32

func newSets(size int) sets { return sequence(size) }

func (s sets) find(u int32) int32 {
	for s[u] != u {
		s[u] = s[s[u]]
		u = s[u]
	}
	return u
}

func (s sets) join(a, b int32) {
	a, b = s.find(a), s.find(b)
	s[max(a, b)] = min(a, b)
}

// regular reports whether all switches of each level are alike, with one rate throughout.
// The spreader's arithmetic is then as even as it can be.
func (sh *shape) regular(n *network) bool {
	type kind struct{ hosts, cables, parents int }
	kinds := make(map[int32]kind)
	for u := range int32(n.size()) {
		k := kind{hosts: int(n.hosts[u]), cables: len(n.out(u))}
		for _, c := range n.out(u) {
			if c.gbps != n.chans[0].gbps {
				return false
			}
			if sh.level[c.to] > sh.level[u] {
				k.parents++
			}
		}
		if seen, ok := kinds[sh.level[u]]; ok && seen != k || n.drained[u] || k.parents > 0 && k.hosts%k.parents != 0 {
			return false
		}
		kinds[sh.level[u]] = k
	}
	return sh.flat == 0 && len(kinds) > 1
}
