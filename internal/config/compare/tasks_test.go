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
		"a cable is missing":         {func(f *plan.Fabric) { f.Links = f.Links[:len(f.Links)-1] }, []string{"cable-missing leaf8:8 Connect, reseat or replace it."}},
		"a switch with another name": {func(f *plan.Fabric) { node(t, f, "leaf3").Name = "switch-a1b2c3" }, []string{"node-replaced leaf3" + correct}},
		"a spine is missing": {func(f *plan.Fabric) {
			last := len(f.Nodes) - 1
			f.Nodes, f.Links = f.Nodes[:last], slices.DeleteFunc(f.Links, func(l plan.Link) bool { return l.B.Node == last })
		}, []string{"node-missing spine4 Check the power and the cables."}},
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
