package generate_test

import (
	"slices"
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/topology"
)

type generator interface {
	Build() (*topology.Fabric, error)
}

// diameter returns the most cables between two switches, or -1 if some are not joined.
func diameter(f *topology.Fabric) (most int) {
	neighbours := (*plan.Fabric)(f).Neighbours()
	for from := range f.Nodes {
		if f.Nodes[from].Kind != topology.Switch {
			continue
		}
		hops := map[int]int{from: 0}
		for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
			for _, next := range neighbours[queue[0]] {
				if _, seen := hops[next]; !seen && f.Nodes[next].Kind == topology.Switch {
					hops[next], queue = hops[queue[0]]+1, append(queue, next)
					most = max(most, hops[next])
				}
			}
		}
		if len(hops) != f.Count(topology.Switch) {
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
		{topology.LeafSpine{Leaves: 1, Hosts: 5}, [4]int{5, 1, 5, 0}},
		{topology.LeafSpine{Leaves: 8, Spines: 4, HostsPerLeaf: 12, Cables: 3, Ports: 24}, [4]int{96, 12, 192, 2}},
		{topology.FatTree{Ports: 8}, [4]int{128, 80, 384, 4}},
		{topology.FatTree{Ports: 8, Levels: 2, Hosts: 13}, [4]int{13, 8, 29, 2}},
		{topology.Rail{Hosts: 16, Rails: 4, Ports: 16}, [4]int{16, 12, 128, 2}},
		{topology.Rail{Hosts: 24, Rails: 2, Ports: 16, Blocking: 3}, [4]int{24, 5, 64, 2}},
		{topology.Rail{Hosts: 33, Rails: 4, Ports: 16}, [4]int{33, 20 + 32 + 40, 132 + 160 + 160, 4}},
		// NVIDIA's reference design for 512 hosts has 128 leaves, 128 spines and 64 cores.
		{topology.Rail{Hosts: 512, Rails: 8, Ports: 64}, [4]int{512, 128 + 128 + 64, 3 * 4096, 4}},
		{topology.Torus{Size: []int{5}}, [4]int{5, 5, 10, 2}},
		{topology.Torus{Size: []int{4, 3, 2}, HostsPerSwitch: 2, Cables: 2}, [4]int{48, 24, 168, 4}},
		{topology.Torus{Size: []int{4, 3}, Open: true}, [4]int{12, 12, 29, 5}},
		{topology.Dragonfly{SwitchesPerGroup: 4}, [4]int{72, 36, 162, 3}},
		{topology.Dragonfly{SwitchesPerGroup: 4, Groups: 3}, [4]int{24, 12, 54, 2}},
	} {
		f, err := c.Build()
		if err != nil {
			t.Fatalf("%+v: %v", c.generator, err)
		}
		if got := [4]int{len(f.Hosts()), f.Count(topology.Switch), len(f.Links), diameter(f)}; got != c.want {
			t.Errorf("%+v: hosts, switches, links, diameter = %v, want %v", c.generator, got, c.want)
		}
	}
}

func TestARailSharesItsLeaf(t *testing.T) {
	lines := configtest.Cables(configtest.Parse(t, "version: 1\nrate: NDR\nrail: {hosts: 4, rails: 2, ports: 4}"))
	for _, want := range []string{"node1/softib1:1 leaf2:1 4xNDR", "node2/softib1:1 leaf2:2 4xNDR", "node3/softib0:1 leaf3:1 4xNDR"} {
		if !slices.Contains(lines, want) {
			t.Errorf("no cable %s in %v", want, lines)
		}
	}
}

func TestImpossibleShapes(t *testing.T) {
	for want, g := range map[string]generator{
		"need at least one spine":      topology.LeafSpine{Leaves: 2, Hosts: 2},
		"each leaf needs 9 ports":      topology.LeafSpine{Leaves: 2, Spines: 1, HostsPerLeaf: 8, Ports: 8},
		"an even number of ports":      topology.FatTree{Ports: 7},
		"these switches hold 256 such": topology.Rail{Hosts: 257, Rails: 4, Ports: 16},
		"so it cannot have 12":         topology.Rail{Hosts: 33, Rails: 4, Ports: 16, HostsPerPod: 12},
		"gives names to only 1":        topology.Rail{Hosts: 2, Rails: 4, Ports: 16, HostNames: "gpu%d"},
		"from 1 to 254, not 0.5":       topology.Rail{Hosts: 2, Rails: 4, Ports: 16, Blocking: 0.5},
		"2 or more in each dimension":  topology.Torus{Size: []int{4, 1}},
		"a subnet has only 49151":      topology.Torus{Size: []int{40000, 40000, 40000}},
		"raise global-links to 3":      topology.Dragonfly{SwitchesPerGroup: 4, Groups: 10},
		"each switch needs 399 ports":  topology.Dragonfly{SwitchesPerGroup: 200},
	} {
		_, err := g.Build()
		configtest.FailsWith(t, err, want)
	}
}

func TestReach(t *testing.T) {
	for _, c := range []struct {
		medium topology.Medium
		rate   topology.Rate
		reach  topology.Length
	}{
		{topology.Copper, topology.Rate{Width: 1, Speed: topology.SDR}, 20}, {topology.Copper, topology.Rate{Width: 4, Speed: topology.SDR}, 15}, {topology.Copper, topology.Rate{Width: 12, Speed: topology.SDR}, 10}, {topology.Copper, topology.Rate{Width: 4, Speed: topology.DDR}, 8}, {topology.Copper, topology.Rate{Width: 4, Speed: topology.QDR}, 5},
		{topology.FibreOM1, topology.Rate{Width: 4, Speed: topology.SDR}, 75}, {topology.FibreOM2, topology.Rate{Width: 4, Speed: topology.SDR}, 125}, {topology.Fibre, topology.Rate{Width: 4, Speed: topology.SDR}, 200}, {topology.SingleMode, topology.Rate{Width: 4, Speed: topology.EDR}, 10000},
	} {
		configtest.Equal(t, "at its reach", topology.Cable{Medium: c.medium, Length: c.reach}.Check(c.rate), nil)
		configtest.FailsWith(t, topology.Cable{Medium: c.medium, Length: c.reach + 0.5}.Check(c.rate), "beyond its reach")
		configtest.Equal(t, "with a repeater", topology.Cable{Medium: c.medium, Length: 2 * c.reach, Repeaters: 1}.Check(c.rate), nil)
	}
	configtest.FailsWith(t, topology.Cable{Connector: topology.CX4}.Check(topology.Rate{Width: 4, Speed: topology.QDR}), "a CX4 connector cannot carry 4xQDR")
	configtest.FailsWith(t, topology.Cable{Connector: topology.QSFP}.Check(topology.Rate{Width: 12, Speed: topology.QDR}), "a QSFP connector cannot carry 12xQDR")
	configtest.FailsWith(t, topology.Cable{Medium: topology.FibreOM1}.Check(topology.Rate{Width: 4, Speed: topology.EDR}), "fibre-om1 cannot carry 4xEDR")
	configtest.Equal(t, "delay of 10 km", topology.Cable{Medium: topology.SingleMode, Length: 10000}.Delay().String(), "49µs")
	configtest.Equal(t, "data rates", []float64{topology.Rate{Width: 4, Speed: topology.SDR}.Gbps(), topology.Rate{Width: 4, Speed: topology.QDR}.Gbps(), topology.Rate{Width: 12, Speed: topology.QDR}.Gbps()}, []float64{8, 32, 96})
}
