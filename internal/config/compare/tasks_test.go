package compare_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/compare"
	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/internal/config/nodename"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

func design(t *testing.T) *plan.Fabric {
	return (*plan.Fabric)(configtest.Parse(t, "version: 1\nrail: {hosts: 8, rails: 4, ports: 8}"))
}

// built returns the design as a real cluster: with GUIDs of its own, a domain, and device names in another order.
func built(t *testing.T) *plan.Fabric {
	f := design(t)
	devices := map[string]string{"softib0": "mlx5_4", "softib1": "mlx5_0", "softib2": "mlx5_1", "softib3": "mlx5_10"}
	for i := range f.Nodes {
		n := &f.Nodes[i]
		if plan.SetGUID(n, ib.GUID(0x1000+16*i)); n.Host != "" {
			n.Host, n.Device = strings.ToUpper(n.Host)+".lab", devices[n.Device]
			n.Name = n.Host + "/" + n.Device
		}
	}
	return f
}

// end returns the end of a link that is at a port.
func end(t *testing.T, f *plan.Fabric, port string) *plan.Endpoint {
	t.Helper()
	for i := range f.Links {
		for _, e := range []*plan.Endpoint{&f.Links[i].A, &f.Links[i].B} {
			if f.PortName(*e) == port {
				return e
			}
		}
	}
	t.Fatalf("%s has no cable", port)
	return nil
}

func swap(t *testing.T, f *plan.Fabric, a, b string) {
	t.Helper()
	x, y := end(t, f, a), end(t, f, b)
	*x, *y = *y, *x
}

func node(t *testing.T, f *plan.Fabric, name string) *plan.Node {
	return &f.Nodes[end(t, f, name+":1").Node]
}

// remove takes out a node with its cables.
func remove(t *testing.T, f *plan.Fabric, name string) {
	gone := end(t, f, name+":1").Node
	f.Nodes = slices.Delete(f.Nodes, gone, gone+1)
	f.Links = slices.DeleteFunc(f.Links, func(l plan.Link) bool { return l.A.Node == gone || l.B.Node == gone })
	for i := range f.Links {
		for _, e := range []*plan.Endpoint{&f.Links[i].A, &f.Links[i].B} {
			if e.Node > gone {
				e.Node--
			}
		}
	}
}

func remedies(planned, f *plan.Fabric) (lines []string) {
	for _, task := range compare.Tasks(planned, f, false).Tasks {
		lines = append(lines, fmt.Sprint(task.Kind, " ", task.At, " ", task.Remedy))
	}
	return lines
}

func TestTasks(t *testing.T) {
	const correct = " If that is meant, correct the plan and any file that lists its name or GUID."
	for name, c := range map[string]struct {
		change func(*plan.Fabric)
		want   []string
	}{
		"as planned": {func(*plan.Fabric) {}, nil},
		"no switch has a name": {func(f *plan.Fabric) {
			for i := range f.Nodes {
				if f.Nodes[i].Kind == plan.Switch {
					nodename.FromGUID(&f.Nodes[i])
				}
			}
		}, nil},
		"an adapter has no name": {func(f *plan.Fabric) { nodename.FromGUID(node(t, f, "NODE2.lab/mlx5_0")) }, nil},
		"rails swapped": {
			func(f *plan.Fabric) { swap(t, f, "leaf1:2", "leaf2:2") },
			[]string{"cables-swapped NODE2.lab/mlx5_4:1 Swap the cables at NODE2.lab/mlx5_4:1 and NODE2.lab/mlx5_0:1."},
		},
		"hosts swapped on a leaf": {
			func(f *plan.Fabric) { swap(t, f, "leaf1:1", "leaf1:3") },
			[]string{"cables-swapped NODE1.lab/mlx5_4:1 Swap the cables at leaf1:3 and leaf1:1."},
		},
		"a ring of three": {
			func(f *plan.Fabric) { swap(t, f, "spine1:1", "spine1:2"); swap(t, f, "spine1:2", "spine1:3") },
			[]string{
				"cable-moved leaf1:5 Move the end at spine1:3 to spine1:1.", "cable-moved leaf2:5 Move the end at spine1:1 to spine1:2.",
				"cable-moved leaf3:5 Move the end at spine1:2 to spine1:3.",
			},
		},
		"a cable is missing": {func(f *plan.Fabric) { f.Links = f.Links[:len(f.Links)-1] }, []string{"cable-missing leaf8:8 Connect, reseat or replace it."}},
		"a host's cable is missing": {
			func(f *plan.Fabric) { remove(t, f, "NODE2.lab/mlx5_0"); remove(t, f, "NODE2.lab/mlx5_10") },
			[]string{"cable-missing NODE2.lab/mlx5_0:1 Connect, reseat or replace it.", "cable-missing NODE2.lab/mlx5_10:1 Connect, reseat or replace it."},
		},
		"a switch with another name": {func(f *plan.Fabric) { node(t, f, "leaf3").Name = "switch-a1b2c3" }, []string{"node-replaced leaf3" + correct}},
		"a spine is missing":         {func(f *plan.Fabric) { remove(t, f, "spine4") }, []string{"node-missing spine4 Check the power and the cables."}},
	} {
		f := built(t)
		c.change(f)
		configtest.Equal(t, name, remedies(design(t), f), c.want)
	}
	f := built(t)
	plan.SetGUID(node(t, f, "leaf3"), 0xabc0)
	configtest.Equal(t, "another GUID", remedies(built(t), f), []string{"node-replaced leaf3" + correct})
	nodename.FromGUID(node(t, f, "leaf3"))
	configtest.Equal(t, "another GUID and no name", remedies(built(t), f), []string{"node-replaced leaf3" + correct})
}

