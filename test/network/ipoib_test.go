//go:build linux

package network

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

const leafSpine = "version: 1\nleaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 2}\n"

func TestIPoIBCarriesStockPrograms(t *testing.T) {
	for mode, mtu := range map[string]int{"datagram": 2044, "connected": 65520} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			r := up(t, harness.Config{Text: leafSpine + "ipoib: {mode: " + mode + "}\n"})
			harness.Contains(t, r.softib("hosts"), "10.1.0.3")
			expect(t, "ib0", r.sh("node1", "cd /sys/class/net/ib0; echo $(cat mode mtu type) $(ls device/infiniband)"),
				mode+" "+strconv.Itoa(mtu)+" 32 softib0")
			r.On("node1", "ping", "-c1", "node3").Output() // the first packet already
			r.ping("node1", "-Mdo", "-s", strconv.Itoa(mtu-28), "node3")
			r.ping("node1", "-s", "65000", "node3")
			r.ping("node1", "-s", "20000", r.linkLocal("node3", "ib0")+"%ib0")
			r.streams("node1", "node3", "node3")
			r.survives("node1", "node3", r.linkLocal("node3", "ib0")+"%ib0", func() {})
			expect(t, "drops on a sound fabric", r.softib("why --json"), "[]\n")
			r.multicast("node1/ib0", "node4/ib0", "239.1.2.3", 6000)
			r.multicast("node1/ib0", "node4/ib0", "ff05::1234", 1000)
			r.survives("node1", "node3", "node3", func() {
				r.softib("link down node3")
				r.cannotPing("node1", "node3")
				harness.Eventually(t, "ib0 lost its carrier", func() bool { return r.sh("node3", "cat /sys/class/net/ib0/carrier") == "0" })
				r.softib("link up node3")
			})
			r.lease("node1/ib0", "node4/ib0")
		})
	}
}

func TestDHCPIsThatOfInfiniBand(t *testing.T) {
	t.Parallel()
	r := up(t, harness.Config{})
	capture := r.Capture("node4")
	r.lease("node1/ib0", "node4/ib0")
	guid := strings.ReplaceAll(r.sh("node4", "cat /sys/class/net/ib0/address"), ":", "")[24:]
	requests := tshark(t, capture.Stop(), "dhcp.type == 1", "dhcp.hw.type", "dhcp.hw.len", "dhcp.flags.bc", "dhcp.client_id.link_layer_address")
	if requests = slices.Compact(requests); len(requests) != 1 || strings.ReplaceAll(requests[0], ":", "") != "0x20\t0\t1\t"+guid {
		t.Errorf("the requests of port %s say %q", guid, requests)
	}
}

func TestModesMeet(t *testing.T) {
	t.Parallel()
	r := up(t, harness.Config{})
	r.ping("node1", "node3")
	expect(t, "the MTU", r.sh("node1", "cd /sys/class/net/ib0; echo connected >mode; cat mtu"), 65520)
	r.On("node1", "ping", "-c1", "-Mdo", "-s8000", "node3").Fails("mtu = 2044")
	r.ping("node1", "-Mdont", "-s8000", "node4")
	r.streams("node1", "node2", "node2")
}

func TestLargeDatagramsAndChildren(t *testing.T) {
	t.Parallel()
	r := up(t, harness.Config{Text: leafSpine + `partitions:
  - {name: default, ipoib: true, full: ALL, mtu: 4096}
  - {name: red, pkey: 0x10, ipoib: true, full: "node[1,3]"}
`})
	r.ping("node1", "-Mdo", "-s4064", "node3")
	r.ping("node1", "100.65.0.3")
	expect(t, "a stranger's interfaces", r.sh("node2", "echo $(ls /sys/class/net)"), "ib0 lo")

	// A host outside the partition gains nothing by making the interface itself.
	r.sh("node2", "echo 0x8010 >/sys/class/net/ib0/create_child; cat /sys/class/net/ib0.8010/pkey; ip address add 100.65.0.2/16 dev ib0.8010")
	r.cannotPing("node2", "100.65.0.3")
	expect(t, "after delete_child", r.sh("node2", "echo 0x8010 >/sys/class/net/ib0/delete_child; echo $(ls /sys/class/net)"), "ib0 lo")
}

