package topology

import (
	"slices"
	"testing"
)

type generator interface{ Build() (*Fabric, error) }

// diameter returns the most cables between two switches, or -1 if some are not joined.
func diameter(f *Fabric) (most int) {
	neighbours := f.plan().Neighbours()
	for from := range f.Nodes {
		if f.Nodes[from].Kind != Switch {
			continue
		}
		hops := map[int]int{from: 0}
		for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
			for _, next := range neighbours[queue[0]] {
				if _, seen := hops[next]; !seen && f.Nodes[next].Kind == Switch {
					hops[next], queue = hops[queue[0]]+1, append(queue, next)
					most = max(most, hops[next])
				}
			}
		}
		if len(hops) != f.Count(Switch) {
			return -1
		}
	}
	return most
}

func TestGenerators(t *testing.T) {
	for _, c := range []struct {
		generator
		want [4]int // hosts, switches, links, diameter
	}{
		{LeafSpine{Leaves: 1, Hosts: 5}, [4]int{5, 1, 5, 0}},
		{LeafSpine{Leaves: 8, Spines: 4, HostsPerLeaf: 12, Cables: 3, Ports: 24}, [4]int{96, 12, 192, 2}},
		{FatTree{Ports: 8}, [4]int{128, 80, 384, 4}},
		{FatTree{Ports: 8, Levels: 2, Hosts: 13}, [4]int{13, 8, 29, 2}},
		{Rail{Hosts: 16, Rails: 4, Ports: 16}, [4]int{16, 12, 128, 2}},
		{Torus{Size: []int{5}}, [4]int{5, 5, 10, 2}},
		{Torus{Size: []int{4, 3, 2}, HostsPerSwitch: 2, Cables: 2}, [4]int{48, 24, 168, 4}},
		{Torus{Size: []int{4, 3}, Open: true}, [4]int{12, 12, 29, 5}},
		{Dragonfly{SwitchesPerGroup: 4}, [4]int{72, 36, 162, 3}},
		{Dragonfly{SwitchesPerGroup: 4, Groups: 3}, [4]int{24, 12, 54, 2}},
	} {
		f, err := c.Build()
		if err != nil {
			t.Fatalf("%+v: %v", c.generator, err)
		}
		if got := [4]int{len(f.Hosts()), f.Count(Switch), len(f.Links), diameter(f)}; got != c.want {
			t.Errorf("%+v: hosts, switches, links, diameter = %v, want %v", c.generator, got, c.want)
		}
	}
}

func TestARailSharesItsLeaf(t *testing.T) {
	lines := cables(parse(t, "version: 1\nrate: NDR\nrail: {hosts: 4, rails: 2, ports: 4}"))
	for _, want := range []string{"node1/softib1:1 leaf2:1 4xNDR", "node2/softib1:1 leaf2:2 4xNDR", "node3/softib0:1 leaf3:1 4xNDR"} {
		if !slices.Contains(lines, want) {
			t.Errorf("no cable %s in %v", want, lines)
		}
	}
}

func TestImpossibleShapes(t *testing.T) {
	for want, g := range map[string]generator{
		"need at least one spine":     LeafSpine{Leaves: 2, Hosts: 2},
		"each leaf needs 9 ports":     LeafSpine{Leaves: 2, Spines: 1, HostsPerLeaf: 8, Ports: 8},
		"an even number of ports":     FatTree{Ports: 7},
		"these switches hold 32 such": Rail{Hosts: 33, Rails: 4, Ports: 16},
		"2 or more in each dimension": Torus{Size: []int{4, 1}},
		"a subnet has only 49151":     Torus{Size: []int{40000, 40000, 40000}},
		"raise global-links to 3":     Dragonfly{SwitchesPerGroup: 4, Groups: 10},
		"each switch needs 399 ports": Dragonfly{SwitchesPerGroup: 200},
	} {
		_, err := g.Build()
		failsWith(t, err, want)
	}
}

func TestReach(t *testing.T) {
	for _, c := range []struct {
		medium Medium
		rate   Rate
		reach  Length
	}{
		{Copper, Rate{1, SDR}, 20}, {Copper, Rate{4, SDR}, 15}, {Copper, Rate{12, SDR}, 10}, {Copper, Rate{4, DDR}, 8}, {Copper, Rate{4, QDR}, 5},
		{FibreOM1, Rate{4, SDR}, 75}, {FibreOM2, Rate{4, SDR}, 125}, {Fibre, Rate{4, SDR}, 200}, {SingleMode, Rate{4, EDR}, 10000},
	} {
		equal(t, "at its reach", Cable{Medium: c.medium, Length: c.reach}.Check(c.rate), nil)
		failsWith(t, Cable{Medium: c.medium, Length: c.reach + 0.5}.Check(c.rate), "beyond its reach")
		equal(t, "with a repeater", Cable{Medium: c.medium, Length: 2 * c.reach, Repeaters: 1}.Check(c.rate), nil)
	}
	failsWith(t, Cable{Connector: CX4}.Check(Rate{4, QDR}), "a CX4 connector cannot carry 4xQDR")
	failsWith(t, Cable{Connector: QSFP}.Check(Rate{12, QDR}), "a QSFP connector cannot carry 12xQDR")
	failsWith(t, Cable{Medium: FibreOM1}.Check(Rate{4, EDR}), "fibre-om1 cannot carry 4xEDR")
	equal(t, "delay of 10 km", Cable{Medium: SingleMode, Length: 10000}.Delay().String(), "49µs")
	equal(t, "data rates", []float64{Rate{4, SDR}.Gbps(), Rate{4, QDR}.Gbps(), Rate{12, QDR}.Gbps()}, []float64{8, 32, 96})
}
