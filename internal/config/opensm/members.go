package opensm

import (
	"slices"

	"github.com/softib/softib/internal/config/plan"
)

// sortMembers fills the lists. In OpenSM the last word on a port holds, and in a
// Partition the highest. Where those differ, as in "ALL=full, 0x1=limited", the
// keywords are spelt out as the fabric's ports.
func (p *partitionsReader) sortMembers(e *partitionEntry) {
	members := e.members
	if line := demotion(members); line != 0 && len(p.Nodes) == 0 {
		p.Warn(line, "a port that is named twice gets the higher membership, not the later one")
	} else if line != 0 {
		members = p.spellOut(lastWords(members))
	}
	lists := [...]*[]string{limited: &e.Limited, full: &e.Full, both: &e.Both}
	for _, m := range lastWords(members) {
		*lists[m.membership] = append(*lists[m.membership], m.name)
	}
}

// lastWords keeps the last mention of each name.
func lastWords(members []member) (kept []member) {
	seen := make(map[string]bool)
	for _, m := range slices.Backward(members) {
		if !seen[m.name] {
			kept, seen[m.name] = append(kept, m), true
		}
	}
	slices.Reverse(kept)
	return kept
}

// demotion returns the first line that may lower what a keyword gave, or with a keyword
// lower what came before. It is 0 if none does.
func demotion(members []member) int {
	var highest, highestKeyword membership
	for _, m := range lastWords(members) {
		keyword := plan.KindWords[m.name] != nil
		switch {
		case m.name == plan.ManagerPort:
			continue
		case m.membership < highestKeyword, keyword && m.membership < highest:
			return m.line
		case keyword:
			highestKeyword = m.membership
		}
		highest = max(highest, m.membership)
	}
	return 0
}

func (p *partitionsReader) spellOut(members []member) (ports []member) {
	for _, m := range members {
		kinds := plan.KindWords[m.name]
		if kinds == nil || m.membership == limited && len(ports) == 0 {
			ports = append(ports, m)
			continue
		}
		for _, n := range p.Nodes {
			for _, g := range n.PortGUIDs {
				if g != 0 && slices.Contains(kinds, n.Kind) {
					ports = append(ports, member{g.String(), m.membership, m.line})
				}
			}
		}
	}
	return ports
}