func TestOtherSchemesOfNames(t *testing.T) {
	for _, c := range []struct {
		switches, hosts string
		want            []compare.OtherName
	}{
		{"ib-", "", []compare.OtherName{{"leaf1", "ib-leaf1"}}},
		{"", "dgx-", []compare.OtherName{{"node1", "dgx-NODE1.lab"}}},
		{"ib-", "dgx-", []compare.OtherName{{"leaf1", "ib-leaf1"}, {"node1", "dgx-NODE1.lab"}}},
	} {
		f := built(t)
		for i := range f.Nodes {
			if n := &f.Nodes[i]; n.Host == "" {
				n.Name = c.switches + n.Name
			} else {
				n.Host, n.Name = c.hosts+n.Host, c.hosts+n.Name
			}
		}
		configtest.Equal(t, "as planned", compare.Tasks(design(t), f, false), compare.Result{OtherNames: c.want})
		swap(t, f, c.switches+"leaf1:2", c.switches+"leaf2:2")
		configtest.Equal(t, "rails swapped", remedies(design(t), f), []string{
			fmt.Sprintf("cables-swapped %[1]s/mlx5_4:1 Swap the cables at %[1]s/mlx5_4:1 and %[1]s/mlx5_0:1.", c.hosts+"NODE2.lab"),
		})
	}
	other := configtest.Parse(t, "version: 1\ntorus: {size: [3, 3]}")
	for i := range other.Nodes {
		plan.SetGUID(&other.Nodes[i], ib.GUID(0x1000+16*i))
		nodename.FromDescription(&other.Nodes[i], fmt.Sprint("other", i))
	}
	configtest.Equal(t, "another cluster", compare.Tasks(design(t), (*plan.Fabric)(other), false).Unrelated, true)
}

// TestTasksRestoreThePlan does what the tasks say to a scrambled fabric.
func TestTasksRestoreThePlan(t *testing.T) {
	random, planned := rand.New(rand.NewPCG(3, 4)), design(t)
	for range 300 {
		f := built(t)
		for range 1 + random.IntN(3) {
			a, b := &f.Links[random.IntN(len(f.Links))], &f.Links[random.IntN(len(f.Links))]
			if a.B, b.B = b.B, a.B; random.IntN(4) == 0 {
				a.A, b.B = b.B, a.A
			}
		}
		cables := map[compare.Cable]bool{}
		set := func(c compare.Cable, there bool) {
			cables[compare.Cable{From: min(c.From, c.To), To: max(c.From, c.To)}] = there
		}
		for _, l := range f.Links {
			set(compare.Cable{From: f.PortName(l.A), To: f.PortName(l.B)}, true)
		}
		for _, task := range compare.Tasks(planned, f, false).Tasks {
			for _, c := range task.Wrong {
				set(c, false)
			}
			for _, c := range task.Right {
				set(c, true)
			}
		}
		var got []string
		for c, there := range cables {
			if there {
				got = append(got, c.String())
			}
		}
		var want []string
		for _, l := range built(t).Links {
			a, b := f.PortName(l.A), f.PortName(l.B)
			want = append(want, min(a, b)+" to "+max(a, b))
		}
		if configtest.Equal(t, "cables", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))); t.Failed() {
			return
		}
	}
}
