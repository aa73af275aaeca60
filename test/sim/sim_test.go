//go:build linux

package sim

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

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

const pace = 0.002

func TestPacedStreamsGetTheLinksRateByTheirWeights(t *testing.T) {
	const fabric = "version: 1\nleaf-spine: {leaves: 1, hosts-per-leaf: 4}\nqos: {sl-to-vl: [0, 1], high: ['0:0'], low: ['0:192', '1:64']}\n"
	harness.UpEachModel(t, harness.Config{Text: fabric, Args: []string{"--pace", strconv.FormatFloat(pace, 'f', -1, 64)}}, shareALink)
}

// Two streams meet at node4's link, each on its own lane. Each program posts minutes of data at once, and
// a capture measures the link, so nothing depends on when the programs get a core.
func shareALink(t *testing.T, f *harness.Fabric) {
	const packets, packetBytes, linkBytesPerSecond = 800, 4122, 4e9
	const packetSeconds = packetBytes / linkBytesPerSecond / pace
	capture := func(filter string, count int) string {
		c := f.Capture("node4", "--filter", filter, "-s", "64", "-c", strconv.Itoa(count))
		c.Output()
		return c.Stop()
	}
	for sl, host := range []string{"node1", "node2"} {
		f.StartPair("node4", host, "ib_write_bw", "-F", "-S", strconv.Itoa(sl), "-s", "4194304", "-t", "256", "-n", "256")
	}
	capture("op=write,sl=0", 1)
	capture("op=write,sl=1", 1)
	start := time.Now()
	file := capture("op=write", packets)
	// A fabric that has fallen behind makes up for 50 ms at most.
	if took := time.Since(start); took.Seconds() < packets*packetSeconds-0.1 {
		t.Errorf("%d packets took only %v, so the fabric is ahead of its pace", packets, took)
	}

	onLevel := map[string]float64{}
	var gaps []float64
	for _, line := range harness.Tshark(t, file, "infiniband", "infiniband.lrh.sl", "frame.time_delta") {
		sl, delta, _ := strings.Cut(line, "\t")
		gap, _ := strconv.ParseFloat(delta, 64)
		onLevel[sl], gaps = onLevel[sl]+1, append(gaps, gap)
	}
	if math.Abs(onLevel["0"]/onLevel["1"]/3-1) > 0.03 || onLevel["0"]+onLevel["1"] != packets {
		t.Fatalf("the service levels had %v packets, want 3 to 1", onLevel)
	}
	// A stall of the machine lengthens one gap, which leaves the median alone.
	if slices.Sort(gaps); math.Abs(gaps[packets/2]/packetSeconds-1) > 0.01 {
		t.Errorf("a packet took %g s, want %g", gaps[packets/2], packetSeconds)
	}
}
