package fabricfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/topology"
)

const explicit = `version: 1
rate: 4xEDR
switches:
  - name: leaf[1-2]
    ports: 8
  - spine1
hosts:
  - n[01-04]
  - name: big
    adapters: [{name: mlx5_0, ports: 2, guid: 0x100}, {}]
links:
  - n[01-04] leaf[1-2]
  - big/mlx5_0:[1-2] leaf[1-2]:1 2xHDR
  - from: leaf[1-2]
    to: spine1
    count: 2
    mtu: 2048
    lanes: 4
    cable: {kind: fibre, length: 30 m, connector: MPO}
`

const managed = explicit + `guests:
  - {name: vm1, at: n01, quota: {qps: 16}}
managers: [n01, {at: spine1, priority: 0, stay: true}]
subnet: {lmc: 1, sweep: 5s, timeout: 0, prefix: 0xfec0000000000007}
routing: {engine: ftree, roots: spine1}
keys: {m-key: 0xffffffffffffffff, protection: 2, lease: 60s}
partitions:
  - {name: "a: b", pkey: 0x8001, full: ["n[01-02]", vm1], limited: big, ipoib: true, mtu: 4096, rate: 2.5}
  - {name: "null", both: ALL_CAS, groups: {mgid: "ff12:401b::1", sl: 3}}
qos:
  sl-to-vl: [0, 1]
  low: ["0:192", "1:64"]
  switches: {high-limit: 0}
  rules: [{services: 0x10000-0x1ffff, sl: 1}]
aliases: {n02: 0x777}
addresses: {n03: 127.9.9.9}
`

func TestRangesAndFreePorts(t *testing.T) {
	f := configtest.Parse(t, explicit)
	configtest.Equal(t, "cables", configtest.Cables(f), []string{
		"big/mlx5_0:1 leaf1:1 2xHDR", "big/mlx5_0:2 leaf2:1 2xHDR",
		"leaf1:4 spine1:1 4xEDR", "leaf1:5 spine1:2 4xEDR", "leaf2:4 spine1:3 4xEDR", "leaf2:5 spine1:4 4xEDR",
		"n01/softib0:1 leaf1:2 4xEDR", "n02/softib0:1 leaf1:3 4xEDR", "n03/softib0:1 leaf2:2 4xEDR", "n04/softib0:1 leaf2:3 4xEDR",
	})
	last := f.Links[len(f.Links)-1]
	configtest.Equal(t, "link", topology.Link{MTU: last.MTU, Lanes: last.Lanes, Cable: last.Cable}, topology.Link{MTU: 2048, Lanes: 4, Cable: topology.Cable{Medium: topology.Fibre, Length: 30, Connector: topology.MPO, Repeaters: 0, Split: false}})
	configtest.Equal(t, "port GUIDs", f.Nodes[4].PortGUIDs, []topology.GUID{0, 0x101, 0x102})
	configtest.Equal(t, "second adapter", f.Nodes[5].Name, "big/softib1")
}

func TestMeshOfARangeWithItself(t *testing.T) {
	f := configtest.Parse(t, "version: 1\nswitches: s[1-3]\nlinks: {from: 's[1-3]', to: 's[1-3]', mesh: true}")
	configtest.Equal(t, "cables", configtest.Cables(f), []string{"s1:1 s2:1 4xQDR", "s1:2 s3:1 4xQDR", "s2:2 s3:2 4xQDR"})
}

func TestShortFormsAndJSON(t *testing.T) {
	for _, text := range []string{
		"version: 1\nleaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 2, ports: 8}",
		"\ufeff---\r\nversion: '1'\r\nleaf-spine:\r\n  <<: {leaves: 9, spines: 2}\r\n  leaves: 2\r\n  hosts: 4\r\n  ports: 08\r\n...\r\n",
		"```yaml\nversion: 1\nleaf-spine: {leaves: 2, spines: 2, hosts: 4, ports: 8}\n```\n",
		`{"leaf-spine": {"leaves": 2, "spines": 2, "hosts": 4, "ports": 8}, "version": 1}`,
	} {
		configtest.SameFabric(t, configtest.Parse(t, text), topology.Default())
	}
}

func TestALinkChangesTheOneItRestates(t *testing.T) {
	f, err := topology.Load(configtest.Files(t, "top.yaml", "version: 1\nimport: base\nhosts: extra\nlinks: [beta edge 4xEDR, extra edge]", "base", configtest.NetDump))
	if err != nil {
		t.Fatal(err)
	}
	configtest.Equal(t, "cables", configtest.Cables(f), []string{configtest.DumpCables[0], configtest.DumpCables[1], "beta/HCA-1:1 edge:3 4xEDR", "extra/softib0:1 edge:4 4xQDR"})
}

