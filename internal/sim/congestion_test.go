package sim

import (
	"fmt"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/topology"
)

// offAndOn runs a scenario without congestion control, and with its defaults.
func offAndOn(t *testing.T, text string) (off, on Run) {
	t.Helper()
	runs := simulated(t, parsed(t, text+"sweep: {congestion-control: ['off', 'on']}\n")).Runs
	if runs[1].Marked == 0 {
		t.Error("no packet was marked")
	}
	return runs[0], runs[1]
}

// streams is a scenario on two switches, with a to d at the first and e to h at the second. Each stream is
// the names of two hosts. It runs for the time of 16,000 packets, and measures the second half.
func streams(t *testing.T, speed string, trunkWidth int, pairs ...string) string {
	t.Helper()
	var rate topology.Rate
	if err := rate.UnmarshalText([]byte("4x" + speed)); err != nil {
		t.Fatal(err)
	}
	warmup := (clock.Time(8000*4096*8/rate.Gbps()) * clock.Nanosecond).Duration()
	var text strings.Builder
	fmt.Fprintf(&text, "fabric: |\n  version: 1\n  rate: %v\n  switches: [s1, s2]\n  hosts: [a, b, c, d, e, f, g, h]\n", rate)
	fmt.Fprintf(&text, "  links: [a s1, b s1, c s1, d s1, e s2, f s2, g s2, h s2, s1 s2 %dx%s]\n", trunkWidth, speed)
	fmt.Fprintf(&text, "warmup: %dns\nduration: %dns\ntraffic:\n", warmup, 2*warmup)
	for _, pair := range pairs {
		fmt.Fprintf(&text, "  - {name: %s, pattern: stream, hosts: %c, to: %c}\n", pair, pair[0], pair[1])
	}
	return text.String()
}

func totalGbps(traffic []Traffic) (sum float64) {
	for i := range traffic {
		sum += traffic[i].Gbps
	}
	return sum
}

func TestCongestionDefaultsSuitEachRate(t *testing.T) {
	for _, speed := range []string{"SDR", "EDR", "NDR", "XDR"} {
		t.Run(speed, func(t *testing.T) {
			off, on := offAndOn(t, streams(t, speed, 8, "ae", "bf", "cf", "gf", "hf"))
			link := totalGbps(off.Traffic[1:])
			if off.Traffic[0].Gbps > link/4 {
				t.Errorf("the victim has %g of %g Gb/s without congestion control", off.Traffic[0].Gbps, link)
			}
			near(t, "the victim", on.Traffic[0].Gbps, link, 3)
			near(t, "the flows that congest", totalGbps(on.Traffic[1:]), link, 10)

			off, on = offAndOn(t, streams(t, speed, 8, "ae", "bf", "cg"))
			near(t, "three flows with no victim", totalGbps(on.Traffic), totalGbps(off.Traffic), 5)
		})
	}
}

func TestCongestionControlCostsAPermutationLittle(t *testing.T) {
	for _, size := range []string{"1MiB", "8MiB"} {
		off, on := offAndOn(t, ndrTree+"traffic: {size: "+size+"}\n")
		near(t, "a permutation of "+size, on.Traffic[0].Gbps, off.Traffic[0].Gbps, 10)
	}
}

func TestCongestionControlRestoresTheBystanderOfAWideIncast(t *testing.T) {
	off, on := offAndOn(t, `fabric: |
  version: 1
  rate: 4xNDR
  leaf-spine: {leaves: 2, spines: 1, hosts-per-leaf: 18, uplink-rate: 12xNDR}
warmup: 3ms
duration: 4ms
traffic:
  - {pattern: incast, hosts: ["node[1-16]", "node[19-34]"], to: node36}
  - {pattern: stream, hosts: node18, to: node35}
`)
	near(t, "the incast", on.Traffic[0].Gbps, off.Traffic[0].Gbps, 5)
	near(t, "the bystander", on.Traffic[1].Gbps, off.Traffic[0].Gbps, 5)
}
