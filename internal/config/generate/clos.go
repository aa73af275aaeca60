package generate

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// Default returns the fabric that softib runs when it is given no file: node1 to
// node4 on leaf1 and leaf2, joined by spine1 and spine2, at 4xQDR.
func Default() *plan.Fabric {
	const switchPorts = 8
	return LeafSpine{Leaves: 2, Spines: 2, HostsPerLeaf: 2, Hosts: 4, Cables: 1, Ports: switchPorts}.build()
}

// BackToBack returns node1 and node2, joined by one cable and no switch.
func BackToBack(rate ib.Rate) *plan.Fabric {
	f := new(plan.Fabric)
	f.Connect(plan.Endpoint{Node: f.AddHost("node1"), Port: 1}, plan.Endpoint{Node: f.AddHost("node2"), Port: 1}, rate)
	return f
}

// A LeafSpine is a two-level Clos fabric, or one switch if it has one leaf and no spine.
// Hosts take the low ports of each leaf, and uplinks the next.
type LeafSpine struct {
	Leaves       int `yaml:"leaves"`
	Spines       int `yaml:"spines"`
	HostsPerLeaf int `yaml:"hosts-per-leaf"`
	// Hosts, if not zero, leaves the last leaves partly empty.
	Hosts int `yaml:"hosts"`
	// Cables is the number between each leaf and each spine. Zero means 1.
	Cables int `yaml:"cables"`
	// Ports is the size of each switch. Zero means just large enough.
	Ports int `yaml:"ports"`
	// Rate is that of every link; zero means 4xQDR. UplinkRate overrides it between switches.
	Rate       ib.Rate `yaml:"rate"`
	UplinkRate ib.Rate `yaml:"uplink-rate"`
}

// Build returns the fabric, or says why it cannot exist.
func (g LeafSpine) Build() (*plan.Fabric, error) {
	if err := checkCounts(g.Leaves, g.Spines, g.HostsPerLeaf, g.Hosts, g.Cables, g.Ports); err != nil {
		return nil, err
	}
	if g.Leaves == 0 || g.HostsPerLeaf+g.Hosts == 0 {
		return nil, errors.New("a leaf-spine fabric needs leaves, and hosts-per-leaf or hosts")
	}
	g.Cables = cmp.Or(g.Cables, 1)
	g.HostsPerLeaf = cmp.Or(g.HostsPerLeaf, CeilDiv(g.Hosts, g.Leaves))
	g.Hosts = cmp.Or(g.Hosts, g.Leaves*g.HostsPerLeaf)
	if g.Hosts > g.Leaves*g.HostsPerLeaf {
		return nil, fmt.Errorf("%d leaves of %d hosts cannot hold %d hosts", g.Leaves, g.HostsPerLeaf, g.Hosts)
	}
	if g.Leaves > 1 && g.Spines == 0 {
		return nil, fmt.Errorf("%d leaves need at least one spine to join them", g.Leaves)
	}
	if err := cmp.Or(
		plan.CheckLIDs(g.Leaves+g.Spines, g.Hosts),
		checkPorts("leaf", g.HostsPerLeaf+g.Spines*g.Cables, g.Ports),
		checkPorts("spine", min(g.Spines, 1)*g.Leaves*g.Cables, g.Ports),
	); err != nil {
		return nil, err
	}
	return validated(g.build())
}

func (g LeafSpine) build() *plan.Fabric {
	f := new(plan.Fabric)
	addHosts(f, g.Hosts)
	leaves := addSwitches(f, "leaf", g.Leaves, cmp.Or(g.Ports, g.HostsPerLeaf+g.Spines*g.Cables))
	spines := addSwitches(f, "spine", g.Spines, cmp.Or(g.Ports, g.Leaves*g.Cables))
	attachHosts(f, g.Hosts, leaves, g.HostsPerLeaf, g.Rate)
	mesh(f, tier{leaves, g.Leaves, 1, g.HostsPerLeaf}, tier{spines, g.Spines, 1, 0}, g.Cables, cmp.Or(g.UplinkRate, g.Rate))
	return f
}

// A FatTree is the non-blocking tree of one size of switch. With k ports it holds k²/2
// hosts in two levels, and k³/4 in three.
type FatTree struct {
	Ports int `yaml:"ports"`
	// Levels is 2 or 3. Zero means 3.
	Levels int `yaml:"levels"`
	// Hosts, if not zero, is fewer than the tree can hold. Leaves, or pods, that would
	// be empty are left out.
	Hosts int `yaml:"hosts"`
	// Rate is that of every link. Zero means 4xQDR.
	Rate ib.Rate `yaml:"rate"`
}