func TestHostRoutesThroughAnother(t *testing.T) {
	t.Parallel()
	r := up(t, harness.Config{})
	r.sh("node3", "ip address add 192.0.2.1/32 dev lo")
	r.cannotPing("node1", "192.0.2.1")
	r.sh("node1", "ip route add default via 10.1.0.3")
	r.ping("node1", "192.0.2.1")
}

func TestHostsOfALargeFabricStartWhenAskedFor(t *testing.T) {
	t.Parallel()
	r := up(t, harness.Config{Text: "version: 1\nleaf-spine: {leaves: 4, spines: 2, hosts-per-leaf: 16}\nguests: [{name: vm, at: node9, guid: 0x0002c90300001234}]\n"})
	r.ping("node2", "node60")
	r.ping("node2", "fe80::202:c903:0:1234%ib0")
	r.softib("guest add vf1 node5")
	r.ping("node2", "vf1")
}

func TestIPoIBFailsOverToTheOtherPort(t *testing.T) {
	for _, mode := range []string{"datagram", "connected"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			r := up(t, example("converged-rack.yaml"))
			for _, host := range []string{"node1", "node3"} {
				r.sh(host, "echo "+mode+" >/sys/class/net/ib0/mode")
			}
			r.survives("node1", "node3", "node3", func() { r.softib("link down node3:1") })
			expect(t, "the port in use", r.sh("node3", "cat /sys/class/net/ib0/dev_port"), 1)
			r.survives("node1", "node3", "node3", func() { r.softib("link up node3:1") })
			expect(t, "the port in use", r.sh("node3", "cat /sys/class/net/ib0/dev_port"), 0)
		})
	}
}

func TestIPoIBCrossesRouters(t *testing.T) {
	t.Parallel()
	config := harness.Config{Text: `version: 1
switches: [west, east]
routers: [router]
hosts: ["node[1-2]"]
links: [node1 west, node2 east, "router:1 west", "router:2 east"]
partitions: [{name: default, ipoib: true, full: ALL, scope: 5}]
`}
	r := up(t, config)
	r.ping("node1", "node2")
	r.ping("node1", r.linkLocal("node2", "ib0")+"%ib0")
	r.multicast("node1/ib0", "node2/ib0", "239.1.2.3", 1000)
	for _, host := range []string{"node1", "node2"} {
		r.sh(host, "echo connected >/sys/class/net/ib0/mode")
	}
	r.ping("node1", "-Mdo", "-s30000", "node2")
	r.softib("node down router")
	r.cannotPing("node1", "node2")
}

func TestIPoIBUnderOpenSM(t *testing.T) {
	harness.Long(t)
	t.Parallel()
	r := up(t, harness.Config{Args: []string{"--sm", "none"}})
	r.cannotPing("node1", "node3")
	r.On("node2", "opensm", "-f", "opensm.log").Setenv("OSM_TMP_DIR="+r.Work, "OSM_CACHE_DIR="+r.Work).Start()
	r.ping("node1", "node3")
	r.ping("node1", r.linkLocal("node4", "ib0")+"%ib0")
	r.multicast("node1/ib0", "node4/ib0", "239.1.2.3", 1000)
}

