package generate

import (
	"cmp"
	"errors"
	"slices"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// A Torus is a grid of switches whose rows close into rings. Switches are numbered with
// the first dimension counting fastest. Hosts take the low ports; then each dimension
// has its ports to the next switch, and those to the previous.
type Torus struct {
	// Size is the number of switches along each dimension. One dimension is a ring.
	Size []int `yaml:"size"`
	// HostsPerSwitch and Cables, the number between neighbours, are 1 if zero.
	HostsPerSwitch int `yaml:"hosts-per-switch"`
	Cables         int `yaml:"cables"`
	// Open leaves out the cables that close the rings, which gives a mesh.
	Open bool `yaml:"open"`
	// Rate is that of every link. Zero means 4xQDR.
	Rate ib.Rate `yaml:"rate"`
}

// Build returns the fabric, or says why it cannot exist.
func (g Torus) Build() (*plan.Fabric, error) {
	if len(g.Size) == 0 || slices.Min(g.Size) < 2 {
		return nil, errors.New("a torus needs a size of 2 or more in each dimension, such as [4, 4, 4]")
	}
	g.HostsPerSwitch, g.Cables = cmp.Or(g.HostsPerSwitch, 1), cmp.Or(g.Cables, 1)
	switches := 1
	for _, size := range g.Size {
		if err := checkCounts(size, switches*size, g.HostsPerSwitch, g.Cables); err != nil {
			return nil, err
		}
		switches *= size
	}
	hosts, ports := switches*g.HostsPerSwitch, g.HostsPerSwitch+2*len(g.Size)*g.Cables
	if err := cmp.Or(plan.CheckLIDs(switches, hosts), checkPorts("switch", ports, 0)); err != nil {
		return nil, err
	}
	f := new(plan.Fabric)
	addHosts(f, hosts)
	first := addSwitches(f, "switch", switches, ports)
	attachHosts(f, hosts, first, g.HostsPerSwitch, g.Rate)
	stride := 1
	for d, size := range g.Size {
		taken := g.HostsPerSwitch + 2*d*g.Cables
		for s := range switches {
			next := s + stride
			if s/stride%size == size-1 {
				if g.Open || size == 2 { // two switches are already neighbours
					continue
				}
				next -= size * stride
			}
			mesh(f, tier{first + s, 1, 1, taken}, tier{first + next, 1, 1, taken + g.Cables}, g.Cables, g.Rate)
		}
		stride *= size
	}
	return validated(f)
}
