package generate

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// A Rail is a rail-optimised fabric. Each host has an adapter for each rail, and in a group of hosts
// the adapters of one rail share a leaf. With two levels, spines join all the leaves. With three,
// groups form pods, each rail of a pod has spines of its own, and cores join those.
type Rail struct {
	Hosts int `yaml:"hosts"`
	Rails int `yaml:"rails"`
	// Ports is the size of each switch.
	Ports int `yaml:"ports"`
	// HostsPerLeaf is the size of a group. Zero means as many as Blocking leaves room for.
	HostsPerLeaf int `yaml:"hosts-per-leaf"`
	// Rate is that of every link. Zero means 4xQDR.
	Rate ib.Rate `yaml:"rate"`
	// Blocking is the most hosts for each uplink of a leaf. Zero means 1, or what HostsPerLeaf leads to.
	Blocking float64 `yaml:"blocking"`
	// HostsPerPod asks for three levels. With zero there are three only if two cannot hold the hosts.
	HostsPerPod int `yaml:"hosts-per-pod"`
	// HostNames and DeviceNames are host lists, such as "gpu[001-512]" and "mlx5_[0-3,6-9]".
	HostNames   string `yaml:"host-names"`
	DeviceNames string `yaml:"device-names"`
}

// Build returns the fabric, or says why it cannot exist.
func (g Rail) Build() (*plan.Fabric, error) {
	s, err := g.shape()
	if err != nil {
		return nil, err
	}
	f, err := g.adapters()
	if err != nil {
		return nil, err
	}
	leaves := addSwitches(f, "leaf", s.groups*g.Rails, g.Ports)
	for i := range g.Hosts * g.Rails {
		host, rail := i/g.Rails, i%g.Rails
		f.Connect(plan.Endpoint{Node: i, Port: 1}, plan.Endpoint{Node: leaves + host/s.hostsPerLeaf*g.Rails + rail, Port: host%s.hostsPerLeaf + 1}, g.Rate)
	}
	spines := addSwitches(f, "spine", s.spineSets*s.spines.switches, g.Ports)
	if s.groupsPerPod == 0 {
		mesh(f, tier{leaves, s.groups * g.Rails, 1, s.hostsPerLeaf}, tier{spines, s.spines.switches, 1, 0}, s.spines.cables, g.Rate)
		return validated(f)
	}
	for set := range s.spineSets {
		group, rail := set/g.Rails*s.groupsPerPod, set%g.Rails
		below := tier{leaves + group*g.Rails + rail, min(s.groupsPerPod, s.groups-group), g.Rails, s.hostsPerLeaf}
		mesh(f, below, tier{spines + set*s.spines.switches, s.spines.switches, 1, 0}, s.spines.cables, g.Rate)
	}
	cores := addSwitches(f, "core", s.spines.switches*s.cores.switches, g.Ports)
	for n := range s.spines.switches { // the nth spines of all sets share some cores
		below := tier{spines + n, s.spineSets, s.spines.switches, s.groupsPerPod * s.spines.cables}
		mesh(f, below, tier{cores + n*s.cores.switches, s.cores.switches, 1, 0}, s.cores.cables, g.Rate)
	}
	return validated(f)
}

// A railShape is a rail fabric as numbers.
type railShape struct {
	hostsPerLeaf, groups int
	// groupsPerPod is 0 with two levels. Then there is one set of spines, and otherwise one for each rail of each pod.
	groupsPerPod, spineSets int
	// spines are those above one leaf, and cores those above one spine.
	spines, cores fan
}

// A fan is the switches above one switch, and the cables to each.
type fan struct{ switches, cables int }

// fanOut spreads some uplinks evenly over the fewest switches, with at most so many cables to each.
func fanOut(uplinks, most int) fan {
	cables := min(most, uplinks)
	for uplinks%cables != 0 {
		cables--
	}
	return fan{uplinks / cables, cables}
}