// wireFields has, for each kind of packet, the fields that do not depend on who sends it.
// A kind is a field and its value.
var wireFields = map[[2]string]string{
	{"arp.opcode", "1"}: `frame.len infiniband.lrh.lnh infiniband.grh.nxthdr infiniband.grh.paylen infiniband.grh.dgid
		infiniband.bth.opcode infiniband.bth.p_key infiniband.bth.destqp infiniband.deth.q_key infiniband.rwh.etype
		arp.hw.type arp.proto.type arp.hw.size arp.proto.size arp.dst.hw`,
	{"arp.opcode", "2"}: `frame.len infiniband.lrh.lnh infiniband.bth.opcode infiniband.bth.p_key infiniband.deth.q_key
		infiniband.rwh.etype arp.hw.type`,
	{"infiniband.mad.attributeid", "0x0010"}: `infiniband.mad.mgmtclass infiniband.cm.req.transpsvctype infiniband.cm.req.pkey
		infiniband.cm.req.retrcount infiniband.cm.req.rnrretrcount infiniband.cm.req.initdepth infiniband.cm.req.localqkey`,
	{"icmp.type", "8"}: `frame.len infiniband.lrh.lnh infiniband.bth.opcode infiniband.bth.p_key infiniband.bth.a infiniband.rwh.etype`,
	{"icmpv6.type", "135"}: `frame.len infiniband.grh.paylen infiniband.bth.opcode infiniband.bth.destqp infiniband.deth.q_key
		infiniband.rwh.etype ipv6.hlim ipv6.plen icmpv6.checksum.status icmpv6.opt.type icmpv6.opt.length`,
	{"icmpv6.nd.na.flag", "0x60000000"}: `frame.len infiniband.bth.opcode infiniband.rwh.etype ipv6.hlim ipv6.plen
		icmpv6.checksum.status icmpv6.opt.type icmpv6.opt.length`,
}

// firstPackets returns the fields of the first packet of each kind in a capture.
func firstPackets(t *testing.T, file string, more ...string) map[[2]string]map[string]string {
	t.Helper()
	names := more
	for kind, fields := range wireFields {
		names = append(append(names, kind[0]), strings.Fields(fields)...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	first := map[[2]string]map[string]string{}
	for _, line := range tshark(t, file, "infiniband", names...) {
		packet := map[string]string{}
		for i, value := range strings.Split(line, "\t") {
			packet[names[i]] = value
		}
		for kind := range wireFields {
			if packet[kind[0]] == kind[1] && first[kind] == nil {
				first[kind] = packet
			}
		}
	}
	return first
}

func TestWireMatchesRealIPoIB(t *testing.T) {
	t.Parallel()
	r := up(t, harness.Config{Text: leafSpine + "ipoib: {mode: connected}\n"})
	capture := r.Capture("node1")
	r.ping("node1", "node3")
	r.ping("node1", r.linkLocal("node4", "ib0")+"%ib0")
	file := capture.Stop()
	expect(t, "malformed packets", tshark(t, file, "_ws.malformed or _ws.expert.severity == error", "frame.number"), "[]")
	const service, private = "infiniband.cm.req.serviceid", "infiniband.cm.req.private"
	ours := firstPackets(t, file, service, private)

	// A request names the UD queue pair that ARP gave, and offers our own and 65524 bytes.
	own := strings.ReplaceAll(r.sh("node1", "cat /sys/class/net/ib0/address"), ":", "")
	other := strings.ReplaceAll(r.sh("node3", "cat /sys/class/net/ib0/address"), ":", "")
	request := ours[[2]string{"infiniband.mad.attributeid", "0x0010"}]
	expect(t, "the service", request[service], "0x1000000000"+other[2:8])
	harness.Contains(t, request[private], "00"+own[2:8]+"0000fff4")
	expect(t, "the flags of an address", own[:2], 80)

	reference := firstPackets(t, harness.Data(t, "captures/infiniband.pcap"))
	for kind, fields := range wireFields {
		for _, field := range strings.Fields(fields) {
			if got, want := ours[kind][field], reference[kind][field]; got != want || want == "" {
				t.Errorf("where %v, %s is %q, and on real adapters %q", kind, field, got, want)
			}
		}
	}
}
