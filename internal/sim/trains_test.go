package sim

import "testing"

const (
	twoRails = "fabric: |\n  version: 1\n  rate: 4xNDR\n  rail: {hosts: 16, rails: 2, ports: 16}\n"
	blocking = "fabric: |\n  version: 1\n  rate: 4xHDR\n  leaf-spine: {leaves: 2, spines: 1, hosts-per-leaf: 4}\n"
)

func TestTrainsAreWithinOnePercentOfPackets(t *testing.T) {
	for name, text := range map[string]string{
		"a ring on rails":                  twoRails + "host: pcie5\ntraffic: {pattern: all-reduce, size: 64MiB}",
		"with adaptive routes":             twoRails + "host: pcie5\ntraffic: {pattern: all-reduce, size: 32MiB}\nswitch: {adaptive: true}",
		"a tree":                           twoRails + "host: pcie4\ntraffic: {pattern: tree-allreduce, size: 32MiB}",
		"flows that collide":               blocking + "traffic: {pattern: permutation, size: 4MiB, count: 4}",
		"with congestion control":          blocking + "traffic: {pattern: shift, size: 16MiB}\ncongestion-control: on",
		"a flow that comes later":          blocking + "traffic: [{pattern: stream, hosts: node1, to: node5}, {pattern: stream, hosts: node2, to: node6, start: 1ms}]",
		"a slow, shared bus":               oneSwitch + "host: pci-x\ntraffic: {pattern: stream, hosts: [node1, node2], to: [node2, node1]}",
		"a static rate":                    oneSwitch + "traffic: {pattern: stream, static-rate: 10}",
		"too little buffer":                "fabric: |\n  version: 1\n  switches: s\n  hosts: [a, b]\n  links: [a s, {from: b, to: s, cable: {length: 5 km}}]\ntraffic: stream",
		"a cable that goes and comes back": blocking + "traffic: stream\nfaults: [{at: 1ms, down: spine1}, {at: 2ms, up: spine1}]",
		"bit errors":                       blocking + "traffic: stream\nfaults: [{at: 1ms, degrade: spine1, bit-error-rate: 1e-12}]",
	} {
		packets, trains := runOf(t, text, "trains", "off"), runOf(t, text, "trains", "on")
		if packets.Trains || !trains.Trains || trains.Outcome != Finished || trains.Packets != packets.Packets {
			t.Errorf("%s: %s with %d packets, and %d without trains", name, trains.Outcome, trains.Packets, packets.Packets)
		}
		for i, want := range packets.Traffic {
			near(t, name, trains.Traffic[i].Gbps, want.Gbps, 1)
		}
	}
}

// Each message waits for the one before, so an error in its time would add up.
func TestALoneTrainEndsWhenItsLastPacketWould(t *testing.T) {
	for _, links := range []string{"[a s1, s1 s2, b s2]", "[a s1 4xSDR, s1 s2, b s2 4xDDR]", "[a s1, s1 s2 4xNDR, b s2]"} {
		for _, host := range []string{"ideal", "pcie2", "pcie4"} {
			text := "fabric: |\n  version: 1\n  switches: [s1, s2]\n  hosts: [a, b]\n  links: " + links + "\ntraffic: {pattern: pingpong, size: 50000, count: 400}"
			near(t, host+" on "+links, runOf(t, text, "host", host, "trains", "on").Seconds, runOf(t, text, "host", host).Seconds, 0.1)
		}
	}
}
