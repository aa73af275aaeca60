package generate

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// A Rail is a rail-optimised fabric. Each host has an adapter for each rail, and in a
// group of hosts the adapters of one rail share a leaf. Spines join all the leaves.
type Rail struct {
	Hosts int `yaml:"hosts"`
	Rails int `yaml:"rails"`
	// Ports is the size of each switch.
	Ports int `yaml:"ports"`
	// HostsPerLeaf is the size of a group. Zero means half of Ports. The other ports go up.
	HostsPerLeaf int `yaml:"hosts-per-leaf"`
	// Rate is that of every link. Zero means 4xQDR.
	Rate ib.Rate `yaml:"rate"`
}

// Build returns the fabric, or says why it cannot exist.
func (g Rail) Build() (*plan.Fabric, error) {
	if err := cmp.Or(checkCounts(g.Hosts, g.Rails, g.Ports, g.HostsPerLeaf), checkPorts("leaf", 0, g.Ports)); err != nil {
		return nil, err
	}
	if g.Hosts == 0 || g.Rails == 0 || g.Ports < 2 {
		return nil, errors.New("a rail fabric needs hosts, rails, and switches of 2 or more ports")
	}
	g.HostsPerLeaf = cmp.Or(g.HostsPerLeaf, g.Ports/2)
	if err := checkPorts("leaf", g.HostsPerLeaf+1, g.Ports); err != nil {
		return nil, err
	}
	leaves, uplinks := ceilDiv(g.Hosts, g.HostsPerLeaf)*g.Rails, min(g.Ports-g.HostsPerLeaf, g.HostsPerLeaf)
	if leaves > g.Ports {
		return nil, fmt.Errorf("%d hosts on %d rails need %d leaves, but a spine has only %d ports: these switches hold %d such hosts",
			g.Hosts, g.Rails, leaves, g.Ports, g.Ports/g.Rails*g.HostsPerLeaf)
	}
	cables := min(g.Ports/leaves, uplinks)
	for uplinks%cables != 0 {
		cables--
	}
	if err := plan.CheckLIDs(leaves+uplinks/cables, g.Hosts*g.Rails); err != nil {
		return nil, err
	}
	f := new(plan.Fabric)
	for i := range g.Hosts * g.Rails {
		f.AddAdapter(plan.Numbered("node", i/g.Rails), plan.DeviceName(i%g.Rails), 1)
	}
	first := addSwitches(f, "leaf", leaves, g.Ports)
	spines := addSwitches(f, "spine", uplinks/cables, g.Ports)
	for i := range g.Hosts * g.Rails {
		host, rail := i/g.Rails, i%g.Rails
		f.Connect(plan.Endpoint{Node: i, Port: 1}, plan.Endpoint{Node: first + host/g.HostsPerLeaf*g.Rails + rail, Port: host%g.HostsPerLeaf + 1}, g.Rate)
	}
	mesh(f, tier{first, leaves, 1, g.HostsPerLeaf}, tier{spines, uplinks / cables, 1, 0}, cables, g.Rate)
	return validated(f)
}
