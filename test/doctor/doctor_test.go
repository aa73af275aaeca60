//go:build linux

package doctor

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// findings returns a line for each, as "KIND NODE:PORT EVIDENCE".
func findings(t *testing.T, f *harness.Fabric, args ...string) (lines string) {
	t.Helper()
	r := f.Softib(append([]string{"doctor", "--json"}, args...)...).Run()
	var list []struct {
		Kind, Node, Evidence, Remedy string
		Port                         int
	}
	if err := json.Unmarshal([]byte(r.Stdout), &list); err != nil || r.Status != min(len(list), 1) {
		t.Fatalf("doctor: %v: %s", err, r)
	}
	for _, x := range list {
		if lines += fmt.Sprintf("%s %s:%d %s\n", x.Kind, x.Node, x.Port, x.Evidence); x.Remedy == "" {
			t.Errorf("%s has no remedy", x.Kind)
		}
	}
	return lines
}

func TestHealthyFabricsGiveNoOutput(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	f.Pair("node3", "node1", "ib_write_bw", "-F", "-n", "100")
	if out := f.Softib("doctor").Output(); out != "" {
		t.Errorf("doctor says:\n%s", out)
	}
	for _, name := range []string{"back-to-back", "leaf-spine", "fat-tree", "rail", "torus", "dragonfly", "routers"} {
		if out := findings(t, f, "-f", filepath.Join(harness.Root(), "examples", name+".yaml")); out != "" {
			t.Errorf("of %s, doctor says:\n%s", name, out)
		}
	}
}

func TestDumpWithA1xLink(t *testing.T) {
	out := findings(t, harness.New(t, harness.Config{}), "-f", harness.Data(t, "topologies/manpage-2007.topo"))
	harness.Contains(t, out, "slow-link ", "runs at 1xSDR, where similar ports at both ends run at 4xSDR")
}

const ring = `
version: 1
torus: {size: [5], hosts-per-switch: 1}
routing: {engine: minhop, allow-credit-loops: true}
`

const tenants = `
version: 1
leaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 2}
partitions:
  - {name: red, pkey: 0x10, full: [node1], index0: true}
  - {name: blue, pkey: 0x20, full: [node3], index0: true}
`

func TestEachPlantedFaultIsNamed(t *testing.T) {
	flap := strings.Repeat("link down leaf2:4;link up leaf2:4;", 3)
	for _, c := range []struct {
		name, file, commands string
		traffic              []string
		want                 []string
	}{
		{"width", "", "link degrade leaf1:3 --width 1x", nil, []string{"slow-link leaf1:3 the link to spine1:1 runs at 1xQDR, and both ports can do 4xQDR"}},
		{"speed", "", "link degrade node2 --speed SDR", nil, []string{"slow-link node2/softib0:1", "runs at 4xSDR"}},
		{"errors", "", "link degrade node3 --ber 1e-5", []string{"ibv_rc_pingpong", "-e", "-n", "25", "-m", "4096"}, []string{"errors ", "PortRcvErrors is"}},
		{"flapping", "", flap, nil, []string{"flapping ", "has gone down 3 times"}},
		{"uplinks", "", "link down leaf1:4", nil, []string{"link-down leaf1:4", "uplinks leaf1:0 uplinks: 1 for 2 ports below"}},
		{"unreachable", "", "link down leaf2:3 leaf2:4", nil, []string{"unreachable ", "paths fail"}},
		{"manager", "", "sm stop", nil, []string{"no-manager leaf1:0"}},
		{"parts", "", "node fail spine2 fan3;node fail leaf1 supply1", nil, []string{"part spine2:0 fan3 has failed", "part leaf1:0 supply1 has failed"}},
		{"credit loop", ring, "", nil, []string{"credit-loop switch", "can deadlock"}},
		{"partition", tenants, "", []string{"ibv_ud_pingpong", "-e", "-n", "1"}, []string{"partition leaf2:1", "not in partition 0x0010"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := harness.Up(t, harness.Config{Text: c.file})
			for command := range strings.SplitSeq(c.commands, ";") {
				if command != "" {
					f.Softib(strings.Fields(command)...).Output()
				}
			}
			if c.traffic != nil {
				f.StartPair("node3", "node1", c.traffic...)
			}
			harness.EventuallyContains(t, func() string { return findings(t, f) }, c.want...)
		})
	}
}

func TestRepairsAreNotFlaps(t *testing.T) {
	fabrics := map[string]*harness.Fabric{
		"whole":    harness.Up(t, harness.Config{}),
		"in parts": harness.UpParts(t, harness.PartConfigs(t, 2, harness.Config{}))[0],
	}
	for name, f := range fabrics {
		for range 3 {
			// In parts, one of the two cables leads to the other part.
			f.Softib("link", "degrade", "leaf1:3", "leaf1:4", "--width", "1x").Output()
			f.Softib("link", "repair", "leaf1:3", "leaf1:4").Output()
		}
		if out := findings(t, f); strings.Contains(out, "flapping") {
			t.Errorf("%s, doctor says:\n%s", name, out)
		}
	}
}