// Build returns the fabric, or says why it cannot exist.
func (g FatTree) Build() (*plan.Fabric, error) {
	const twoLevels, threeLevels = 2, 3
	if g.Ports < 2 || g.Ports > plan.MaxPorts || g.Ports%2 != 0 {
		return nil, fmt.Errorf("a fat tree needs switches with an even number of ports from 2 to %d, not %d", plan.MaxPorts, g.Ports)
	}
	half := g.Ports / 2
	capacity := g.Ports * half
	switch g.Levels = cmp.Or(g.Levels, threeLevels); g.Levels {
	case twoLevels:
	case threeLevels:
		capacity *= half
	default:
		return nil, fmt.Errorf("a fat tree has 2 or 3 levels, not %d", g.Levels)
	}
	hosts := cmp.Or(g.Hosts, capacity)
	if hosts < 0 || hosts > capacity {
		return nil, fmt.Errorf("%d levels of %d-port switches hold 1 to %d hosts, not %d", g.Levels, g.Ports, capacity, hosts)
	}
	if g.Levels == twoLevels {
		return LeafSpine{Leaves: CeilDiv(hosts, half), Spines: half, HostsPerLeaf: half, Hosts: hosts, Ports: g.Ports, Rate: g.Rate}.Build()
	}
	return g.threeLevels(hosts)
}

// threeLevels builds pods of leaves and spines. Spine s of each pod joins core group s.
func (g FatTree) threeLevels(hosts int) (*plan.Fabric, error) {
	half := g.Ports / 2
	pods := CeilDiv(hosts, half*half)
	if err := plan.CheckLIDs(pods*g.Ports+half*half, hosts); err != nil {
		return nil, err
	}
	f := &plan.Fabric{Nodes: make([]plan.Node, 0, hosts+pods*g.Ports+half*half), Links: make([]plan.Link, 0, hosts+2*pods*half*half)}
	addHosts(f, hosts)
	leaves := addSwitches(f, "leaf", pods*half, g.Ports)
	spines := addSwitches(f, "spine", pods*half, g.Ports)
	cores := addSwitches(f, "core", half*half, g.Ports)
	attachHosts(f, hosts, leaves, half, g.Rate)
	for pod := range pods {
		mesh(f, tier{leaves + pod*half, half, 1, half}, tier{spines + pod*half, half, 1, 0}, 1, g.Rate)
	}
	for group := range half {
		mesh(f, tier{spines + group, pods, half, half}, tier{cores + group*half, half, 1, 0}, 1, g.Rate)
	}
	return validated(f)
}

// A tier is count switches, stride apart from first, whose low ports are taken.
type tier struct{ first, count, stride, taken int }

// mesh joins each switch of one tier to each of another.
func mesh(f *plan.Fabric, lower, upper tier, cables int, rate ib.Rate) {
	for l := range lower.count {
		for u := range upper.count {
			for c := range cables {
				f.Connect(
					plan.Endpoint{Node: lower.first + l*lower.stride, Port: lower.taken + u*cables + c + 1},
					plan.Endpoint{Node: upper.first + u*upper.stride, Port: upper.taken + l*cables + c + 1}, rate)
			}
		}
	}
}

// addHosts adds node1 and so on. Generators call it first, so host i is node i.
func addHosts(f *plan.Fabric, count int) {
	for i := range count {
		f.AddHost(plan.Numbered("node", i))
	}
}

// addSwitches returns the index of the first switch that it adds.
func addSwitches(f *plan.Fabric, prefix string, count, ports int) int {
	first := len(f.Nodes)
	for i := range count {
		f.AddSwitch(plan.Numbered(prefix, i), ports)
	}
	return first
}

// attachHosts fills the low ports of consecutive switches with the first nodes.
func attachHosts(f *plan.Fabric, hosts, firstSwitch, perSwitch int, rate ib.Rate) {
	for h := range hosts {
		f.Connect(plan.Endpoint{Node: h, Port: 1}, plan.Endpoint{Node: firstSwitch + h/perSwitch, Port: h%perSwitch + 1}, rate)
	}
}

// checkCounts bounds a generator's numbers, so that their products cannot overflow.
func checkCounts(counts ...int) error {
	for _, n := range counts {
		if n < 0 {
			return fmt.Errorf("a count cannot be %d", n)
		}
		if n > plan.MaxLIDs {
			return fmt.Errorf("%d is too many: a subnet has only %d LIDs", n, plan.MaxLIDs)
		}
	}
	return nil
}

// checkPorts tests that a switch can have the ports it needs. A size of 0 is any size.
func checkPorts(role string, need, size int) error {
	if size > plan.MaxPorts {
		return fmt.Errorf("a switch has at most %d ports, not %d", plan.MaxPorts, size)
	}
	if have := cmp.Or(size, plan.MaxPorts); need > have {
		return fmt.Errorf("each %s needs %d ports, but a switch has only %d", role, need, have)
	}
	return nil
}

func validated(f *plan.Fabric) (*plan.Fabric, error) {
	if err := f.Validate(); err != nil {
		return nil, err
	}
	return f, nil
}