func (g Rail) shape() (s railShape, err error) {
	if err := cmp.Or(checkCounts(g.Hosts, g.Rails, g.Ports, g.HostsPerLeaf, g.HostsPerPod), checkPorts("leaf", 0, g.Ports)); err != nil {
		return s, err
	}
	if g.Hosts == 0 || g.Rails == 0 || g.Ports < 2 {
		return s, errors.New("a rail fabric needs hosts, rails, and switches of 2 or more ports")
	}
	down, up, err := g.leafPorts()
	if err != nil {
		return s, err
	}
	s = railShape{hostsPerLeaf: down, groups: CeilDiv(g.Hosts, down), spineSets: 1}
	if leaves := s.groups * g.Rails; leaves <= g.Ports && g.HostsPerPod == 0 {
		s.spines = fanOut(up, g.Ports/leaves)
	} else if err := g.addThirdLevel(&s, up); err != nil {
		return s, err
	}
	return s, plan.CheckLIDs(s.groups*g.Rails+(s.spineSets+s.cores.switches)*s.spines.switches, g.Hosts*g.Rails)
}

// leafPorts returns how many ports of a leaf go to hosts, and how many go up.
func (g Rail) leafPorts() (down, up int, _ error) {
	blocking := Blocking(cmp.Or(g.Blocking, 1))
	if err := blocking.Check(); err != nil {
		return 0, 0, err
	}
	down = cmp.Or(g.HostsPerLeaf, blocking.MostHosts(g.Ports))
	if up = blocking.Uplinks(down); g.Blocking == 0 {
		up = max(min(up, g.Ports-down), 1)
	}
	return down, up, checkPorts("leaf", down+up, g.Ports)
}

// addThirdLevel makes pods. A spine has as many cables up as down, so only leaves block.
func (g Rail) addThirdLevel(s *railShape, uplinks int) error {
	mostGroups := g.Ports / 2
	if s.groupsPerPod = CeilDiv(s.groups, CeilDiv(s.groups, mostGroups)); g.HostsPerPod != 0 {
		if s.groupsPerPod = g.HostsPerPod / s.hostsPerLeaf; g.HostsPerPod%s.hostsPerLeaf != 0 || s.groupsPerPod > mostGroups {
			return fmt.Errorf("a pod is 1 to %d groups of %d hosts, so it cannot have %d", mostGroups, s.hostsPerLeaf, g.HostsPerPod)
		}
	}
	if s.spineSets = CeilDiv(s.groups, s.groupsPerPod) * g.Rails; s.spineSets > g.Ports {
		most := g.Ports / g.Rails * cmp.Or(g.HostsPerPod, mostGroups*s.hostsPerLeaf)
		return fmt.Errorf("%d hosts on %d rails need cores of %d ports, and not %d: three levels of these switches hold %d such hosts",
			g.Hosts, g.Rails, s.spineSets, g.Ports, most)
	}
	s.spines = fanOut(uplinks, mostGroups/s.groupsPerPod)
	s.cores = fanOut(s.groupsPerPod*s.spines.cables, g.Ports/s.spineSets)
	return nil
}

// adapters returns a fabric that has only the hosts, rail by rail within each.
func (g Rail) adapters() (*plan.Fabric, error) {
	hosts, err := namesFrom(g.HostNames, g.Hosts, "hosts", func(i int) string { return plan.Numbered("node", i) })
	if err != nil {
		return nil, err
	}
	devices, err := namesFrom(g.DeviceNames, g.Rails, "rails", plan.DeviceName)
	if err != nil {
		return nil, err
	}
	f := new(plan.Fabric)
	for _, host := range hosts {
		for _, device := range devices {
			f.AddAdapter(host, device, 1)
		}
	}
	return f, nil
}

// namesFrom returns the first names of a host list, or the usual ones if that is empty.
func namesFrom(list string, count int, what string, usual func(int) string) (names []string, err error) {
	if list == "" {
		for i := range count {
			names = append(names, usual(i))
		}
		return names, nil
	}
	if names, err = hostlist.ExpandList(list); err != nil {
		return nil, err
	} else if len(names) < count {
		return nil, fmt.Errorf("there are %d %s, and %q gives names to only %d: put a range in brackets, as in gpu[001-512] or mlx5_[0-3,6-9]", count, what, list, len(names))
	}
	return names[:count], nil
}
