//go:build linux

package doctor

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/test/browser"
	"github.com/softib/softib/test/harness"
)

// asBuilt turns the dump of a design into that of a real cluster, which has other GUIDs and device names.
var asBuilt = strings.NewReplacer("-02", "-a0", "=0x2", "=0xa0", "(2", "(a0", " softib", " mlx5_")

func TestAClusterEqualsItsDesign(t *testing.T) {
	f := harness.New(t, harness.Config{})
	for _, design := range []string{
		"rail --nodes 16 --rails 4 --ports 16", "rail --nodes 40 --rails 4 --ports 16 --hosts-per-pod 16",
		"--nodes 100 --ports 8", "--nodes 300 --ports 24 --director 144", "--nodes 72 --ports 24 --rate 4xDDR --split",
		"--nodes 233 --ports 24 --blocking 2 --director 144",
	} {
		f.Softib(strings.Fields("design " + design + " -o plan.yaml --cable-list cables.csv")...).Output()
		f.WriteFile("built.topo", asBuilt.Replace(f.Softib("topo", "convert", "plan.yaml", "--to", "ibnetdiscover").Output()))
		for _, args := range []string{"", "--plan plan.yaml", "--plan cables.csv"} {
			if out := findings(t, f, strings.Fields("-f built.topo "+args)...); out != "" {
				t.Errorf("design %s, doctor %s:\n%s", design, args, out)
			}
		}
		for _, files := range []string{"plan.yaml built.topo", "cables.csv built.topo", "cables.csv cables.csv"} {
			harness.Contains(t, f.Softib(strings.Fields("topo diff "+files)...).Output(), "No node or cable differs.")
		}
	}
}

const hostsOfDefault = "Host;Switch;Port\nnode1;leaf1;2\nnode2;leaf1;1\nnode3;leaf2;1\nnode4;leaf2;2\n"

func TestTheRunningFabricAgainstASheet(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	f.WriteFile("hosts.csv", hostsOfDefault)
	r := f.Softib("doctor", "--plan", "hosts.csv").Run()
	harness.Contains(t, r.Stdout, "cables-swapped", "Swap the cables at leaf1:1 and leaf1:2.")
	harness.Contains(t, r.Stderr, "the plan has no cable between switches, so the 4")
	f.Softib("doctor", "--plan", "hosts.csv", "--html", "hosts.csv").Fails("is a file being read")
	f.Softib("doctor", "-f", "hosts.csv").Fails("give it as the plan")
	f.WriteFile("topology.conf", "SwitchName=leaf1 Nodes=node[1-2]\n")
	f.Softib("doctor", "--plan", "topology.conf").Fails("has no ports to compare")
	f.WriteFile("notes.txt", "ask Facilities\n")
	f.Softib("doctor", "--plan", "notes.txt").Fails("notes.txt", "no row of headings")
}

func TestRealClusters(t *testing.T) {
	f := harness.New(t, harness.Config{})
	out := findings(t, f, "-f", harness.Data(t, "topologies/topograph-ndr.topo"))
	harness.Contains(t, out, "absent-leaf A10-P1-IBSPINE-01:5 no leaf has rail HCA-5 of the 10 hosts")
	if n := strings.Count(out, "it has 3 rails of 4"); n != 10 {
		t.Errorf("%d hosts lack a rail:\n%s", n, out)
	}
	// Slurm gets Selene's leaves, spines and cores, under a root that is not a real switch.
	height, tallest := map[string]int{}, 0
	for line := range strings.Lines(f.Softib("topo", "convert", harness.Data(t, "topologies/selene-compute-2021.topo"), "--to", "slurm").Output()) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[0] != "SwitchName=root" {
			name, level := strings.TrimPrefix(fields[0], "SwitchName="), 1
			if below, ok := strings.CutPrefix(fields[1], "Switches="); ok {
				names, _ := hostlist.ExpandList(below)
				for _, lower := range names {
					level = max(level, height[lower]+1)
				}
			}
			height[name], tallest = level, max(tallest, level)
		}
	}
	if tallest != 3 {
		t.Errorf("Selene has %d tiers for Slurm", tallest)
	}
}

func TestThePageKeepsTextAsText(t *testing.T) {
	const markup = `</title></svg><img src=x onerror="document.title='run'"><b>`
	f := harness.New(t, harness.Config{})
	f.WriteFile("<i>.csv", hostsOfDefault+`"`+strings.ReplaceAll(strings.ReplaceAll(markup, `"`, `""`), "/", "")+`";leaf2;7`+"\n")
	dump := f.Softib("topo", "convert", "--to", "ibnetdiscover").Output()
	f.WriteFile("built.topo", strings.ReplaceAll(dump, "node4 softib0", markup))
	page := filepath.Join(t.TempDir(), "report.html")
	f.Softib("doctor", "-f", "built.topo", "--plan", "<i>.csv", "--html", page).Run()

	p := browser.Start(t)
	p.OpenFile(page)
	harness.Contains(t, p.Text("body"), "<i>.csv", "</title></svg><img src=x", "<title><svg><img src=x", "Swap the cables at leaf1:1 and leaf1:2.")
	if n := browser.Eval[int](p, `document.querySelectorAll("img, b, i, script").length`); n != 0 {
		t.Errorf("the page has %d elements that came from users' text", n)
	}
	if n := browser.Eval[int](p, `document.querySelectorAll("svg rect").length`); n != 4 {
		t.Errorf("the map has %d switches", n)
	}
	p.Press("Show on the map")
	p.Until(`document.querySelector("svg .mark:target circle")`)
}
