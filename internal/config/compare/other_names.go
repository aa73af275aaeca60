package compare

import (
	"cmp"
	"slices"

	"github.com/softib/softib/internal/config/nodename"
	"github.com/softib/softib/internal/config/plan"
)

// pairHostsInOrder pairs the hosts in the order of their names. It is a first guess for fabrics that have no name or GUID in common.
func (m *matching) pairHostsInOrder() (pairs []hostPair) {
	named := func(f *plan.Fabric) []plan.Host {
		return slices.DeleteFunc(f.Hosts(), func(h plan.Host) bool { return nodename.IsUnnamed(&f.Nodes[h.Adapters[0]]) })
	}
	before, after := named(m.before), named(m.after)
	for i := range min(len(before), len(after)) {
		pairs = append(pairs, hostPair{before[i].Adapters, after[i].Adapters, byCables})
	}
	return pairs
}

// pairHostsByCables pairs each host that is still unknown with the unknown one that has most of its cables. To
// match their adapters one by one would hide swapped rails. Paired has the hosts that wait for their adapters to be matched.
func (m *matching) pairHostsByCables(paired []hostPair) (pairs []hostPair) {
	waitingBefore, waitingAfter := map[int]bool{}, map[int]bool{}
	for _, h := range paired {
		for _, i := range h.before {
			waitingBefore[i] = true
		}
		for _, j := range h.after {
			waitingAfter[j] = true
		}
	}
	unknown, hostOf := m.after.Hosts(), map[int]int{}
	unknown = slices.DeleteFunc(unknown, func(h plan.Host) bool {
		return slices.ContainsFunc(h.Adapters, func(j int) bool { return waitingAfter[j] || m.isClaimed(j) })
	})
	for k, h := range unknown {
		for _, j := range h.Adapters {
			hostOf[j] = k + 1
		}
	}
	for _, h := range m.before.Hosts() {
		if slices.ContainsFunc(h.Adapters, func(i int) bool { return waitingBefore[i] || m.counterpart[i] >= 0 }) {
			continue
		}
		var found []int
		for _, i := range h.Adapters {
			for _, j := range m.atCables(i) {
				found = append(found, hostOf[j]-1)
			}
		}
		if k := majority(found, -1); k >= 0 {
			pairs = append(pairs, hostPair{h.Adapters, unknown[k].Adapters, byCables})
		}
	}
	return pairs
}

// keepsMostCables reports whether more than half of the first fabric's cables are in place.
func (m *matching) keepsMostCables() bool {
	kept := 0
	for _, l := range m.before.Links {
		if far, cabled := m.newIndex.Peer(m.now(l.A)); cabled && far == m.now(l.B) {
			kept++
		}
	}
	return 2*kept > len(m.before.Links)
}

// bothNamed reports whether a matched node has a name in both fabrics.
func (m *matching) bothNamed(i int) bool {
	return !nodename.IsUnnamed(&m.before.Nodes[i]) && !nodename.IsUnnamed(&m.after.Nodes[m.counterpart[i]])
}

// allowOtherNames looks at the switches, and then at the hosts. If most have another name, the files follow different
// schemes of names, and nobody has replaced them all.
func (m *matching) allowOtherNames() {
	for _, ofHosts := range [...]bool{false, true} {
		var renamed []int
		names, all := map[string]bool{}, 0
		for i, j := range m.counterpart {
			if n := &m.before.Nodes[i]; j >= 0 && m.bothNamed(i) && (ofHosts && n.Host != "" || !ofHosts && n.Kind == plan.Switch) {
				if all++; m.basis[i] == byCables {
					renamed, names[cmp.Or(n.Host, n.Name)] = append(renamed, i), true
				}
			}
		}
		if len(names) < 2 || 2*len(renamed) <= all {
			continue
		}
		for _, i := range renamed {
			m.basis[i] = byPlace
		}
		was, is := &m.before.Nodes[renamed[0]], &m.after.Nodes[m.counterpart[renamed[0]]]
		m.otherNames = append(m.otherNames, OtherName{cmp.Or(was.Host, was.Name), cmp.Or(is.Host, is.Name)})
	}
}

// An OtherName is one switch or host, as each of two fabrics calls it.
type OtherName struct{ Planned, Built string }

// namesOfMissingAdapters returns the name that each missing adapter would have in the second fabric, if its host is there. Its
// device name is the one that the adapters with its planned device name mostly have.
func (m *matching) namesOfMissingAdapters() map[int]string {
	hosts, devices, names := map[string]string{}, map[string][]string{}, map[int]string{}
	for i, j := range m.counterpart {
		if n := &m.before.Nodes[i]; j >= 0 && n.Host != "" && m.bothNamed(i) {
			hosts[n.Host], devices[n.Device] = m.after.Nodes[j].Host, append(devices[n.Device], m.after.Nodes[j].Device)
		}
	}
	usual := map[string]string{}
	for planned, built := range devices {
		usual[planned] = majority(built, planned)
	}
	for i, j := range m.counterpart {
		if n := &m.before.Nodes[i]; j < 0 && hosts[n.Host] != "" {
			names[i] = hosts[n.Host] + "/" + cmp.Or(usual[n.Device], n.Device)
		}
	}
	return names
}
