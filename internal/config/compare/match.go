package compare

import (
	"cmp"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// A basis is what showed two nodes to be the same.
type basis int

const (
	byGUID basis = iota + 1
	byName
	byCables
	// byPlace is byCables where the fabrics name most switches or hosts differently, so that another name is no change.
	byPlace
)

// A matching pairs the nodes of one fabric with those of another.
type matching struct {
	before, after      *plan.Fabric
	oldIndex, newIndex *plan.Index
	// counterpart has, for each node of before, its node in after or -1.
	counterpart []int
	basis       []basis
	// origin has, for each matched node of after, its node in before.
	origin map[int]int
	// otherNames has an example for the switches, and one for the hosts, if most of those have another name.
	otherNames []OtherName
}

func match(before, after *plan.Fabric) *matching {
	m := &matching{before: before, after: after, oldIndex: plan.NewIndex(before), newIndex: plan.NewIndex(after)}
	m.clear()
	m.matchGUIDs()
	m.matchSwitchNames()
	hosts := m.pairHosts()
	all := len(hosts)
	hosts = slices.DeleteFunc(hosts, func(h hostPair) bool { return m.matchDeviceNames(h, min(len(h.before), len(h.after))) })
	// In a plan that has the real names of most hosts' devices, one odd name among right ones is another device.
	if 2*len(hosts) < all {
		hosts = slices.DeleteFunc(hosts, func(h hostPair) bool { return m.matchDeviceNames(h, len(h.before)/2+1) })
	}
	m.matchUnnamedSwitches(hosts)
	guessed := all == 0 && len(m.origin) == 0
	if guessed {
		m.matchUnnamedSwitches(m.pairHostsInOrder())
	}
	m.matchCables(notOfHost)
	m.translateDevices(slices.Concat(hosts, slices.DeleteFunc(m.pairHostsByCables(hosts), func(h hostPair) bool {
		return m.matchDeviceNames(h, min(len(h.before), len(h.after)))
	})))
	m.matchCables(func(*plan.Node) bool { return true })
	if guessed && !m.keepsMostCables() {
		m.clear()
	}
	m.allowOtherNames()
	return m
}

func (m *matching) clear() {
	n := len(m.before.Nodes)
	m.counterpart, m.basis, m.origin = slices.Repeat([]int{-1}, n), make([]basis, n), map[int]int{}
}

func notOfHost(n *plan.Node) bool { return n.Host == "" }

func (m *matching) now(e plan.Endpoint) plan.Endpoint {
	return plan.Endpoint{Node: m.counterpart[e.Node], Port: e.Port}
}

func (m *matching) isClaimed(j int) bool {
	_, claimed := m.origin[j]
	return claimed
}

func (m *matching) claim(i, j int, b basis) bool {
	free := m.counterpart[i] < 0 && !m.isClaimed(j) && m.before.Nodes[i].Kind == m.after.Nodes[j].Kind
	if free {
		m.counterpart[i], m.basis[i], m.origin[j] = j, b, i
	}
	return free
}

// matchGUIDs tries port GUIDs first, because a port list has no others.
func (m *matching) matchGUIDs() {
	for i, n := range m.before.Nodes {
		for _, g := range slices.Concat(n.PortGUIDs, []ib.GUID{n.GUID}) {
			if e, ok := m.newIndex.ByGUID(g); ok && g != 0 {
				m.claim(i, e.Node, byGUID)
			}
		}
	}
}

// Spellings returns the forms in which two files may have the same name, the most exact first. Letter case and a domain may differ.
func Spellings(name string) [3]string {
	lower := strings.ToLower(name)
	short, _, _ := strings.Cut(lower, ".")
	return [3]string{name, lower, short}
}

// pairNames calls pair for each two names that are the same, and takes each name once. An empty name is left out.
func pairNames(before, after []string, pair func(i, j int)) {
	usedOld, usedNew := make([]bool, len(before)), make([]bool, len(after))
	for form := range Spellings("") {
		places := map[string][]int{}
		for j, name := range after {
			if key := Spellings(name)[form]; name != "" && !usedNew[j] {
				places[key] = append(places[key], j)
			}
		}
		for i, name := range before {
			found := places[Spellings(name)[form]]
			// Two names that both have a dot may differ in more than a domain.
			if usedOld[i] || len(found) != 1 || usedNew[found[0]] || form == 2 && strings.Contains(name, ".") && strings.Contains(after[found[0]], ".") {
				continue
			}
			usedOld[i], usedNew[found[0]] = true, true
			pair(i, found[0])
		}
	}
}

func (m *matching) matchSwitchNames() {
	names := func(f *plan.Fabric) []string {
		list := make([]string, len(f.Nodes))
		for i := range f.Nodes {
			if f.Nodes[i].Host == "" {
				list[i] = f.Nodes[i].Name
			}
		}
		return list
	}
	pairNames(names(m.before), names(m.after), func(i, j int) { m.claim(i, j, byName) })
}

// A hostPair is the adapters that one host has in each fabric and that are not yet matched, in the order of their names.
type hostPair struct {
	before, after []int
	basis         basis
}

func (m *matching) pairHosts() (pairs []hostPair) {
	names := func(hosts []plan.Host) (list []string) {
		for _, h := range hosts {
			list = append(list, h.Name)
		}
		return list
	}
	before, after := m.before.Hosts(), m.after.Hosts()
	pairNames(names(before), names(after), func(i, j int) {
		pairs = append(pairs, hostPair{
			slices.DeleteFunc(before[i].Adapters, func(node int) bool { return m.counterpart[node] >= 0 }),
			slices.DeleteFunc(after[j].Adapters, m.isClaimed),
			byName,
		})
	})
	return pairs
}

// matchDeviceNames matches a host's adapters by name, if enough names are shared. Where just some
// are, as with mlx5_0 to mlx5_3 and mlx5_0, 2, 4 and 6, one name need not be one adapter.
func (m *matching) matchDeviceNames(h hostPair, enough int) bool {
	var same [][2]int
	for _, i := range h.before {
		for _, j := range h.after {
			if strings.EqualFold(m.before.Nodes[i].Device, m.after.Nodes[j].Device) {
				same = append(same, [2]int{i, j})
			}
		}
	}
	if len(same) < enough {
		return false
	}
	for _, pair := range same {
		m.claim(pair[0], pair[1], h.basis)
	}
	return true
}

// translateDevices matches adapters whose names differ. Each cable that is in place is a vote that its planned
// name stands for its real one, so the other hosts outvote one whose rails are swapped.
func (m *matching) translateDevices(hosts []hostPair) {
	names := func(i, j int) [2]string { return [2]string{m.before.Nodes[i].Device, m.after.Nodes[j].Device} }
	votes := map[[2]string]int{}
	for _, h := range hosts {
		for _, i := range h.before {
			for _, j := range m.atCables(i) {
				if slices.Contains(h.after, j) {
					votes[names(i, j)]++
				}
			}
		}
	}
	for _, h := range hosts {
		type candidate struct{ i, j, votes, apart int }
		var candidates []candidate
		for a, i := range h.before {
			for b, j := range h.after {
				candidates = append(candidates, candidate{i, j, votes[names(i, j)], max(a-b, b-a)})
			}
		}
		slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(b.votes-a.votes, a.apart-b.apart) })
		for _, c := range candidates {
			m.claim(c.i, c.j, h.basis)
		}
	}
}

