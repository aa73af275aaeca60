package export_test

import (
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/topology"
)

func TestDumpIsWrittenAsIbnetdiscoverDoes(t *testing.T) {
	want := strings.Replace(configtest.NetDump, "generated on a test", "written by softib\n#", 1)
	want = strings.Replace(want, "caguid=0xc00", "sysimgguid=0xc00\ncaguid=0xc00", 1)
	configtest.Equal(t, "text", configtest.Written(t, configtest.Parse(t, configtest.NetDump), topology.Ibnetdiscover), want)
}

func TestADescriptionCannotAddLinesToADump(t *testing.T) {
	f := topology.Default()
	f.Nodes[0].Description = "x\"\nSwitch 1 \"S-1\"\n"
	again := configtest.Parse(t, configtest.Written(t, f, topology.Ibnetdiscover))
	configtest.Equal(t, "nodes", len(again.Nodes), len(f.Nodes))
}

func TestDot(t *testing.T) {
	f := configtest.Parse(t, `{version: 1, switches: 'a"b\', hosts: {name: h, adapters: [{}, {}]}, links: 'h/softib[0-1] a"b\'}`)
	configtest.Equal(t, "text", configtest.Written(t, f, topology.Dot), `graph fabric {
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
		_, got, _ := strings.Cut(configtest.Written(t, configtest.Parse(t, "version: 1\n"+text), topology.Slurm), "\n")
		configtest.Equal(t, "topology.conf", got, want)
	}
}

func TestTheTwoFormsOfOneClusterDoNotDiffer(t *testing.T) {
	configtest.Equal(t, "changes", topology.Diff(configtest.Parse(t, configtest.NetDump), configtest.Parse(t, configtest.PortList)), nil)
	configtest.Equal(t, "changes", topology.Diff(configtest.Parse(t, configtest.PortList), configtest.Parse(t, configtest.NetDump)), nil)
}