func TestImportErrors(t *testing.T) {
	_, err := topology.Load(configtest.Files(t, "a", "version: 1\nimport: a"))
	configtest.FailsWith(t, err, "a:2: import: imports go more than 8 deep")
	_, err = topology.Load(configtest.Files(t, "a", "version: 1\nimport: b"))
	configtest.FailsWith(t, err, "a:2: import: open ")
	_, err = topology.Load(configtest.Files(t, "a", "version: 1\nimport: b", "b", "version: 1\n\nhots: x"))
	configtest.FailsWith(t, err, "b:3: ")
}

func TestYAMLKeepsEverything(t *testing.T) {
	for _, text := range []string{managed, configtest.NetDump, configtest.PortList, configtest.IbsimNet, strings.ReplaceAll(configtest.NetDump, "beta HCA-1", "é\\ \"x\"\t: #")} {
		f := configtest.Parse(t, text)
		out := configtest.Written(t, f, topology.YAML)
		again := configtest.Parse(t, out)
		configtest.SameFabric(t, again, f)
		configtest.Equal(t, "sections", again.Sections, f.Sections)
		configtest.Equal(t, "text", configtest.Written(t, again, topology.YAML), out)
	}
}

func TestPolicy(t *testing.T) {
	f := configtest.Parse(t, managed)
	p, x := f.Policies()[0], topology.NewIndex(f)
	configtest.Equal(t, "settings", p.Settings, topology.Settings{Prefix: 0xfec0000000000007, LMC: 1, Sweep: 5 * time.Second, Timeout: new(uint8(0))})
	configtest.Equal(t, "default partition", p.Partitions[0], topology.Partition{Name: "default", PKey: 0x7fff, Full: []string{"SELF"}, Limited: []string{"ALL"}})
	configtest.Equal(t, "keys", []topology.PKey{p.Partitions[1].PKey, p.Partitions[2].PKey}, []topology.PKey{1, 2})
	configtest.Equal(t, "tables", p.QoS.TablesFor(topology.Switch, 1), topology.Tables{SLToVL: []uint8{0, 1}, Low: []topology.Weight{{VL: 0, Weight: 192}, {VL: 1, Weight: 64}}, HighLimit: new(uint8(0))})
	configtest.Equal(t, "high limit of port 0", p.QoS.TablesFor(topology.Switch, 0).HighLimit, nil)
	set, err := x.Select([]string{"n[01-02]", "vm1", "big/mlx5_0:2", "leaf1:3", "0x5-0x9", "ALL_ROUTERS"})
	configtest.Equal(t, "error", err, nil)
	configtest.Equal(t, "GUIDs", set.GUIDs, map[topology.GUID]bool{
		f.Nodes[0].PortGUID(1): true, f.Nodes[1].PortGUID(1): true, f.Guests[0].PortGUID(): true, 0x102: true, f.Nodes[6].GUID: true,
	})
	configtest.Equal(t, "Has", []bool{set.Has(9, topology.Adapter, false), set.Has(10, topology.Adapter, true), set.Has(10, topology.Router, false)}, []bool{true, false, true})
}

const routed = `version: 1
switches: s[1-3]
routers: {name: r, ports: 3}
links: ["r s[1-3]"]
`

func TestRoutedSubnetsGetTheirOwnPrefixes(t *testing.T) {
	policies := configtest.Parse(t, routed+"routing: updown\nsubnets: {at: s2, prefix: 0xfec0000000000001, routing: minhop}").Policies()
	for i, want := range []topology.Policy{
		{Settings: topology.Settings{Prefix: 0xfec0000000000002}, Routing: topology.Routing{Engine: "updown"}},
		{Settings: topology.Settings{Prefix: 0xfec0000000000001}, Routing: topology.Routing{Engine: "minhop"}},
		{Settings: topology.Settings{Prefix: 0xfec0000000000003}, Routing: topology.Routing{Engine: "updown"}},
	} {
		want.Partitions = plan.CompletePartitions(nil)
		configtest.Equal(t, "policy", policies[i], want)
	}
}