// atCables follows each cable of a node whose far end is matched. It returns the nodes that are now at the near ends, or -1 for none.
func (m *matching) atCables(i int) (found []int) {
	for e := (plan.Endpoint{Node: i, Port: 1}); e.Port <= m.before.Nodes[i].Ports; e.Port++ {
		if far, cabled := m.oldIndex.Peer(e); cabled && m.counterpart[far.Node] >= 0 {
			near, cabled := m.newIndex.Peer(m.now(far))
			if !cabled {
				near.Node = -1
			}
			found = append(found, near.Node)
		}
	}
	return found
}

// matchUnnamedSwitches finds switches by their cables before it is known which adapter of some hosts is which. It guesses that
// they are in the order of their names. That may mix up the leaves of rails, but not the switches farthest from the
// hosts. So it keeps only those, and works back from them. The guess stands where that finds nothing.
func (m *matching) matchUnnamedSwitches(hosts []hostPair) {
	guessing := func() [][]int {
		for _, h := range hosts {
			for k := range min(len(h.before), len(h.after)) {
				m.counterpart[h.before[k]] = h.after[k]
			}
		}
		rounds := m.matchCables(notOfHost)
		for _, h := range hosts {
			for _, i := range h.before {
				m.counterpart[i] = -1
			}
		}
		return rounds
	}
	if len(hosts) == 0 {
		return
	}
	m.matchCables(notOfHost)
	if rounds := guessing(); len(rounds) > 1 {
		for _, i := range slices.Concat(rounds[:len(rounds)-1]...) {
			delete(m.origin, m.counterpart[i])
			m.counterpart[i], m.basis[i] = -1, 0
		}
		m.matchCables(notOfHost)
		guessing()
	}
}

