package shape

import (
	"cmp"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/topology"
)

// A Kind is a way of departing from the shape.
type Kind string

// The kinds, the most serious first.
const (
	AbsentLeaf     Kind = "absent-leaf"
	AbsentSpine    Kind = "absent-spine"
	HostOnSpine    Kind = "host-on-spine"
	SelfLoop       Kind = "self-loop"
	SameTier       Kind = "same-tier"
	SkippedTier    Kind = "skipped-tier"
	WrongSpine     Kind = "wrong-spine"
	WrongNeighbour Kind = "wrong-neighbour"
	SwappedRails   Kind = "swapped-rails"
	WrongLeaf      Kind = "wrong-leaf"
	MissingRail    Kind = "missing-rail"
	Uplinks        Kind = "uplinks"
	MissingCable   Kind = "missing-cable"
	UnnamedAdapter Kind = "unnamed-adapter"
)

// IsOfHosts reports whether a kind concerns the cables of hosts, and not only those between switches.
func (k Kind) IsOfHosts() bool {
	return slices.Contains([]Kind{HostOnSpine, SwappedRails, WrongLeaf, MissingRail, UnnamedAdapter}, k)
}

// Kinds lists them all.
var Kinds = []Kind{
	AbsentLeaf, AbsentSpine, HostOnSpine, SelfLoop, SameTier, SkippedTier, WrongSpine, WrongNeighbour,
	SwappedRails, WrongLeaf, MissingRail, Uplinks, MissingCable, UnnamedAdapter,
}

// A Shape is what a fabric seems meant to be.
type Shape struct {
	// Tiers has the tier of each node.
	Tiers []int
	// Pods has the groups of switches that share their upper switches, from the lowest tier up.
	Pods []*Pod
	// Rails is the number of cables that most hosts have, and 0 if there is no host.
	Rails int
	// RailOptimised is true if those cables go to different leaves.
	RailOptimised bool
	Departures    []Departure
}

// A Cable is two ends. Port 0 stands for a port that cannot be told.
type Cable [2]topology.Endpoint

// A Departure is one place where the fabric differs from its shape.
type Departure struct {
	Kind Kind
	// Node and Port are its place. Node is a host if the adapter is missing, and Port is 0 for a whole node.
	Node string
	Port int
	// Ports has the ports that it concerns, and Likely the cables that should be there.
	Ports  []topology.Endpoint
	Likely []Cable
	// Wrong has the cables that should not be there.
	Wrong                  []Cable
	Evidence, Remedy, Cost string
	// Load is how many times their share of routes the worst affected cables carry, or 0 if none carries more.
	Load float64
}

// An inference is the state of one call of Infer.
type inference struct {
	Shape
	*topology.Fabric
	index *topology.Index
	// down holds both ends of each link that is down.
	down map[topology.Endpoint]bool
	// switches has the switches of each tier in the order of their names.
	switches [][]int
	// hostCables counts the cables from each switch to hosts, and allHostCables those of all switches.
	hostCables    []int
	allHostCables int
	// uses counts the switches that use a port in one way.
	uses   map[portUse]int
	podOf  []*Pod
	hosts  []*host
	hostOf []*host // by adapter

	strays  []*stray
	strayAt map[topology.Endpoint]*stray
	gaps    []*gap
	// promised holds the ports that a gap has been given.
	promised map[topology.Endpoint]bool
	// owners has, for the switch ports with an unnamed adapter, the host and rail that seem to belong there.
	owners map[topology.Endpoint]string
}

// Infer returns the shape of a valid fabric. The links that are down are in their right
// places, but do not count as uplinks.
func Infer(f *topology.Fabric, down []topology.Link) *Shape {
	x := &inference{
		Shape: Shape{Tiers: f.Tiers()}, Fabric: f, index: topology.NewIndex(f), down: map[topology.Endpoint]bool{},
		strayAt: map[topology.Endpoint]*stray{}, promised: map[topology.Endpoint]bool{}, owners: map[topology.Endpoint]string{},
	}
	for _, l := range down {
		x.down[l.A], x.down[l.B] = true, true
	}
	x.listSwitches()
	x.listHosts()
	x.findPods()
	x.findStrays()
	x.checkPods()
	x.checkMeshes()
	lacks := x.checkRails()
	x.placeHostsOfSpines()
	x.mend()
	x.reportUplinks()
	x.reportLacks(lacks, x.findHoles())
	x.reportUnnamed()
	slices.SortStableFunc(x.Departures, func(a, b Departure) int {
		return cmp.Or(slices.Index(Kinds, a.Kind)-slices.Index(Kinds, b.Kind), hostlist.Compare(a.Node, b.Node), a.Port-b.Port)
	})
	return &x.Shape
}

func (x *inference) tier(node int) int { return x.Shape.Tiers[node] }

