//go:build linux

package clusterfiles

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/test/harness"
	"github.com/softib/softib/topology"
)

func TestMain(m *testing.M) { harness.Main(m) }

func load(t *testing.T, path string) *topology.Fabric {
	t.Helper()
	f, err := topology.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// shell runs a script on a host.
func shell(f *harness.Fabric, host, script string) string {
	cmd := f.On(host, "sh", "-ec", script).Setenv("OSM_TMP_DIR="+f.Work, "OSM_CACHE_DIR="+f.Work)
	cmd.Timeout = 30 * time.Minute
	return cmd.Output()
}

// cables lists the cables of the first host's subnet by their ports' GUIDs, with each rate or without.
func cables(f *topology.Fabric, from topology.GUID, rates bool) (lines []string) {
	inSubnet := map[int]bool{}
	for _, s := range f.Subnets() {
		if slices.ContainsFunc(s.EndPorts, func(e topology.Endpoint) bool { return f.Nodes[e.Node].PortGUID(e.Port) == from }) {
			for _, i := range s.Switches {
				inSubnet[i] = true
			}
		}
	}
	for _, l := range f.Links {
		var ends []string
		for _, e := range []topology.Endpoint{l.A, l.B} {
			n := &f.Nodes[e.Node]
			// In the output of iblinkinfo -l, a switch with one port looks like an adapter.
			ends = append(ends, fmt.Sprint(n.Kind == topology.Switch && n.Ports > 1, " ", n.PortGUID(e.Port), " ", strings.TrimSpace(n.Description), ":", e.Port))
		}
		if slices.Sort(ends); rates {
			ends = append(ends, l.Rate.String())
		}
		if inSubnet[l.A.Node] || inSubnet[l.B.Node] {
			lines = append(lines, strings.Join(ends, " - "))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestStockToolsReadBack(t *testing.T) {
	for name, large := range map[string]bool{
		"ufm-lab-2021.topo": false, "manpage-2007.topo": false, "mellanox-2016.topo": false, "treydock-test.ports": false, "ibsim-net.2sw2path4hca2port.net": false,
		"loginoff-fdr10.topo": true, "avakas-2016.ports": true, "topograph-ndr.topo": true, "ufm-director-putty-2021.topo": true, "selene-compute-2021.topo": true,
	} {
		t.Run(name, func(t *testing.T) {
			if large {
				harness.Long(t)
			}
			readBack(t, harness.Data(t, "topologies/"+name))
		})
	}
}

func readBack(t *testing.T, path string) {
	harness.Require(t, "opensm", "iblinkinfo", "ibdiagnet")
	want, f := load(t, path), harness.Up(t, harness.Config{File: path, Args: []string{"--sm", "none"}})
	host := want.Hosts()[0].Name
	from, err := topology.ParseGUID(strings.TrimSpace(shell(f, host, "ibstat -p | head -1")))
	if err != nil {
		t.Fatal(err)
	}
	// ibdiagnet writes its list first. Its later stages need an administrator, and OpenSM has ended by then.
	shell(f, host, `softib snapshot -o unmanaged.json; opensm -o -D 0x43 -f opensm.log --dump_files_dir . >/dev/null
		iblinkinfo >blocks; iblinkinfo -l >lines; softib snapshot -o snapshot.json; ibdiagnet -skip all -o . >ibdiagnet.out`)
	// The first ibdiagnet knows no speed above QDR, and OpenSM none above HDR.
	// The stock tools know FDR10 only on devices that they have an id for.
	hasNDR := slices.ContainsFunc(want.Links, func(l topology.Link) bool { return l.Rate.Speed > topology.HDR })
	hasIDs := want.Nodes[0].DeviceID != 0
	for file, rates := range map[string]bool{"blocks": hasIDs, "lines": hasIDs, "opensm-subnet.lst": hasIDs && !hasNDR, "ibdiagnet.lst": false, "snapshot.json": hasIDs, "unmanaged.json": hasIDs} {
		got, wanted := cables(load(t, filepath.Join(f.Work, file)), from, rates), cables(want, from, rates)
		if i := firstDifference(got, wanted); i >= 0 || len(wanted) == 0 {
			t.Errorf("%s has %d of %d cables; the first that differ:\n%q\n%q", file, len(got), len(wanted), got[max(i, 0):min(i+1, len(got))], wanted[max(i, 0):min(i+1, len(wanted))])
		}
	}
}

func firstDifference(a, b []string) int {
	for i := range max(len(a), len(b)) {
		if i >= len(a) || i >= len(b) || a[i] != b[i] {
			return i
		}
	}
	return -1
}

func TestEachFormatBoots(t *testing.T) {
	for name, text := range map[string]string{
		"iblinkinfo": configtest.LinkInfo, "lst": configtest.LinkList, "net_dump": configtest.PortTables, "db_csv": configtest.Database,
		"snapshot": configtest.Snapshot, "slurm": "SwitchName=edge Nodes=alpha,beta\n",
	} {
		t.Run(name, func(t *testing.T) {
			harness.Contains(t, harness.Up(t, harness.Config{Text: text}).On("beta", "ibhosts").Output(), `"alpha `, `"beta `)
		})
	}
}

// findings returns a line for each, as "KIND NODE:PORT EVIDENCE".
func findings(t *testing.T, f *harness.Fabric, files ...string) (lines string) {
	t.Helper()
	args := []string{"doctor", "--json"}
	for _, file := range files {
		args = append(args, "-f", file)
	}
	r := f.Softib(args...).Run()
	var list []struct {
		Kind, Node, Evidence string
		Port                 int
	}
	if err := json.Unmarshal([]byte(r.Stdout), &list); err != nil || r.Stderr != "" {
		t.Fatalf("doctor: %v: %s", err, r)
	}
	for _, x := range list {
		lines += fmt.Sprintf("%s %s:%d %s\n", x.Kind, x.Node, x.Port, x.Evidence)
	}
	return lines
}

func TestDoctorSeesFaultsInTheToolsOutput(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	shell(f, "node1", "softib snapshot -o before.json; ibnetdiscover >topo; iblinkinfo >links; ibqueryerrors >errors || true")
	if out := findings(t, f, "before.json") + findings(t, f, "topo", "links", "errors"); out != "" {
		t.Errorf("of a healthy fabric, doctor says:\n%s", out)
	}
	f.Softib("link", "down", "node4").Output()
	f.Softib("link", "degrade", "node3", "--width", "1x").Output()
	f.Softib("link", "degrade", "node2", "--ber", "1e-6").Output()
	f.Pair("node2", "node1", "ib_write_bw", "-F", "-n", "400", "-s", "16384", "-u", "10")
	f.Softib("link", "repair", "node2").Output()
	shell(f, "node1", `softib snapshot -o after.json; iblinkinfo >links; ibqueryerrors >errors || true; ibnetdiscover >now`)
	shell(f, "node2", "perfquery -x >perf")
	const slow, damaged = "runs at 1xQDR, and both ports can do 4xQDR", "errors node2/softib0:1 "
	harness.Contains(t, findings(t, f, "topo", "links", "errors"), "link-down leaf2:2 the link to node4", damaged)
	harness.Contains(t, findings(t, f, "links"), slow)
	harness.Contains(t, findings(t, f, "now", "perf"), damaged)
	harness.Contains(t, findings(t, f, "after.json"), "link-down leaf2:2 the port is down, and has had a link", slow, damaged)
	harness.Contains(t, findings(t, f, "after.json", "before.json"), "before.json has the cable, but in after.json", " a second")

	var rates []struct {
		Node    string
		Seconds float64
		Gbps    float64 `json:"rcv_gbps"`
	}
	f.Softib("rates", "before.json", "after.json", "--json").JSON(&rates)
	for _, r := range rates {
		if bytes := r.Gbps * r.Seconds * 1e9 / 8; r.Node == "node2/softib0" && bytes < 400*16384 || r.Node == "node3/softib0" && bytes > 1<<20 {
			t.Errorf("%s received %.0f bytes", r.Node, bytes)
		}
	}
	f.Softib("rates", "topo", "errors").Fails("do not have counters from two times")
}

type snapshotFile struct {
	Managers []struct{ State string }
	Nodes    []struct {
		Description, Firmware, Board string
		Table                        []byte
	}
}

func readSnapshot(t *testing.T, f *harness.Fabric, name string) (s snapshotFile) {
	data, err := os.ReadFile(filepath.Join(f.Work, name))
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSnapshotAgreesWithTheStockTools(t *testing.T) {
	f := harness.Up(t, harness.Config{Model: "connectx6"})
	stock := shell(f, "node1", `softib snapshot -o manager.json; softib snapshot --tables switches -o switches.json
		vendstat -N "$(ibstat | awk '/Base lid/ {print $3}')"; ibroute -D 0,1`)
	a, b := readSnapshot(t, f, "manager.json"), readSnapshot(t, f, "switches.json")
	configtest.Equal(t, "the manager's tables and the switches'", a, b)
	if len(a.Managers) != 1 || a.Managers[0].State != "master" || a.Nodes[0].Firmware == "" || len(a.Nodes[1].Table) < 9 {
		t.Fatalf("%+v", a)
	}
	harness.Contains(t, stock, "fw_version:  "+a.Nodes[0].Firmware, "'"+a.Nodes[0].Board+"'")
	for lid, port := range a.Nodes[1].Table {
		if port != 0xff {
			harness.Contains(t, stock, fmt.Sprintf("0x%04x %03d ", lid, port))
		}
	}
}

func TestSnapshotWithNoLink(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	f.Softib("link", "down", "node1").Output()
	f.On("node1", "sh", "-c", "softib snapshot -o s.json").Fails("the local port's link is down")
	if _, err := os.Stat(filepath.Join(f.Work, "s.json")); err == nil {
		t.Error("a file was written")
	}
}

func TestSnapshotOnlyReads(t *testing.T) {
	f := harness.Up(t, harness.Config{Model: "connectx6"})
	capture := f.Capture("node1")
	shell(f, "node1", "softib snapshot -o a.json; softib snapshot --tables switches -o b.json")
	methods := harness.Tshark(t, capture.Stop(), "infiniband.mad.method", "infiniband.mad.method")
	slices.Sort(methods)
	configtest.Equal(t, "methods: Get, GetTable and their responses", slices.Compact(methods), []string{"0x01", "0x12", "0x81", "0x92"})
}

func TestSnapshotWithAKeyAndASilentNode(t *testing.T) {
	f := harness.Up(t, harness.Config{Text: "version: 1\nleaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 2}\nkeys: {m-key: 0x51c2e7, protection: 2}\n"})
	f.WriteFile("key", "0x51c2e7\n")
	f.Softib("fault", "drop", "node4", "--direction", "in", "--filter", "attr=NodeInfo").Output()
	harness.Contains(t, shell(f, "node1", "softib snapshot --m-key-file key -o s.json 2>&1"), "the node at the other end could not be read at port 2 of", "Wrote 7 nodes")
	r := f.Softib("doctor", "-f", "s.json").Fails("when the snapshot was taken", "leaf2:2: no-answer")
	if strings.Contains(r.Stdout, "unreachable") {
		t.Error(r)
	}
}
