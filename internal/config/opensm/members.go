package opensm

import (
	"fmt"
	"math"
	"slices"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A member is one mention of a port, or of a keyword such as ALL, in partitions.conf.
type member struct {
	name string
	membership
	line   int
	index0 bool
}

type membership int

const (
	limited membership = iota
	full
	both
)

// parseMembership returns otherwise for a word that is none.
func (p *partitionsReader) parseMembership(word string, otherwise membership) membership {
	switch complete(word, "full", "both", "limited") {
	case "full":
		return full
	case "limited":
		return limited
	case "both":
		if p.bothKeys {
			return both
		}
		p.Warn(p.line, "both counts as full, because allow_both_pkeys is not TRUE in opensm.conf")
		return full
	}
	p.Warn(p.line, "%s is not full, limited or both, and is skipped", textfile.Quote(word))
	return otherwise
}

func (p *partitionsReader) addMember(name, value string, valued bool) error {
	d := p.open
	switch keyword := complete(name, "NONE", plan.EveryPort, "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", plan.ManagerPort); {
	case name == "ALL_VCAS":
		p.Warn(p.line, "softib does not act on ALL_VCAS, which only NVIDIA's OpenSM has: list the guests' GUIDs")
		return nil
	case keyword == "NONE":
		return nil
	case keyword != "":
		name = keyword
	default:
		n, err := parseNumber(name, math.MaxUint64)
		if err != nil || n == 0 {
			return fmt.Errorf("%s is not a port GUID, ALL, ALL_CAS, ALL_SWITCHES, ALL_ROUTERS or SELF: "+
				"correct it, or end the partition of line %d with a semicolon", textfile.Quote(name), d.line)
		}
		name = ib.GUID(n).String()
		if _, known := p.index.ByGUID(ib.GUID(n)); !known && len(p.Nodes) > 0 {
			p.Warn(p.line, "no port of the fabric has the GUID %s", name)
		}
	}
	m := member{name, d.usual, p.line, d.index0}
	if valued {
		m.membership = p.parseMembership(value, limited)
	}
	d.members = append(d.members, m)
	return nil
}

// fillMembers fills a partition's lists. In OpenSM the last mention of a port decides its
// membership, and in a plan.Partition the highest does. Where those differ, as in
// "ALL=full, 0x1=limited", the keywords are replaced by the fabric's ports.
func (p *partitionsReader) fillMembers(q *partition) {
	members := lastMentions(q.members)
	q.Index0 = slices.ContainsFunc(members, func(m member) bool { return m.index0 })
	if i := slices.IndexFunc(members, func(m member) bool { return m.index0 != q.Index0 }); i >= 0 {
		p.Warn(members[i].line, "softib applies indx0 to all members of a partition, and OpenSM only to those of the definition that has it")
	}
	if line := firstDemotion(members); line != 0 && len(p.Nodes) == 0 {
		p.Warn(line, "a port that is named twice gets the higher membership, not the later one")
	} else if line != 0 {
		members = lastMentions(p.expandKeywords(members))
	}
	lists := [...]*[]string{limited: &q.Limited, full: &q.Full, both: &q.Both}
	for _, m := range members {
		*lists[m.membership] = append(*lists[m.membership], m.name)
	}
}

// lastMentions keeps the last mention of each name.
func lastMentions(members []member) (kept []member) {
	seen := make(map[string]bool)
	for _, m := range slices.Backward(members) {
		if !seen[m.name] {
			kept, seen[m.name] = append(kept, m), true
		}
	}
	slices.Reverse(kept)
	return kept
}

// firstDemotion returns the line of the first mention that may lower a port's membership, where
// either it or the earlier mention is a keyword. It returns 0 if there is none.
func firstDemotion(members []member) int {
	var highest, highestKeyword membership
	for _, m := range members {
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

// expandKeywords replaces ALL and its kin by port GUIDs. A leading one for limited members can stay, since it lowers nothing.
func (p *partitionsReader) expandKeywords(members []member) (ports []member) {
	for _, m := range members {
		kinds := plan.KindWords[m.name]
		if kinds == nil || m.membership == limited && len(ports) == 0 {
			ports = append(ports, m)
			continue
		}
		for _, n := range p.Nodes {
			for _, g := range n.PortGUIDs {
				if g != 0 && slices.Contains(kinds, n.Kind) {
					m.name = g.String()
					ports = append(ports, m)
				}
			}
		}
	}
	return ports
}
