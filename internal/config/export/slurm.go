package export

import (
	"bufio"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
)

// A slurmTree is the switches as Slurm sees them: each has either hosts or lower switches.
type slurmTree struct {
	tiers []int
	hosts [][]int
	below [][]int
	names []string
	used  map[string]bool
}

// Slurm writes topology.conf for Slurm's topology/tree.
func Slurm(f *plan.Fabric, w *bufio.Writer) {
	t := slurmTree{f.Tiers(), make([][]int, len(f.Nodes)), make([][]int, len(f.Nodes)), make([]string, len(f.Nodes)), make(map[string]bool)}
	for i, neighbours := range f.Neighbours() {
		for _, j := range neighbours {
			if f.Nodes[j].Host != "" {
				t.hosts[i] = append(t.hosts[i], j)
			} else if t.tiers[j] > 0 && t.tiers[j] == t.tiers[i]-1 {
				t.below[i] = append(t.below[i], j)
			}
		}
		if t.names[i] = f.Nodes[i].Host; t.names[i] == "" {
			t.names[i] = t.unique(textfile.ToPlainName(f.Nodes[i].Name))
		}
	}
	fmt.Fprintln(w, "# topology.conf for Slurm's topology/tree, written by softib")
	for _, s := range f.Subnets() {
		switches := slices.DeleteFunc(s.Switches, func(i int) bool { return len(t.below[i])+len(t.hosts[i]) == 0 })
		slices.SortFunc(switches, func(a, b int) int {
			if t.tiers[a] != t.tiers[b] {
				return t.tiers[a] - t.tiers[b]
			}
			return hostlist.Compare(t.names[a], t.names[b])
		})
		for _, i := range switches {
			t.writeSwitch(w, i)
		}
		if tops := t.tops(switches); len(tops) > 1 && !t.oneSpansAll(tops, switches) {
			fmt.Fprintln(w, "# Not a real switch: Slurm runs a job only on hosts that are under one.")
			fmt.Fprintf(w, "SwitchName=%s Switches=%s\n", t.unique("root"), t.list(tops))
		}
	}
}

// writeSwitch puts the hosts of a spine under a leaf of their own.
func (t *slurmTree) writeSwitch(w *bufio.Writer, i int) {
	leaf, lower := t.names[i], t.list(t.below[i])
	if len(t.hosts[i]) > 0 {
		if lower != "" {
			leaf = t.unique(leaf + "-hosts")
			lower += "," + leaf
		}
		fmt.Fprintf(w, "SwitchName=%s Nodes=%s\n", leaf, t.list(t.hosts[i]))
	}
	if lower != "" {
		fmt.Fprintf(w, "SwitchName=%s Switches=%s\n", t.names[i], lower)
	}
}

func (t *slurmTree) unique(name string) string {
	if name == "" {
		name = "switch"
	}
	for n, stem := 2, name; t.used[name]; n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	t.used[name] = true
	return name
}

func (t *slurmTree) list(nodes []int) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = t.names[n]
	}
	slices.SortFunc(names, hostlist.Compare)
	return hostlist.Compress(slices.Compact(names))
}

// tops returns the switches that are under no other.
func (t *slurmTree) tops(switches []int) []int {
	under := make(map[int]bool)
	for _, i := range switches {
		for _, j := range t.below[i] {
			under[j] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(switches), func(i int) bool { return under[i] })
}

// oneSpansAll tries the highest few, since the tops of a tree are alike.
func (t *slurmTree) oneSpansAll(tops, switches []int) bool {
	const tries = 64
	return slices.ContainsFunc(tops[max(len(tops)-tries, 0):], func(top int) bool { return t.spansAll(top, switches) })
}

// spansAll reports whether every host is under top.
func (t *slurmTree) spansAll(top int, switches []int) bool {
	reached := map[int]bool{top: true}
	for _, i := range slices.Backward(switches) {
		if !reached[i] && len(t.hosts[i]) > 0 {
			return false
		}
		for _, j := range t.below[i] {
			reached[j] = reached[j] || reached[i]
		}
	}
	return true
}
