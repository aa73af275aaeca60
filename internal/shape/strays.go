package shape

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/config/nodename"
	"github.com/softib/softib/internal/plural"
	"github.com/softib/softib/topology"
)

// mostCompared bounds the searches that compare each odd cable with each other. With more, guesses would be idle.
const mostCompared = 64

// A stray is a cable that should not be where it is. Its lower end comes first.
type stray struct {
	Cable
	kind Kind
	// why completes "A is cabled to B, ".
	why    string
	mended bool
}

// A gap is a cable that should join two nodes and does not. The lower node comes first.
type gap struct {
	nodes [2]int
	// ports has the likely ports of each node, if any can be told.
	ports  [2][]int
	filled bool
}

func (x *inference) addStray(c Cable, kind Kind, format string, args ...any) {
	s := &stray{Cable: c, kind: kind, why: fmt.Sprintf(format, args...)}
	x.strays, x.strayAt[c[0]], x.strayAt[c[1]] = append(x.strays, s), s, s
}

// findStrays finds the cables that no tree has: those within a tier, past a tier, or from a host to a spine.
func (x *inference) findStrays() {
	for tier, switches := range x.switches {
		var level, hosts []Cable
		inTree, withLevel, withHosts := 0, 0, map[int]int{}
		for _, i := range switches {
			before := len(level)
			for _, c := range x.cables(i) {
				switch far := x.tier(c[1].Node); {
				case c[1].Node == i && c[0].Port < c[1].Port:
					x.addStray(c, SelfLoop, "on the same switch")
				case c[1].Node == i:
				case far == tier:
					level = append(level, c)
				case far > tier+1:
					x.addStray(c, SkippedTier, "from tier %d to tier %d", tier, far)
				case far > 0:
					inTree++
				case tier > 1 && x.Nodes[c[1].Node].Host != "":
					hosts = append(hosts, Cable{c[1], c[0]})
				}
			}
			withLevel += min(len(level)-before, 1)
			withHosts[x.hostCables[i]]++
		}
		// What most switches of a tier have is meant, as the cables between the groups of a dragonfly+.
		const few = 4
		if len(level) <= inTree && (withLevel <= few || 2*withLevel <= len(switches)) {
			x.addLevelStrays(level, tier)
		}
		if usual := commonest(withHosts); len(hosts) < few || usual == 0 || 2*withHosts[usual] <= len(switches) {
			for _, c := range hosts {
				x.addStray(c, HostOnSpine, "which is a switch of tier %d and not a leaf", tier)
			}
		}
	}
}

// addLevelStrays takes cables within a tier, each listed from both its ends. A leaf that has no uplink hangs on
// another by design, so its cables are not strays.
func (x *inference) addLevelStrays(level []Cable, tier int) {
	for _, c := range level {
		if x.strayAt[c[0]] == nil && (tier > 1 || x.podOf[c[0].Node] != nil && x.podOf[c[1].Node] != nil) {
			x.addStray(c, SameTier, "and both switches are in tier %d", tier)
		}
	}
}

// reportUnnamed lists, switch by switch, the adapters whose description names no host.
func (x *inference) reportUnnamed() {
	for _, i := range slices.Concat(x.switches...) {
		var ports []topology.Endpoint
		var example string
		for _, c := range x.cables(i) {
			if n := &x.Nodes[c[1].Node]; n.Host != "" && nodename.IsUnnamed(n) {
				ports, example = append(ports, c[0]), n.Description
			}
		}
		if len(ports) == 0 {
			continue
		}
		x.report(ports[0], Departure{
			Kind: UnnamedAdapter, Ports: ports,
			Evidence: fmt.Sprintf("%s with no usable host name in the description, such as %q, at %s", plural.Count(len(ports), "adapter"), example,
				listed(ports, func(e topology.Endpoint) string { return x.name(e) + x.owners[e] })),
			Remedy: "Boot the host, give it a name, and start rdma-ndd on it. Until then its rails cannot be checked.",
			Cost:   "none",
		})
	}
}
