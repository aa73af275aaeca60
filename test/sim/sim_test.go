//go:build linux

package sim

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestCommand(t *testing.T) {
	f := harness.New(t, harness.Config{})
	var got struct {
		Packets, Dropped int
		Seconds          float64
	}
	f.Softib("sim", "--pattern", "shift", "--size", "2000000", "--mtu", "2048", "--seed", "7", "--json", "--csv", "r.csv", "--html", "r.html").JSON(&got)
	if want := (2e6 + 977*26) / 4e9; got.Packets != 4*977 || got.Dropped != 0 || math.Abs(got.Seconds/want-1) > 0.002 {
		t.Errorf("got %+v, want %g s", got, want)
	}
	for name, want := range map[string]string{"r.csv": "shift,shift,finished,7,2048,2000000,4,", "r.html": "Bandwidth over time"} {
		text, _ := os.ReadFile(filepath.Join(f.Work, name))
		harness.Contains(t, string(text), want)
	}
	harness.Contains(t, f.Softib("sim", "--pattern", "pingpong", "--host", "pcie2", "--count", "2").Output(), "size=1MiB", "N/2 of pingpong")
	harness.Contains(t, f.Softib("sim", filepath.Join(harness.Root(), "examples", "sim", "deadlock.yaml")).Output(), "deadlock in the credit loop switch")
	harness.Contains(t, f.Softib("sim", "--size", "1", "--down", "spine1", "--down", "node4").Output(), "without spine1, node4")
	harness.Contains(t, f.Softib("sim", "--pattern", "shift", "--size", "1", "--sweep", "down=none,spine[1,2]").Output(), "down=spine[1,2]: the fabric is split")
	f.Softib("sim", "--size", "lots").Fails(`"lots" is not a size`)
	f.Softib("sim", "--sweep", "mtu").Fails("has no values")
	f.Softib("run", "--pace", "0", "--", "true").Fails("--pace 0 is out of range")
}

var perftestRow = regexp.MustCompile(`(?m)^ *65536 +\d+ +[\d.]+ +([\d.]+)`)

const pace = 0.002

func TestPacedPerftestSeesRatesAndWeights(t *testing.T) {
	const fabric = "version: 1\nleaf-spine: {leaves: 1, hosts-per-leaf: 4}\nqos: {sl-to-vl: [0, 1], high: ['0:0'], low: ['0:192', '1:64']}\n"
	harness.UpEachModel(t, harness.Config{Text: fabric, Args: []string{"--pace", strconv.FormatFloat(pace, 'f', -1, 64)}}, shareALink)
}

// Two streams meet at node4's link. Each has its own lane, and is measured while both run.
func shareALink(t *testing.T, f *harness.Fabric) {
	var clients []*harness.Process
	for sl, host := range []string{"node1", "node2"} {
		_, client := f.StartPair("node4", host, "ib_write_bw", "-F", "-S", strconv.Itoa(sl), "-t", "8", "-Q", "1", "-D", "7", "--margin", "2")
		clients = append(clients, client)
	}
	var mibs [2]float64
	for i, client := range clients {
		row := perftestRow.FindStringSubmatch(client.Output())
		if row == nil {
			t.Fatal(client.Printed())
		}
		mibs[i], _ = strconv.ParseFloat(row[1], 64)
	}
	t.Logf("%v MiB/s", mibs)
	// A busy machine can only make the fabric fall behind its pace.
	link := pace * 4e9 * 4096 / 4122 / (1 << 20)
	if ratio, sum := mibs[0]/mibs[1], mibs[0]+mibs[1]; math.Abs(ratio/3-1) > 0.1 || sum > 1.05*link || sum < 0.25*link {
		t.Errorf("%v MiB/s, on a link of %.3g", mibs, link)
	}
}
