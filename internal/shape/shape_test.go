package shape_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/internal/shape"
	"github.com/softib/softib/topology"
)

func generated(t testing.TB, text string) *topology.Fabric {
	t.Helper()
	return configtest.Parse(t, "version: 1\n"+text)
}

func realDump(t testing.TB, name string) *topology.Fabric {
	t.Helper()
	f, err := topology.Load(configtest.RealFile(t, "topologies/"+name))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func describe(departures []shape.Departure) string {
	var b strings.Builder
	for _, d := range departures {
		fmt.Fprintf(&b, "%s %s:%d %s. %s Cost: %s\n", d.Kind, d.Node, d.Port, d.Evidence, d.Remedy, d.Cost)
	}
	return b.String()
}

func (p planted) isNamedBy(d shape.Departure) bool {
	return (p.node == "" || p.node == d.Node) &&
		!slices.ContainsFunc(p.ports, func(e topology.Endpoint) bool { return !slices.Contains(d.Ports, e) }) &&
		!slices.ContainsFunc(p.likely, func(c shape.Cable) bool {
			return !slices.Contains(d.Likely, c) && !slices.Contains(d.Likely, shape.Cable{c[1], c[0]})
		})
}

// A score counts, for each fault, how often it was planted and how often it was named.
type score map[string]*[2]int

// plantAll plants each fault that suits a fabric, some number of times. A fault counts as named only
// if nothing else is blamed for it, but for the hosts of an absent leaf.
func (sc score) plantAll(t *testing.T, name string, f *topology.Fabric, times int) {
	index, tiers, known := topology.NewIndex(f), f.Tiers(), map[string]bool{}
	place := func(d shape.Departure) string { return fmt.Sprint(d.Kind, d.Node, d.Wrong) }
	for _, d := range shape.Infer(f, nil).Departures {
		known[place(d)] = true
	}
	for i, fault := range faults {
		random := rand.New(rand.NewPCG(uint64(len(f.Links)), uint64(i)))
		for range times {
			s := &site{&topology.Fabric{Nodes: f.Nodes, Links: slices.Clone(f.Links)}, random, index, tiers}
			p, ok := fault.plant(s)
			for try := 0; !ok && try < 3000; try++ {
				p, ok = fault.plant(s)
			}
			if !ok {
				break
			}
			named := false
			others := slices.DeleteFunc(shape.Infer(s.Fabric, nil).Departures, func(d shape.Departure) bool {
				right := d.Kind == fault.kind && p.isNamedBy(d)
				named = named || right
				return right || known[place(d)] || fault.kind == shape.AbsentLeaf && d.Kind == shape.MissingRail
			})
			if sc[fault.name] == nil {
				sc[fault.name] = new([2]int)
			}
			if sc[fault.name][0]++; named && len(others) == 0 {
				sc[fault.name][1]++
				continue
			}
			var cables []string
			for _, c := range p.likely {
				cables = append(cables, c.Text(f))
			}
			t.Logf("%s, %s %s %v: named is %v, and besides:\n%s", name, fault.name, p.node, cables, named, describe(others))
		}
	}
}

func (sc score) require(t *testing.T, percentOfEach int) {
	planted, named := 0, 0
	for _, fault := range faults {
		n := sc[fault.name]
		if n == nil {
			t.Fatalf("%s was never planted", fault.name)
		}
		if t.Logf("%s: %d of %d", fault.name, n[1], n[0]); 100*n[1] < percentOfEach*n[0] {
			t.Errorf("%s is named in under %d%% of cases", fault.name, percentOfEach)
		}
		planted, named = planted+n[0], named+n[1]
	}
	if t.Logf("in all: %d of %d", named, planted); 100*named < 95*planted {
		t.Error("under 95% of the faults are named")
	}
}

func TestPlantedFaultsInGeneratedFabrics(t *testing.T) {
	sc := score{}
	for _, text := range []string{
		"rail: {hosts: 16, rails: 4, ports: 16}",
		"rail: {hosts: 20, rails: 2, ports: 16}",
		"rail: {hosts: 60, rails: 8, ports: 40}",
		"leaf-spine: {leaves: 6, spines: 3, hosts-per-leaf: 6, cables: 2, ports: 16}",
		"leaf-spine: {leaves: 8, spines: 4, hosts-per-leaf: 12, ports: 20}",
		"leaf-spine: {leaves: 4, spines: 2, hosts-per-leaf: 8, cables: 4, ports: 24}",
		"fat-tree: {ports: 12, levels: 2}",
		"fat-tree: {ports: 6}",
		"fat-tree: {ports: 8}",
		"rail: {hosts: 64, rails: 8, ports: 64}",
		"fat-tree: {ports: 12, hosts: 100}",
		"rail: {hosts: 66, rails: 2, ports: 12}",
	} {
		sc.plantAll(t, text, generated(t, text), 20)
	}
	sc.require(t, 95)
}

// Avakas is left out: it is one chassis, so its switches are joined by a backplane and not by cables.
func TestPlantedFaultsInRealFabrics(t *testing.T) {
	sc := score{}
	for name, times := range map[string]int{
		"selene-compute-2021.topo": 5, "ufm-director-putty-2021.topo": 5, "topograph-ndr.topo": 20, "loginoff-fdr10.topo": 10,
	} {
		sc.plantAll(t, name, realDump(t, name), times)
	}
	sc.require(t, 85)
}

func TestCleanFabricsHaveNoDepartures(t *testing.T) {
	var texts []string
	add := func(format string, args ...any) { texts = append(texts, fmt.Sprintf(format, args...)) }
	for hosts := 1; hosts <= 32; hosts++ {
		add("rail: {hosts: %d, rails: 4, ports: 16}", hosts)
		add("rail: {hosts: %d, rails: 2, ports: 24, hosts-per-leaf: 16}", hosts)
		add("rail: {hosts: %d, rails: 2, ports: 12}", 36+5*hosts)
		add("rail: {hosts: %d, rails: 4, ports: 16, blocking: 3}", 48+9*hosts)
		add("rail: {hosts: %d, rails: 3, ports: 12, hosts-per-pod: 24}", 3*hosts)
		add("fat-tree: {ports: 8, hosts: %d}", 4*hosts-hosts%4)
		add("fat-tree: {ports: 4, hosts: %d}", 1+hosts%16)
		add("leaf-spine: {leaves: %d, spines: %d, hosts: %d, cables: %d, ports: 64}", 1+hosts%7, 1+hosts%5, hosts, 1+hosts%3)
		add("torus: {size: [%d, %d], open: %v}", 2+hosts%7, 2+hosts%5, hosts%2 == 0)
		add("torus: {size: [%d, %d, %d], open: %v, cables: %d}", 2+hosts%3, 2+hosts%4, 2+hosts%5, hosts%2 == 0, 1+hosts/16)
		add("torus: {size: [%d], open: %v, cables: %d}", 1+hosts, hosts%2 == 0, 1+hosts%5)
		add("dragonfly: {switches-per-group: %d, groups: %d}", 3+hosts%5, 2+hosts%6)
	}
	for _, text := range texts {
		if d := shape.Infer(generated(t, text), nil).Departures; len(d) > 0 {
			t.Errorf("%s:\n%s", text, describe(d))
		}
	}
	if d := shape.Infer(realDump(t, "avakas-2016.ports"), nil).Departures; len(d) > 0 {
		t.Errorf("avakas:\n%s", describe(d))
	}
}

func TestRealDumps(t *testing.T) {
	type tally = map[shape.Kind]int
	for _, c := range []struct {
		name  string
		tiers []int
		rails int
		kinds tally
	}{
		{"topograph-ndr.topo", []int{31, 9}, 4, tally{shape.AbsentLeaf: 1, shape.MissingRail: 10, shape.SwappedRails: 1, shape.UnnamedAdapter: 19, shape.Uplinks: 12}},
		{"ufm-director-putty-2021.topo", []int{160, 160, 80}, 8, tally{shape.MissingRail: 3, shape.UnnamedAdapter: 12, shape.Uplinks: 5}},
		{"selene-compute-2021.topo", []int{204, 322, 140}, 8, tally{shape.Uplinks: 28}},
		{"loginoff-fdr10.topo", []int{6, 2}, 1, tally{shape.HostOnSpine: 3, shape.Uplinks: 1}},
		{"mellanox-2016.topo", []int{2}, 1, tally{shape.SelfLoop: 3}},
		{"ufm-lab-2021.topo", []int{2}, 2, tally{shape.SelfLoop: 2}},
	} {
		s := shape.Infer(realDump(t, c.name), nil)
		var tiers []int
		for _, tier := range s.Tiers {
			if tiers = append(tiers, make([]int, max(tier-len(tiers), 0))...); tier > 0 {
				tiers[tier-1]++
			}
		}
		kinds := tally{}
		for _, d := range s.Departures {
			kinds[d.Kind]++
		}
		configtest.Equal(t, c.name, []any{tiers, s.Rails, kinds}, []any{c.tiers, c.rails, c.kinds})
	}
}

// TestPodsOfTwo plants faults where a switch has only one peer to be compared with.
func TestPodsOfTwo(t *testing.T) {
	for text, names := range map[string][]string{
		"leaf-spine: {leaves: 2, spines: 4, hosts-per-leaf: 8, cables: 2}": {"leaf to leaf and spine to spine", "two uplinks swapped"},
		"fat-tree: {ports: 8, hosts: 32}":                                  {"a host on a spare port of a spine", "leaf to leaf and spine to spine"},
	} {
		sc := score{}
		sc.plantAll(t, text, generated(t, text), 10)
		for _, name := range names {
			configtest.Equal(t, text+", "+name, *sc[name], [2]int{10, 10})
		}
	}
}

func TestTwoWholeLeavesHaveSwappedRails(t *testing.T) {
	f := generated(t, "rail: {hosts: 64, rails: 4, ports: 16, hosts-per-pod: 32}")
	for host := range 8 { // the first links are those of the hosts, rail by rail
		a, b := &f.Links[4*host], &f.Links[4*host+1]
		a.B, b.B = b.B, a.B
	}
	d := shape.Infer(f, nil).Departures
	if len(d) != 1 || d[0].Kind != shape.SwappedRails || len(d[0].Ports) != 16 || !strings.Contains(d[0].Remedy, "of leaf2 with those of leaf1") {
		t.Error(describe(d))
	}
}

func TestMeshes(t *testing.T) {
	for _, text := range []string{"torus: {size: [6, 6]}", "torus: {size: [4, 4, 4]}", "dragonfly: {switches-per-group: 6}"} {
		f := generated(t, text)
		index := topology.NewIndex(f)
		// Take two cables that are far apart, and on the same port. In a dragonfly, they are within groups.
		first := slices.IndexFunc(f.Links, func(l topology.Link) bool { return f.Nodes[l.A.Node].Kind == topology.Switch })
		second := first + (len(f.Links)-first)/4
		for f.Links[second].A.Port != f.Links[first].A.Port {
			second++
		}
		a, b := shape.Cable{f.Links[first].A, f.Links[first].B}, shape.Cable{f.Links[second].A, f.Links[second].B}
		for kind, plant := range map[shape.Kind]func(*site) (planted, bool){
			shape.WrongNeighbour: func(s *site) (planted, bool) { return s.swap(a, b) },
			shape.MissingCable:   func(s *site) (planted, bool) { return s.recable([]shape.Cable{b}) },
		} {
			s := &site{Fabric: &topology.Fabric{Nodes: f.Nodes, Links: slices.Clone(f.Links)}, index: index}
			p, _ := plant(s)
			if d := shape.Infer(s.Fabric, nil).Departures; len(d) != 1 || d[0].Kind != kind || !p.isNamedBy(d[0]) {
				t.Errorf("%s: want %s at %s and %s, got:\n%s", text, kind, a.Text(f), b.Text(f), describe(d))
			}
		}
	}
}

// TestAnyCablingIsJudged scrambles small fabrics, in which each rare branch is soon taken.
func TestAnyCablingIsJudged(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, text := range []string{"rail: {hosts: 8, rails: 2, ports: 8}", "fat-tree: {ports: 4}", "leaf-spine: {leaves: 3, spines: 2, hosts-per-leaf: 2}", "torus: {size: [3, 3]}"} {
		clean := generated(t, text)
		for range 1000 {
			f := &topology.Fabric{Nodes: clean.Nodes, Links: slices.Clone(clean.Links)}
			for range 1 + random.IntN(12) {
				switch i, j := random.IntN(len(f.Links)), random.IntN(len(f.Links)); random.IntN(3) {
				case 0:
					f.Links[i].A, f.Links[j].B = f.Links[j].B, f.Links[i].A
				case 1:
					f.Links[i].B, f.Links[j].B = f.Links[j].B, f.Links[i].B
				default:
					f.Links = slices.Delete(f.Links, i, i+1)
				}
			}
			down := f.Links[:random.IntN(2)]
			departures := shape.Infer(f, down).Departures
			if again := shape.Infer(f, down).Departures; describe(again) != describe(departures) {
				t.Fatalf("two runs differ:\n%s\n%s", describe(departures), describe(again))
			}
			for _, d := range departures {
				if d.Remedy == "" || d.Cost == "" || strings.Contains(d.Cost, "Inf") || strings.Contains(d.Cost, "NaN") {
					t.Fatalf("%s: %s", text, describe([]shape.Departure{d}))
				}
			}
		}
	}
}
