package generate

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// A Dragonfly is groups of switches. Each switch has a cable to every other of its
// group, and each pair of groups has the same number of global cables.
type Dragonfly struct {
	// Groups is 0 for the most that the global links can join.
	Groups           int `yaml:"groups"`
	SwitchesPerGroup int `yaml:"switches-per-group"`
	// HostsPerSwitch and GlobalLinks, a switch's ports to other groups, are half of
	// SwitchesPerGroup if zero, which balances the load.
	HostsPerSwitch int `yaml:"hosts-per-switch"`
	GlobalLinks    int `yaml:"global-links"`
	// Rate is that of every link. Zero means 4xQDR.
	Rate ib.Rate `yaml:"rate"`
}

// Build returns the fabric, or says why it cannot exist.
func (g Dragonfly) Build() (*plan.Fabric, error) {
	size := g.SwitchesPerGroup
	if err := checkCounts(g.Groups, size, g.HostsPerSwitch, g.GlobalLinks); err != nil {
		return nil, err
	}
	if size == 0 || g.Groups == 1 {
		return nil, errors.New("a dragonfly needs switches-per-group, and 2 or more groups")
	}
	g.HostsPerSwitch, g.GlobalLinks = cmp.Or(g.HostsPerSwitch, CeilDiv(size, 2)), cmp.Or(g.GlobalLinks, CeilDiv(size, 2))
	ports, global := g.HostsPerSwitch+size-1+g.GlobalLinks, size*g.GlobalLinks
	if err := checkPorts("switch", ports, 0); err != nil {
		return nil, err
	}
	if g.Groups = cmp.Or(g.Groups, global+1); g.Groups > global+1 {
		return nil, fmt.Errorf("a group has %d global links, which join at most %d groups, not %d: raise global-links to %d",
			global, global+1, g.Groups, CeilDiv(g.Groups-1, size))
	}
	hosts := g.Groups * size * g.HostsPerSwitch
	if err := plan.CheckLIDs(g.Groups*size, hosts); err != nil {
		return nil, err
	}
	f := new(plan.Fabric)
	addHosts(f, hosts)
	for group := range g.Groups {
		addSwitches(f, plan.Numbered("group", group)+"-switch", size, ports)
	}
	attachHosts(f, hosts, hosts, g.HostsPerSwitch, g.Rate)
	g.connect(f, hosts)
	return validated(f)
}

// connect cables the switches, which start at node first. A group's global links go
// round its switches in turn, so that those to one other group are spread out.
func (g Dragonfly) connect(f *plan.Fabric, first int) {
	size := g.SwitchesPerGroup
	perPair := size * g.GlobalLinks / (g.Groups - 1)
	globalPort := func(group, other, cable int) plan.Endpoint {
		slot := ((other-group+g.Groups)%g.Groups-1)*perPair + cable
		return plan.Endpoint{Node: first + group*size + slot%size, Port: g.HostsPerSwitch + size + slot/size}
	}
	for group := range g.Groups {
		base := first + group*size
		for b := range size {
			for a := range b {
				f.Connect(plan.Endpoint{Node: base + a, Port: g.HostsPerSwitch + b}, plan.Endpoint{Node: base + b, Port: g.HostsPerSwitch + a + 1}, g.Rate)
			}
		}
		for other := range group {
			for cable := range perPair {
				f.Connect(globalPort(other, group, cable), globalPort(group, other, cable), g.Rate)
			}
		}
	}
}