// matchCables matches each eligible node to the one that has most of its cables, and works outwards from those. It
// returns the nodes that each round has matched.
func (m *matching) matchCables(eligible func(*plan.Node) bool) (rounds [][]int) {
	known := map[string]bool{}
	for _, j := range m.counterpart {
		if j >= 0 && m.after.Nodes[j].Host != "" {
			known[m.after.Nodes[j].Host] = true
		}
	}
	neighbours, round := m.before.Neighbours(), make([]int, len(m.before.Nodes))
	for i := range round {
		round[i] = i
	}
	for len(round) > 0 {
		round = slices.DeleteFunc(round, func(i int) bool { return m.counterpart[i] >= 0 || !eligible(&m.before.Nodes[i]) })
		// All are judged before any is claimed, so that a node is not judged by the first of its neighbours alone.
		choices := make([]int, len(round))
		for k, i := range round {
			choices[k] = majority(m.atCables(i), -1)
		}
		var matched, next []int
		for k, i := range round {
			// Another adapter of a host that the plan has is a cable in the wrong place, and not a replacement.
			if j := choices[k]; j >= 0 && !known[m.after.Nodes[j].Host] && m.claim(i, j, byCables) {
				matched, next = append(matched, i), append(next, neighbours[i]...)
			}
		}
		if matched != nil {
			rounds = append(rounds, matched)
		}
		slices.Sort(next)
		round = slices.Compact(next)
	}
	return rounds
}

// majority returns the value that more than half of a list has, or else none.
func majority[T comparable](list []T, none T) T {
	counts := map[T]int{}
	for _, v := range list {
		if counts[v]++; 2*counts[v] > len(list) {
			return v
		}
	}
	return none
}

// replacements says which matched nodes are not the same device. A node with another name is not. Another GUID
// counts only if the files record GUIDs: a plan has none, or those that softib derives from names.
func (m *matching) replacements() []bool {
	derived := func(i, j int) bool {
		a, b := &m.before.Nodes[i], &m.after.Nodes[j]
		return a.GUID == plan.GUIDFor(a.Name) || b.GUID == plan.GUIDFor(b.Name)
	}
	kept, derivedKept, derivedAll := 0, 0, 0
	for i, j := range m.counterpart {
		if m.basis[i] == byGUID {
			kept++
		}
		if j >= 0 && derived(i, j) {
			if derivedAll++; m.basis[i] == byGUID {
				derivedKept++
			}
		}
	}
	replaced := make([]bool, len(m.counterpart))
	for i, j := range m.counterpart {
		if j < 0 || m.basis[i] == byGUID {
			continue
		}
		a, b := &m.before.Nodes[i], &m.after.Nodes[j]
		recorded := a.GUID != 0 && b.GUID != 0 && kept > 0 && (!derived(i, j) || 2*derivedKept > derivedAll)
		replaced[i] = recorded || m.basis[i] == byCables && m.bothNamed(i)
	}
	return replaced
}
