package shape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/config/nodename"
	"github.com/softib/softib/topology"
)

// A rail is a port of a host, by a name that the host's peers have too.
type rail struct {
	device string
	port   int
}

func (r rail) String() string {
	if r.port == 1 {
		return r.device
	}
	return fmt.Sprintf("%s:%d", r.device, r.port)
}

// A host is a named machine with cables to switches.
type host struct {
	name string
	// rank is its place in the order of names.
	rank   int
	rails  []rail
	cables map[rail]Cable // with the adapter's end first
}

// stem returns the name without its numbers, which hosts of one kind share.
func (h *host) stem() string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(h.name), unicode.IsDigit), "#")
}

func (x *inference) listHosts() {
	x.hostOf = make([]*host, len(x.Nodes))
	for _, machine := range x.Hosts() {
		h := &host{name: machine.Name, rank: len(x.hosts), cables: map[rail]Cable{}}
		for _, adapter := range machine.Adapters {
			for _, c := range x.cables(adapter) {
				if r := x.railOf(c[0]); x.tier(c[1].Node) > 0 {
					h.rails, h.cables[r], x.hostOf[adapter] = append(h.rails, r), c, h
				}
			}
		}
		if len(h.rails) > 0 && !nodename.IsUnnamed(&x.Nodes[machine.Adapters[0]]) {
			x.hosts = append(x.hosts, h)
		}
	}
}

func (x *inference) railOf(e topology.Endpoint) rail { return rail{x.Nodes[e.Node].Device, e.Port} }

// A class is the hosts that should have the same rails.
type class struct {
	rails []rail
	// whole has the hosts with just those rails, and partial those that seem to lack some.
	whole, partial []*host
	stems          map[string]bool
}

// classes sorts the hosts by the names of their rails. A class whose rails are some of another's is merged into it,
// if its hosts seem to be of that kind.
func (x *inference) classes() (classes []*class) {
	byRails := map[string]*class{}
	for _, h := range x.hosts {
		key := fmt.Sprint(h.rails)
		if byRails[key] == nil {
			byRails[key] = &class{rails: h.rails, stems: map[string]bool{}}
		}
		c := byRails[key]
		c.whole, c.stems[h.stem()] = append(c.whole, h), true
	}
	withRail := map[rail][]*class{}
	for _, c := range slices.SortedFunc(maps.Values(byRails), func(a, b *class) int {
		return cmp.Or(len(b.rails)-len(a.rails), len(b.whole)-len(a.whole), a.whole[0].rank-b.whole[0].rank)
	}) {
		fuller, size := c.fuller(withRail[c.rails[0]]), len(c.whole)
		c.whole = slices.DeleteFunc(c.whole, func(h *host) bool {
			if fuller == nil || !fuller.admits(h, size) {
				return false
			}
			fuller.partial = append(fuller.partial, h)
			return true
		})
		if len(c.whole) > 0 {
			classes = append(classes, c)
		}
		for _, r := range c.rails {
			if len(c.whole) > 1 {
				withRail[r] = append(withRail[r], c)
			}
		}
	}
	return classes
}

// fuller returns the largest of some classes that has all the rails of c.
func (c *class) fuller(candidates []*class) (best *class) {
	for _, other := range candidates {
		if (best == nil || len(other.whole) > len(best.whole)) &&
			!slices.ContainsFunc(c.rails, func(r rail) bool { return !slices.Contains(other.rails, r) }) {
			best = other
		}
	}
	return best
}

// admits reports whether a host that has only some of the rails seems to be of this class. So many hosts have
// just its rails. A login or storage host has few rails by design, and a name of another form.
func (c *class) admits(h *host, alike int) bool {
	most, named := 2*len(h.rails) > len(c.rails), c.stems[h.stem()]
	return (most || named) && alike <= len(c.whole) || most && named && len(h.rails) == len(c.rails)-1 && 2*len(c.whole) >= min(alike, 8)
}

// besideNeighbours returns where a host's rail would be if it were next to that of the host before or after it by name.
func (x *inference) besideNeighbours(h *host, r rail) (places []topology.Endpoint) {
	for _, step := range []int{-1, 1} {
		if rank := h.rank + step; rank >= 0 && rank < len(x.hosts) {
			if c, has := x.hosts[rank].cables[r]; has && x.tier(c[1].Node) == 1 {
				places = append(places, at(c[1].Node, c[1].Port-step))
			}
		}
	}
	return places
}

// placeHostsOfSpines finds a leaf for each host on a spine whose rails have suggested none.
func (x *inference) placeHostsOfSpines() {
	placed := map[topology.Endpoint]bool{}
	for _, g := range x.gaps {
		if x.tier(g.nodes[0]) == 0 {
			placed[at(g.nodes[0], g.ports[0][0])] = true
		}
	}
	for _, s := range x.strays {
		adapter := s.Cable[0]
		if s.kind != HostOnSpine || placed[adapter] || nodename.IsUnnamed(&x.Nodes[adapter.Node]) {
			continue
		}
		if e, found := x.leafFor(s.Cable); found {
			x.gaps = append(x.gaps, &gap{nodes: [2]int{adapter.Node, e.Node}, ports: [2][]int{{adapter.Port}, {e.Port}}})
		}
	}
}

// leafFor returns the port of a leaf that a host on a spine has likely left. That is a port beside the hosts with the nearest
// names, or the one to which the uplink that it has displaced now leads, or a vacant port of those hosts' leaves.
func (x *inference) leafFor(c Cable) (topology.Endpoint, bool) {
	beside := x.besideNeighbours(x.hostOf[c[0].Node], x.railOf(c[0]))
	// The port after a full leaf's last host may be a spare, so the one before the next host is tried first.
	slices.Reverse(beside)
	places := slices.Clone(beside)
	for _, g := range x.gaps[:min(len(x.gaps), mostCompared)] {
		for _, port := range g.ports[0] {
			if e := at(g.nodes[0], port); g.nodes[1] == c[1].Node && slices.Contains(g.ports[1], c[1].Port) && x.strayAt[e] != nil {
				far, _ := x.index.Peer(e)
				places = append(places, far)
			}
		}
	}
	if i := slices.IndexFunc(places, func(e topology.Endpoint) bool {
		return x.tier(e.Node) == 1 && slices.Contains(x.vacantPorts(e.Node, 0), e.Port)
	}); i >= 0 {
		return places[i], true
	}
	for _, e := range beside {
		if len(x.vacantPorts(e.Node, 0)) > 0 {
			return at(e.Node, 0), true
		}
	}
	if i := slices.IndexFunc(beside, x.isEmpty); i >= 0 {
		return beside[i], true
	}
	return topology.Endpoint{}, false
}

func compareRails(a, b rail) int { return cmp.Or(hostlist.Compare(a.device, b.device), a.port-b.port) }
