//go:build linux

package bench

import (
	"fmt"
	"math"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/softib/softib/test/harness"
)

// simulationCost runs a simulator on one core, reads its JSON into result, and returns its seconds and megabytes.
func simulationCost(cmd *harness.Cmd, result any) (took, memory float64) {
	cmd.Timeout = 20 * time.Minute
	took = seconds(func() { cmd.Setenv("GOMAXPROCS=1").JSON(result) })
	return took, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}

// permutationCost is simulationCost for 2,000,000 bytes from each host.
func permutationCost(b *testing.B, cmd *harness.Cmd, hosts int) (took, memory float64) {
	const packetsEach = 977
	var result struct{ Packets int }
	if took, memory = simulationCost(cmd, &result); result.Packets != hosts*packetsEach {
		b.Fatalf("%s delivered %d packets", cmd, result.Packets)
	}
	return took, memory
}

var permutationArgs = strings.Fields("sim -f fabric.yaml --pattern permutation --size 2000000 --mtu 2048 --json")

func fatTree(b *testing.B, ports, hosts int) *harness.Fabric {
	return harness.New(b, harness.Config{Text: fmt.Sprintf("version: 1\nfat-tree: {ports: %d, hosts: %d}\n", ports, hosts)})
}

func permutationOnSoftib(b *testing.B, ports, hosts int) (took, memory float64) {
	return permutationCost(b, fatTree(b, ports, hosts).Softib(permutationArgs...), hosts)
}

func BenchmarkSimulator(b *testing.B) {
	const hosts = 1024
	if _, err := os.Stat("/usr/include/ns3"); err != nil {
		harness.Missing(b, "ns-3 is not installed; \"make bench\" installs it")
	}
	ns3 := harness.Compile(b, "g++", "-O2", "-std=c++17", "testdata/fat_tree.cc", "-lns3-core", "-lns3-network", "-lns3-point-to-point")
	var ourTime, ourMemory, peerTime, peerMemory []float64
	for range min(rounds(), 3) {
		took, memory := permutationOnSoftib(b, 16, hosts)
		ourTime, ourMemory = append(ourTime, took), append(ourMemory, memory)
		took, memory = permutationCost(b, harness.Command(b, ns3, "16", "2000000", "2048"), hosts)
		peerTime, peerMemory = append(peerTime, took), append(peerMemory, memory)
	}
	const name = "Simulating 1,024 hosts on one core"
	report(b, figure{Name: name, Unit: "s", Target: atMost(5)}, ourTime, nil)
	report(b, figure{Name: name, Unit: "MB", Target: atMost(112)}, ourMemory, nil)
	report(b, figure{Name: name, Unit: "s", Peer: "ns-3"}, ourTime, peerTime)
	report(b, figure{Name: name, Unit: "MB", Peer: "ns-3"}, ourMemory, peerMemory)

	took, memory := permutationOnSoftib(b, 36, 10*hosts)
	report(b, figure{Name: "Simulating 10,240 hosts", Unit: "s", Peer: "1,024 hosts", Target: atMost(11)}, []float64{took}, ourTime)
	report(b, figure{Name: "Simulating 10,240 hosts", Unit: "MB", Peer: "1,024 hosts"}, []float64{memory}, ourMemory)
}

func BenchmarkSimulatorBesideTheRelease(b *testing.B) {
	const ports, hosts = 16, 1024
	release := os.Getenv("SOFTIB_RELEASE")
	if release == "" {
		b.Skip("set SOFTIB_RELEASE to the binary of release 6057a72")
	}
	f := fatTree(b, ports, hosts)
	timeOf := func(cmd *harness.Cmd) float64 {
		took, _ := permutationCost(b, cmd, hosts)
		return took
	}
	compare(b, figure{Name: "Simulating 1,024 hosts on one core", Unit: "s", Peer: "release 6057a72", Target: atMost(0.4)},
		func() float64 { return timeOf(f.Softib(permutationArgs...)) },
		func() float64 { return timeOf(f.Command(release, permutationArgs...)) })
}

func BenchmarkSimulatorAllReduce(b *testing.B) {
	f := harness.New(b, harness.Config{Text: "version: 1\nrate: 4xNDR\nrail: {hosts: 128, rails: 8, ports: 64}\n"})
	args := strings.Fields("sim -f fabric.yaml --host pcie5 --pattern all-reduce --size 1GiB --json")
	var trains, packets struct{ Seconds float64 }
	took, memory := simulationCost(f.Softib(args...), &trains)
	packetsTook, _ := simulationCost(f.Softib(append(args, "--set", "trains=off")...), &packets)
	const name = "Simulating an all-reduce of 1 GiB on 128 hosts with 8 rails"
	report(b, figure{Name: name, Unit: "s", Target: atMost(20)}, []float64{took}, nil)
	report(b, figure{Name: name, Unit: "MB", Target: atMost(500)}, []float64{memory}, nil)
	report(b, figure{Name: name, Unit: "s", Peer: "packet by packet"}, []float64{took}, []float64{packetsTook})
	report(b, figure{Name: "Its difference from packet by packet", Unit: "%", Target: atMost(1)}, []float64{100 * math.Abs(trains.Seconds/packets.Seconds-1)}, nil)
}