func TestYAMLErrors(t *testing.T) {
	const base = "version: 1\nleaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 2}\n"
	for text, want := range map[string]string{
		"hosts: a":                                          "f:1: the file does not give its version",
		"version: 3\nnew-key: 1":                            "f:1: version: this softib reads versions 1 and 2",
		"version: 1":                                        "f: the fabric has no nodes",
		base + "swiches: a":                                 `f:3: the file has no key "swiches": did you mean switches?`,
		base + "hosts: [n[1-2]]":                            "put a range in quotes",
		base + "hosts:\n  - a\n  - node1":                   "f:5: two nodes are named node1/softib0",
		base + "hosts: a/b":                                 `f:3: "a/b" cannot name a host`,
		base + "hosts: n[4-1]":                              "f:3: hosts[0]: \"n[4-1]\" has a bad range",
		base + "hosts: n[1-999][1-999]":                     "more than the limit of 250000 names",
		base + "switches: {name: s, ports: -1}":             "f:3: s has -1 ports",
		base + "fat-tree: {ports: 4}":                       "f:3: fat-tree: the fabric already comes from leaf-spine",
		base + "import: x":                                  "f:3: import: only a fabric that is read from a file",
		base + "links:\n  - leaf1 nowhere":                  `f:4: links[0]: there is no host, switch or GUID "nowhere"`,
		base + "links:\n  - leaf1:9 leaf2":                  "f:4: links[0]: leaf1 has no port 9",
		base + "links:\n  - leaf1 leaf2":                    "f:4: links[0]: leaf1 has no free port",
		base + "links:\n  - leaf1:1 leaf2:1":                "f:4: leaf1:1 has two cables",
		base + "links:\n  - node[1-3] leaf[1-2]":            "f:4: links[0]: 3 ends cannot be shared evenly among 2",
		base + "managers: [node1, node1]":                   "f:3: managers[1].at: node1/softib0:1 already has a manager",
		base + "managers: {at: node1, priority: 16}":        "f:3: managers[0].priority: want 0 to 15, not 16",
		base + "routing: fatree":                            "f:3: routing.engine: \"fatree\" is not a routing engine: did you mean fattree?",
		base + "subnet: {mtu: 1500}":                        "f:3: subnet.mtu: 1500 is not an MTU",
		base + "partitions:\n- pkey: 1\n- pkey: 0x8001":     "f:5: partitions[1].pkey: 0x0001 is already the key of partitions[0]",
		base + "partitions:\n- full:\n  - node1\n  - node9": "f:6: partitions[0].full[1]: there is no host",
		base + "qos: {low: '15:1'}":                         "f:3: low: \"15:1\" is not VL:WEIGHT",
		base + "guests: {name: node1, at: node2}":           "f:3: guests[0]: the name node1 is already in use",
		base + "guests: {name: g, at: leaf1}":               "f:3: guests[0].at: leaf1 is not the adapter of a host",
		base + "aliases: {node1: 5, node2: 5}":              "f:3: aliases.node2: the GUID 0x0000000000000005 is zero or already in use",
		base + "addresses: {node1: 10.0.0.1}":               "f:3: addresses.node1: 10.0.0.1 is not in 127.0.0.0/8",
		base + "links:\n- {from: node1, to: leaf1, cable: {kind: copper, length: 6}}": "f:4: the link from node1/softib0:1 to leaf1:1: 6 m of copper is beyond its reach of 5 m at 4xQDR: use active-optical",
		routed + "subnets: [{at: s1, prefix: 1}, {at: s2, prefix: 1}]":                "f:5: subnets[1].prefix: two subnets have the prefix 0x1",
		"version: 1\nfat-tree: {ports: 64}":                                           "f:2: fat-tree: 5120 switches and 65536 adapter ports need 70656 LIDs",
		"version: 1\nfat-tree: {ports: 12}\nsubnet: {lmc: 7}":                         "f:3: subnet.lmc: an LMC of 7 needs 55476 LIDs",
	} {
		_, err := topology.Parse("f", []byte(text))
		configtest.FailsWith(t, err, want)
	}
}

func TestAnUnknownMemberGUIDIsAWarning(t *testing.T) {
	f := configtest.Parse(t, explicit+"partitions:\n- full: [0x101, 0x999]")
	configtest.Equal(t, "warnings", configtest.Warnings(f), "f:21: partitions[0].full[1]: no port of the fabric has the GUID 0x999\n")
}

func TestExamples(t *testing.T) {
	names, err := filepath.Glob("../../../examples/*.yaml")
	if err != nil || len(names) == 0 {
		t.Fatal("no examples", err)
	}
	for _, name := range names {
		if f, err := topology.Load(name); err != nil {
			t.Error(err)
		} else {
			configtest.Equal(t, "warnings", configtest.Warnings(f), "")
		}
	}
}

// TestManual loads each whole fabric that the manual shows.
func TestManual(t *testing.T) {
	page, err := os.ReadFile("../../../docs/fabric-file.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := strings.Split(strings.ReplaceAll(string(page), "\r", ""), "```yaml\n")[1:]
	if len(blocks) == 0 {
		t.Fatal("no YAML in the manual")
	}
	for _, block := range blocks {
		block, _, _ = strings.Cut(block, "```")
		if !strings.HasPrefix(block, "version") {
			block = "version: 1\nleaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 2}\n" + block
		}
		if !strings.Contains(block, "import:") {
			configtest.Equal(t, "warnings", configtest.Warnings(configtest.Parse(t, block)), "")
		}
	}
}

func FuzzYAML(f *testing.F) {
	configtest.FuzzParse(f, managed, routed, "version: 1\ntorus: {size: [2, 3]}", "version: 1\ndragonfly: {switches-per-group: 2}", "version: 1\nrail: {hosts: 2, rails: 2, ports: 4}")
}