func TestResetClearsFindingsAndOnlyThose(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	f.Softib("link", "degrade", "leaf2:4", "--width", "1x").Output()
	f.Softib("link", "repair", "leaf2:4").Output()
	f.Softib("counter", "set", "node1", "SymbolErrorCounter=50", "PortXmitData=70000000000").Output()
	f.Softib("counter", "set", "node2", "PortRcvErrors=50").Output()
	harness.Contains(t, findings(t, f), "errors node1/", "errors node2/")

	// The monitor cannot read the new counters of a port that is cut off.
	f.Softib("link", "down", "node1").Output()
	f.Softib("counter", "reset", "node1").Output()
	if out := findings(t, f); strings.Contains(out, "errors node1/") || !strings.Contains(out, "errors node2/") {
		t.Errorf("after a reset of node1, doctor says:\n%s", out)
	}
	harness.Contains(t, f.Softib("counter", "show", "node1").Output(), "700000")
	f.Softib("link", "up", "node1").Output()
	f.Softib("counter", "reset").Output()
	f.Softib("doctor").Output()

	// The repair before the reset must not hide the flaps after it.
	for range 3 {
		f.Softib("link", "down", "leaf2:4").Output()
		f.Softib("link", "up", "leaf2:4").Output()
	}
	harness.Contains(t, findings(t, f), "has gone down 3 times")
}

func TestANodeWithNoPowerHasNoReadings(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	harness.Contains(t, f.Softib("node", "parts", "spine2").Output(), "9000 rpm")
	f.Softib("node", "down", "spine2").Output()
	harness.Contains(t, f.Softib("node", "parts", "spine2").Output(), "does not answer")
	f.Softib("node", "up", "spine2").Output()
	harness.Eventually(t, "the fans run again", func() bool { return strings.Contains(f.Softib("node", "parts", "spine2").Output(), "9000 rpm") })
}

func TestCongestionTreeAndTop(t *testing.T) {
	f := harness.Up(t, harness.Config{Args: []string{"--pace", "0.001"}})
	for _, from := range []string{"node1", "node2"} {
		f.StartPair("node3", from, "ib_send_bw", "-F", "-e", "-u", "20", "-n", "1000000")
	}
	// A reading that spans a stall of the machine may show no congestion.
	harness.EventuallyContains(t, func() string { return findings(t, f) },
		"congestion ", "it is the root of a congestion tree", "node1/softib0:1", "node2/softib0:1")
	harness.EventuallyContains(t, func() string { return f.Softib("top", "-n", "1", "--by", "waiting").Output() },
		"16 ports, of which 0 do not answer", "congested")
}

func TestPollingCrossesTheFabric(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	capture := f.Capture("node4")
	f.Softib("node", "fail", "leaf2", "fan9").Fails("has no part", "fan4")
	f.Softib("node", "fail", "node4", "temperature1").Output()
	harness.Contains(t, f.Softib("node", "parts", "node4").Output(), "temperature1 FAILED (95 °C)", "softib 1-port adapter")
	f.Softib("doctor").Fails("temperature1") // it polls twice
	if got := harness.Tshark(t, capture.Stop(), "infiniband.mad.mgmtclass == 4 && infiniband.mad.method == 0x81", "infiniband.mad.attributeid"); len(got) < 2 {
		t.Errorf("the capture has these answers of the performance agent: %v", got)
	}
	f.Softib("link", "down", "node4").Output()
	harness.Eventually(t, "top misses the port", func() bool {
		return strings.Contains(f.Softib("top").Output(), "node4/softib0: stopped answering")
	})
}

func TestTheMonitorAsksTheAdministrator(t *testing.T) {
	// Only the questions of a part without the master cross a cable.
	f := harness.UpParts(t, harness.PartConfigs(t, 2, harness.Config{}))[1]
	capture := f.Capture("leaf2", "--filter", "class=sa")
	if out := findings(t, f); out != "" {
		t.Errorf("doctor says:\n%s", out)
	}
	const getTable, nodeRecord = 0x12, 0x11
	if len(harness.Tshark(t, capture.Stop(), fmt.Sprintf("infiniband.mad.method == %d && infiniband.mad.attributeid == %d", getTable, nodeRecord))) == 0 {
		t.Error("the second part's monitor did not ask for the nodes")
	}
}

func TestAnAddedHostIsExaminedToo(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	f.Softib("link", "down", "node4").Output()
	f.Softib("host", "add", "late", "leaf2:2").Output()
	f.Softib("counter", "set", "late", "SymbolErrorCounter=50").Output()
	harness.Contains(t, findings(t, f), "errors late/softib0:1 on the link from leaf2")
}
