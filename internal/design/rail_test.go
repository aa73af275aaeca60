package design

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/topology"
)

// fanOuts counts the switches by how many switches they have cables to in the tier below and in the tier above.
func fanOuts(f *topology.Fabric, tierOf func(node int) int) map[string]int {
	peers := map[int]map[int]bool{}
	for _, l := range f.Links {
		for _, e := range [][2]int{{l.A.Node, l.B.Node}, {l.B.Node, l.A.Node}} {
			if peers[e[0]] == nil {
				peers[e[0]] = map[int]bool{}
			}
			peers[e[0]][e[1]] = true
		}
	}
	counts := map[string]int{}
	for n := range f.Nodes {
		var around [5]int
		for peer := range peers[n] {
			around[tierOf(peer)]++
		}
		if tier := tierOf(n); tier > 1 {
			counts[fmt.Sprintf("tier %d: %d down, %d up", tier, around[tier-1], around[tier+1])]++
		} else if tier == 1 {
			counts[fmt.Sprintf("tier 1: %d up", around[2])]++
		}
	}
	return counts
}

func TestRailHasTheShapeOfSelene(t *testing.T) {
	d := laidOut(Rail(topology.Rail{Hosts: 560, Rails: 8, Ports: 40, HostsPerPod: 140, HostNames: "luna-[0001-0560]", DeviceNames: "mlx5_[0-3,6-9]"}, site))
	tiers := d.Fabric().Tiers()
	designed := fanOuts(d.Fabric(), func(n int) int { return tiers[n] })
	if want := map[string]int{"tier 1: 10 up": 224, "tier 2: 7 down, 14 up": 320, "tier 3: 32 down, 0 up": 140}; !maps.Equal(designed, want) || d.Hops != 5 {
		t.Errorf("the design has %v, and %d hops", designed, d.Hops)
	}
	if name := d.Fabric().Nodes[8*194+4].Name; name != "luna-0195/mlx5_6" {
		t.Errorf("the fifth adapter of host 195 is %s", name)
	}
	selene, err := topology.Load(configtest.RealFile(t, "topologies/selene-compute-2021.topo"))
	if err != nil {
		t.Fatal(err)
	}
	built := fanOuts(selene, func(n int) int {
		return 1 + slices.IndexFunc([]string{";LG", ";CSPINE", ";CCORE"}, func(role string) bool { return strings.Contains(selene.Nodes[n].Description, role) })
	})
	for kind, n := range designed {
		if built[kind] < n/2 { // the dump lacks some leaves and cables
			t.Errorf("the design has %d of %q, and the real cluster %v", n, kind, built)
		}
	}
}

func TestBlockingOfRails(t *testing.T) {
	d := laidOut(Rail(topology.Rail{Hosts: 96, Rails: 2, Ports: 12, Blocking: 2}, site))
	if want := site.Rate.Gbps() / 2; d.WorstCase != want || strings.Join(d.Tiers(), ", ") != "24 leaves, 16 spines, 8 cores" {
		t.Errorf("%v Gb/s in the worst case, on %s", d.WorstCase, d.Tiers())
	}
}
