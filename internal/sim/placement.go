package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/sim/collective"
	"github.com/softib/softib/internal/sim/scenario"
)

// A machine is a computer that ranks can be placed on.
type machine struct {
	// ports are those that the traffic may use, in the order of their names. Some may be down.
	ports []*host
	// slots is how many ranks it has room for.
	slots int
}

// machinesOf groups ports by their machine, in the order in which the machines first appear.
func machinesOf(ports []*host) (machines []*machine) {
	byName := make(map[string]*machine)
	for _, h := range ports {
		m := byName[h.machine()]
		if m == nil {
			m = new(machine)
			byName[h.machine()], machines = m, append(machines, m)
		}
		m.ports = append(m.ports, h)
	}
	for _, m := range machines {
		slices.SortFunc(m.ports, func(a, b *host) int { return hostlist.Compare(a.Rail, b.Rail) })
	}
	return slices.DeleteFunc(machines, func(m *machine) bool { return len(working(m.ports)) == 0 })
}

// giveSlots gives each machine room for so many ranks, or with 0 for one on each port. It returns the sum.
func giveSlots(machines []*machine, each int) (slots int) {
	for _, m := range machines {
		m.slots = cmp.Or(each, len(m.ports))
		slots += m.slots
	}
	return slots
}

// gpu returns the GPU in a slot. Slots and ports are spread evenly over each other.
// A GPU whose own ports are down uses the next that works.
func (m *machine) gpu(number, slot int) *collective.GPU {
	first := slot * len(m.ports) / m.slots
	near := working(m.ports[first:max((slot+1)*len(m.ports)/m.slots, first+1)])
	if len(near) == 0 {
		near = working(slices.Concat(m.ports[first:], m.ports[:first]))[:1]
	}
	gpu := &collective.GPU{Host: number}
	for _, h := range near {
		gpu.Ports = append(gpu.Ports, &h.Port)
	}
	return gpu
}

// place returns the GPU of each rank. The machines have their slots.
func (t *traffic) place(machines []*machine, ranks int) (gpus []*collective.GPU, _ error) {
	switch t.Placement {
	case scenario.Listed:
		return t.placeAsListed(ranks)
	case scenario.Random:
		t.rand.Shuffle(len(machines), func(i, j int) { machines[i], machines[j] = machines[j], machines[i] })
	default:
	}
	// Each turn takes all slots of each machine, or one.
	perTurn := ranks
	if t.Placement == scenario.Cyclic {
		perTurn = 1
	}
	for first := 0; len(gpus) < ranks; first += perTurn {
		before := len(gpus)
		for number, m := range machines {
			for slot := first; slot < min(first+perTurn, m.slots) && len(gpus) < ranks; slot++ {
				gpus = append(gpus, m.gpu(number, slot))
			}
		}
		if len(gpus) == before {
			return nil, fmt.Errorf("the workload has %d ranks, and the %d hosts have room for %d: use a larger fabric, or set ranks-per-host to %d",
				ranks, len(machines), before, (ranks+len(machines)-1)/len(machines))
		}
	}
	return gpus, nil
}

// placeAsRecorded keeps together the ranks that shared a host, and lets each use all of its ports.
// It takes the hosts of the same names if the fabric has them all, and otherwise the first ones.
func (t *traffic) placeAsRecorded(machines []*machine, hosts []string) (gpus []*collective.GPU, _ error) {
	byName, inOrder := make(map[string]int), make(map[string]int)
	for number, m := range machines {
		byName[m.ports[0].machine()] = number
	}
	hasAll := len(t.Hosts) == 0
	for _, host := range hosts {
		if _, known := inOrder[host]; !known {
			inOrder[host] = len(inOrder)
		}
		_, has := byName[host]
		hasAll = hasAll && has
	}
	if len(inOrder) > len(machines) {
		return nil, fmt.Errorf("the workload was recorded on %d hosts, and there are only %d: use a larger fabric, or set ranks-per-host to %d",
			len(inOrder), len(machines), (len(hosts)+len(machines)-1)/len(machines))
	}
	numbers := inOrder
	if hasAll {
		numbers = byName
	}
	giveSlots(machines, 1)
	for _, host := range hosts {
		gpus = append(gpus, machines[numbers[host]].gpu(numbers[host], 0))
	}
	return gpus, nil
}

// listedPorts returns the port or ports of each entry in the traffic's hosts, with ranges spelled out.
func (t *traffic) listedPorts() (entries [][]*host, _ error) {
	for _, list := range t.Hosts {
		names, err := hostlist.ExpandList(list)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			ports, err := t.run.hostsNamed(name)
			if err != nil {
				return nil, err
			}
			if len(machinesOf(ports)) != 1 {
				return nil, fmt.Errorf("%q must be one host that has a working port", name)
			}
			entries = append(entries, ports)
		}
	}
	return entries, nil
}

// placeAsListed takes a host or an adapter for each rank. Ranks that name the same share its ports.
func (t *traffic) placeAsListed(ranks int) (gpus []*collective.GPU, _ error) {
	entries, err := t.listedPorts()
	if err != nil {
		return nil, err
	}
	if len(entries) != ranks {
		return nil, fmt.Errorf("the workload has %d ranks, and the list has %d hosts: it needs one for each rank", ranks, len(entries))
	}
	type entry struct {
		first *host
		ports int
	}
	slots, used, numbers := make(map[entry]int), make(map[entry]int), make(map[string]int)
	for i, ports := range entries {
		slots[entry{ports[0], len(ports)}]++
		numbers[ports[0].machine()] = i
	}
	for _, ports := range entries {
		key, m := entry{ports[0], len(ports)}, machinesOf(ports)[0]
		m.slots = slots[key]
		gpus = append(gpus, m.gpu(numbers[ports[0].machine()], used[key]))
		used[key]++
	}
	return gpus, nil
}