func (x *inference) listSwitches() {
	x.switches, x.hostCables, x.uses = make([][]int, 2), make([]int, len(x.Nodes)), map[portUse]int{}
	for i, tier := range x.Shape.Tiers {
		if tier == 0 {
			continue
		}
		for len(x.switches) <= tier {
			x.switches = append(x.switches, nil)
		}
		x.switches[tier] = append(x.switches[tier], i)
		for _, c := range x.cables(i) {
			x.uses[portUse{tier, c[0].Port, x.tier(c[1].Node)}]++
			if x.Nodes[c[1].Node].Host != "" {
				x.hostCables[i]++
				x.allHostCables++
			}
		}
	}
	for _, tier := range x.switches {
		slices.SortFunc(tier, x.byName)
	}
}

func (x *inference) byName(a, b int) int { return hostlist.Compare(x.Nodes[a].Name, x.Nodes[b].Name) }

// cables returns the cables of a node in the order of its ports, each with that node's end first.
func (x *inference) cables(node int) []Cable {
	cables := make([]Cable, 0, x.Nodes[node].Ports)
	for e := at(node, 1); e.Port <= x.Nodes[node].Ports; e.Port++ {
		if far, cabled := x.index.Peer(e); cabled {
			cables = append(cables, Cable{e, far})
		}
	}
	return cables
}

// cablesTo returns the cables from a node to the switches of a tier.
func (x *inference) cablesTo(node, tier int) []Cable {
	return slices.DeleteFunc(x.cables(node), func(c Cable) bool { return x.tier(c[1].Node) != tier })
}

func (x *inference) uplinks(node int) []Cable { return x.cablesTo(node, x.tier(node)+1) }

// isEmpty reports whether a port exists and has no cable.
func (x *inference) isEmpty(e topology.Endpoint) bool {
	_, cabled := x.index.Peer(e)
	return !cabled && e.Port >= 1 && e.Port <= x.Nodes[e.Node].Ports
}

// isAvailable reports whether a port is empty, or will be once its stray is pulled.
func (x *inference) isAvailable(e topology.Endpoint) bool { return x.isEmpty(e) || x.strayAt[e] != nil }

// A portUse is a port number of the switches of one tier, and the tier that it leads to.
type portUse struct{ tier, port, farTier int }

// vacantPorts returns the available ports of a switch on which half of the others of its tier have a cable to a tier.
func (x *inference) vacantPorts(node, farTier int) (ports []int) {
	tier := x.tier(node)
	for port := 1; port <= x.Nodes[node].Ports; port++ {
		if n := x.uses[portUse{tier, port, farTier}]; n > 0 && 2*n >= len(x.switches[tier])-1 && x.isAvailable(at(node, port)) {
			ports = append(ports, port)
		}
	}
	return ports
}

func at(node, port int) topology.Endpoint { return topology.Endpoint{Node: node, Port: port} }

// report adds a departure at a place.
func (x *inference) report(place topology.Endpoint, d Departure) {
	d.Node, d.Port = cmp.Or(d.Node, x.Nodes[place.Node].Name), place.Port
	for _, c := range slices.Concat(d.Wrong, d.Likely) {
		for _, e := range c {
			if e.Port != 0 && !slices.Contains(d.Ports, e) {
				d.Ports = append(d.Ports, e)
			}
		}
	}
	x.Departures = append(x.Departures, d)
}

// PlaceName returns NODE:PORT, or only the node's name for port 0.
func PlaceName(f *topology.Fabric, e topology.Endpoint) string {
	if e.Port == 0 {
		return f.Nodes[e.Node].Name
	}
	return f.PortName(e)
}

func (x *inference) name(e topology.Endpoint) string { return PlaceName(x.Fabric, e) }

// Text returns a cable as "leaf1:9 to spine1:1".
func (c Cable) Text(f *topology.Fabric) string {
	return PlaceName(f, c[0]) + " to " + PlaceName(f, c[1])
}

// listed joins the texts of some things as a sentence would.
func listed[T any](things []T, text func(T) string) string {
	texts := make([]string, len(things))
	for i, t := range things {
		texts[i] = text(t)
	}
	if last := len(texts) - 1; last > 0 {
		return strings.Join(texts[:last], ", ") + " and " + texts[last]
	}
	return strings.Join(texts, "")
}

func (x *inference) listCables(cables []Cable) string {
	return listed(cables, func(c Cable) string { return c.Text(x.Fabric) })
}

func (x *inference) listNodes(nodes []int) string {
	return listed(nodes, func(i int) string { return x.Nodes[i].Name })
}

// commonest returns the key with the highest count, and of equals the greatest.
func commonest[K cmp.Ordered](counts map[K]int) (best K) {
	most := 0
	for k, n := range counts {
		if n > most || n == most && k > best {
			best, most = k, n
		}
	}
	return best
}
