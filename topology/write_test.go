package topology

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/config/plan"
)

func TestDumpIsWrittenAsIbnetdiscoverDoes(t *testing.T) {
	want := strings.Replace(netDump, "generated on a test", "written by softib\n#", 1)
	want = strings.Replace(want, "caguid=0xc00", "sysimgguid=0xc00\ncaguid=0xc00", 1)
	equal(t, "text", written(t, parse(t, netDump), Ibnetdiscover), want)
}

func TestADescriptionCannotAddLinesToADump(t *testing.T) {
	f := Default()
	f.Nodes[0].Description = "x\"\nSwitch 1 \"S-1\"\n"
	again := parse(t, written(t, f, Ibnetdiscover))
	equal(t, "nodes", len(again.Nodes), len(f.Nodes))
}

func TestDot(t *testing.T) {
	f := parse(t, `{version: 1, switches: 'a"b\', hosts: {name: h, adapters: [{}, {}]}, links: 'h/softib[0-1] a"b\'}`)
	equal(t, "text", written(t, f, Dot), `graph fabric {
  "h" [shape=ellipse];
  "a\"b\\" [shape=box];
  "a\"b\\" -- "h" [label="2 × 4xQDR"];
}
`)
}

func TestSlurm(t *testing.T) {
	for text, want := range map[string]string{
		"leaf-spine: {leaves: 2, spines: 1, hosts: 11, ports: 8}\nhosts: io\nlinks: io spine1": `SwitchName=leaf1 Nodes=node[1-6]
SwitchName=leaf2 Nodes=node[7-11]
SwitchName=spine1-hosts Nodes=io
SwitchName=spine1 Switches=leaf[1-2],spine1-hosts
`,
		"torus: {size: 2}": `SwitchName=switch1 Nodes=node1
SwitchName=switch2 Nodes=node2
# Not a real switch: Slurm runs a job only on hosts that are under one.
SwitchName=root Switches=switch[1-2]
`,
	} {
		_, got, _ := strings.Cut(written(t, parse(t, "version: 1\n"+text), Slurm), "\n")
		equal(t, "topology.conf", got, want)
	}
}

func TestCompress(t *testing.T) {
	equal(t, "list", hostlist.Compress([]string{"a", "n08", "n09", "n10", "n12", "x9", "x10", "y1"}), "a,n[08-10,12],x[9-10],y1")
}

func TestDiff(t *testing.T) {
	before, after := Default(), Default()
	equal(t, "no change", Diff(before, after), nil)
	after.Links[0].B, after.Links[1].B = after.Links[1].B, after.Links[0].B
	after.Links[4].Rate, after.Links[5].Rate = Rate{1, QDR}, Rate{4, EDR}
	after.Links = slices.Delete(after.Links, 7, 8)
	plan.SetGUID(&after.Nodes[2], 0x100)
	after.Connect(Endpoint{after.AddHost("new"), 1}, Endpoint{5, 8}, Rate{})
	var got []string
	for _, c := range Diff(before, after) {
		got = append(got, fmt.Sprint(c.Kind, " ", c.At, " ", c.After))
	}
	equal(t, "changes", got, []string{
		"node-replaced node3/softib0 0x0000000000000100",
		"node-added new/softib0 " + after.Nodes[8].GUID.String(),
		"cable-missing leaf2:4 ",
		"cable-moved node1/softib0:1 leaf1:2",
		"cable-moved node2/softib0:1 leaf1:1",
		"cable-degraded leaf1:3 spine1:1",
		"cable-upgraded leaf1:4 spine2:1",
		"cable-added new/softib0:1 leaf2:8",
	})
	equal(t, "the reverse", Diff(after, before)[0], Change{Kind: NodeMissing, At: "new/softib0", Before: after.Nodes[8].GUID.String()})
}

func TestTheTwoFormsOfOneClusterDoNotDiffer(t *testing.T) {
	equal(t, "changes", Diff(parse(t, netDump), parse(t, portList)), nil)
	equal(t, "changes", Diff(parse(t, portList), parse(t, netDump)), nil)
}
