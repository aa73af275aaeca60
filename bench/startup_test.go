//go:build linux

package bench

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/softib/softib/test/harness"
)

func BenchmarkRunTrue(b *testing.B) {
	f := harness.New(b, harness.Config{})
	run := f.Softib("run", "--", "true")
	run.Output() // brings the binary into the page cache
	measure(b, figure{Name: "softib run -- true", Unit: "s", Target: atMost(0.1)}, func() float64 {
		run := f.Softib("run", "--", "true")
		return seconds(func() { run.Output() })
	})
}

func BenchmarkSelene(b *testing.B) {
	const idleTime = 3 * time.Second
	config := harness.Config{File: harness.Data(b, "topologies/selene-compute-2021.topo")}
	harness.Binary(b)
	var up, memory, idle []float64
	for range rounds() {
		var f *harness.Fabric
		up = append(up, seconds(func() { f = harness.Up(b, config) }))
		time.Sleep(time.Second) // lets the garbage of the first sweep go
		before := f.Daemon.CPU()
		time.Sleep(idleTime)
		idle = append(idle, 100*(f.Daemon.CPU()-before).Seconds()/idleTime.Seconds())
		memory = append(memory, float64(f.Daemon.PeakMemory())/1e6)
		f.Daemon.Signal(syscall.SIGTERM)
		f.Daemon.Wait()
	}
	report(b, figure{Name: "Selene, until the subnet is up", Unit: "s", Target: atMost(2)}, up, nil)
	report(b, figure{Name: "Selene, peak memory", Unit: "MB", Target: atMost(300)}, memory, nil)
	report(b, figure{Name: "Selene, idle", Unit: "% of a core", Target: atMost(0.1)}, idle, nil)
}

// BenchmarkLargestSubnet brings up a fat tree that takes nearly every LID, beside the release if SOFTIB_RELEASE names it.
func BenchmarkLargestSubnet(b *testing.B) {
	harness.Binary(b)
	var ours, theirs, memory []float64
	up := func(binary string) (took, gibibytes float64) {
		var f *harness.Fabric
		took = seconds(func() { f = harness.Up(b, harness.Config{Binary: binary, Text: "version: 1\nfat-tree: {ports: 56}\n"}) })
		defer stopFabric(f)
		return took, float64(f.Daemon.PeakMemory()) / (1 << 30)
	}
	fig := figure{Name: "43,904 hosts, until up", Unit: "s", Target: atMost(60)}
	for range min(rounds(), 3) {
		took, peak := up("")
		ours, memory = append(ours, took), append(memory, peak)
		if release := os.Getenv("SOFTIB_RELEASE"); release != "" {
			took, _ = up(release)
			theirs, fig.Peer, fig.Target = append(theirs, took), "the release", atMost(0.5)
		}
	}
	report(b, fig, ours, theirs)
	report(b, figure{Name: "43,904 hosts, peak memory", Unit: "GiB", Target: atMost(2)}, memory, nil)
}
