//go:build linux

package network

import (
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

type gateway struct {
	Name, Role string
	Uplinks    []struct{ Sent, Received int }
}

func (r rig) gateways() (list []gateway) {
	r.t.Helper()
	r.Softib("gateway", "list", "--json").JSON(&list)
	return list
}

func (r rig) roles() string {
	r.t.Helper()
	list := r.gateways()
	return list[0].Role + " " + list[1].Role
}

func TestGatewayBridgesIPoIB(t *testing.T) {
	t.Parallel()
	r := up(t, example("converged-rack.yaml"))
	expect(t, "the roles", r.roles(), "active standby")
	r.On("node1", "ping", "-c1", "lan").Output()
	r.streams("lan", "node1", "node1")
	r.streams("node3", "lan", "100.66.255.254")
	r.multicast("lan/eth0", "node2/ib0", "239.1.2.3", 8000)
	r.multicast("node1/ib0.8010", "lan/eth0.10", "239.1.2.4", 1000)

	r.ping("lan", "-Mdont", "-s8972", "node2")
	r.On("lan", "ping", "-c1", "-Mdo", "-s8972", "node3").Fails("mtu = 2044")
	r.sh("node4", "echo connected >/sys/class/net/ib0/mode")
	r.ping("lan", "-Mdo", "-s8972", "node4")
	r.On("node4", "ping", "-c1", "-Mdo", "-s20000", "lan").Fails("mtu = 9000")

	r.sh("lan", "ip address add 192.0.2.1/32 dev lo")
	r.sh("node1", "ip route add default via 10.254.0.1")
	r.ping("node1", "192.0.2.1")

	r.lease("lan/eth0", "node2/ib0")
}

func TestGatewayBridgesIPv6(t *testing.T) {
	t.Parallel()
	r := up(t, example("converged-rack.yaml"))
	r.ping("node1", r.linkLocal("lan", "eth0")+"%ib0")
	r.ping("lan", r.linkLocal("node3", "ib0")+"%eth0.20")
	r.sh("lan", "ip address add 2001:db8::1/64 dev eth0; ip address add 2001:db8:1::1/128 dev lo; echo 1 >/proc/sys/net/ipv6/conf/all/forwarding")
	r.sh("node2", "ip address add 2001:db8::2/64 dev ib0; ip route add default via 2001:db8::1")
	r.ping("node2", "2001:db8:1::1")
	r.On("lan", "ping", "-c1", "-Mdo", "-s8000", "-I2001:db8:1::1", "2001:db8::2").Fails("mtu=2044")
	r.ping("lan", "-s8000", "2001:db8::2")
	r.multicast("lan/eth0", "node2/ib0", "ff05::1234", 1000)
	r.multicast("node2/ib0", "lan/eth0", "ff05::1235", 1000)
	r.survives("node2", "lan", "2001:db8::1", func() { r.softib("node down gw1") })
}

func TestVLANsDoNotLeak(t *testing.T) {
	t.Parallel()
	r := up(t, example("converged-rack.yaml"))
	tshark := r.On("lan", "tshark", "-ni", "eth0", "-c1", "-f", "vlan and arp", "-T", "fields", "-e", "vlan.id", "-e", "arp.hw.size").Start()
	tshark.WaitUntil("a tagged frame reached the trunk", func() bool {
		r.cannotPing("node3", "100.66.7.7")
		return strings.Contains(tshark.Printed(), "20\t6")
	})

	// Each tenant takes an address in the other's subnet.
	r.sh("node1", "ip address add 100.66.1.1/16 dev ib0.8010")
	r.softib("vnic add node2 eth0 --vlan 10 --address 100.66.1.2/16")
	r.ping("node1", "100.66.1.2")
	for _, host := range []string{"node1", "node2"} {
		r.cannotPing(host, "100.66.0.3")
		r.cannotPing(host, "100.66.255.254")
	}
	r.Softib("vnic", "add", "node1", "eth0", "--vlan", "20").Fails("VLAN 20 is in partition 0x0020, and node1 is not")
}

func TestStandbyGatewayTakesOver(t *testing.T) {
	t.Parallel()
	r := up(t, example("converged-rack.yaml"))
	r.softib("vnic add node1 eth0 --vlan 10 --address 100.65.9.1/16 --guest vm")
	r.survives("node3", "lan", "lan", func() {
		r.survives("vm", "lan", "100.65.255.254", func() { r.softib("node down gw1") })
	})
	expect(t, "the roles", r.roles(), "down active")
	r.softib("node up gw1")
	harness.Eventually(t, "gw1 stood by", func() bool { return r.roles() == "standby active" })
	r.survives("lan", "node2", "node2", func() { r.softib("gateway unplug gw2") })
	expect(t, "the roles", r.roles(), "active down")
}

func TestTwoGatewaysCauseNoStorm(t *testing.T) {
	t.Parallel()
	r := up(t, example("converged-rack.yaml"))
	r.softib("vnic add node2 eth0 --address 10.7.0.2/24")
	r.ping("lan", "10.7.0.2")
	r.ping("lan", "node1")
	capture := r.Capture("node2:1")
	r.On("lan", "ping", "-bc1", "-W.3", "10.255.255.255").Run()
	r.ping("lan", "10.7.0.2")
	expect(t, "one broadcast by IPoIB and one by EoIB", len(tshark(t, capture.Stop(), "ip.dst == 10.255.255.255", "frame.number")), 2)
}

func TestUplinksSpeakLACP(t *testing.T) {
	t.Parallel()
	r := up(t, example("converged-rack.yaml"))
	// Of gw1's second cable, the gateway's end says that all is well, and knows the switch's end.
	const filter = "lacp.actor.port == 0x102 and lacp.partner.port == 0x102 and lacp.partner.sysid == 02:0b:1b:00:00:00 and " +
		"lacp.actor.state == 0x3f and lacp.partner.state == 0x3f and not _ws.expert"
	r.On("lan", "tshark", "-lni", "eth0", "-f", "ether proto 0x8809", "-Y", filter).Start().WaitFor("LACP")
}

func TestUplinksShareTheLoad(t *testing.T) {
	harness.Long(t)
	t.Parallel()
	r := up(t, example("converged-rack.yaml"))
	const port, flows = 5201, "24"
	server := r.Serve("lan", port, "iperf3", "-s", "-1")
	r.On("node1", "iperf3", "-c", "lan", "-P", flows, "-n", "12M").Output()
	server.Output()
	if cables := r.gateways()[0].Uplinks; min(cables[0].Sent, cables[1].Sent) < 100 {
		t.Errorf("one cable is idle: %+v", cables)
	}
	r.survives("node1", "lan", "lan", func() { r.softib("gateway unplug gw1:1") })
	r.survives("node1", "lan", "lan", func() { r.softib("gateway plug gw1:1"); r.softib("gateway unplug gw1:2") })
	expect(t, "the roles", r.roles(), "active standby")
}

func TestEoIBGoesStraightBetweenHosts(t *testing.T) {
	t.Parallel()
	r := up(t, example("converged-rack.yaml"))
	r.softib("vnic add node1 eth0 --vlan 7 --address 192.168.7.1/24 --mac 02:00:00:00:07:01")
	r.softib("vnic add node3 eth0 --vlan 7 --address 192.168.7.3/24")
	r.sh("lan", "ip address add 192.168.7.254/24 dev eth0.7")
	atHost, atGateway := r.Capture("node1:1"), r.Capture("gw1")
	r.ping("node1", "-s1472", "192.168.7.3")
	r.ping("node1", "192.168.7.254")
	requests := func(c *harness.Capture) []string {
		return slices.Compact(tshark(t, c.Stop(), "infiniband.eoib and icmp.type == 8 and eth.src == 02:00:00:00:07:01", "vlan.id", "ip.dst"))
	}
	expect(t, "what left the host", requests(atHost), "[7\t192.168.7.3 7\t192.168.7.254]")
	expect(t, "what the gateway saw", requests(atGateway), "[7\t192.168.7.254]")

	r.ping("node1", r.linkLocal("lan", "eth0.7")+"%eth0")
	r.streams("node1", "node3", "192.168.7.3")
	r.multicast("lan/eth0.7", "node3/eth0", "239.1.2.3", 1000)
	r.survives("node1", "node3", "192.168.7.3", func() {
		r.softib("node down node3")
		r.cannotPing("node1", "192.168.7.3")
		r.softib("node up node3")
	})
	r.softib("vnic add node4 eth0")
	r.lease("lan/eth0", "node4/eth0")
	r.softib("vnic remove node3 eth0")
	r.cannotPing("node1", "192.168.7.3")
}

func TestGuestsShareABridgeAndMove(t *testing.T) {
	t.Parallel()
	r := up(t, harness.Config{})
	r.softib("vnic add node1 eth0 --guest web --address 192.168.0.1/24")
	r.softib("vnic add node1 eth0 --guest db --address 192.168.0.2/24")
	expect(t, "what a guest has", r.sh("web", "hostname; echo $(ls /sys/class/net); [ ! -e /dev/infiniband/uverbs0 ]"), "web\neth0 lo")

	r.softib("link down node1")
	r.streams("web", "db", "192.168.0.2")
	r.softib("link up node1")

	r.survives("web", "db", "192.168.0.2", func() { r.softib("vnic move db node3") })
	r.survives("web", "db", "192.168.0.2", func() { r.softib("vnic move db node4") })
	r.softib("link down node4")
	r.cannotPing("web", "192.168.0.2")
}

func TestMistakesAreExplained(t *testing.T) {
	t.Parallel()
	r := up(t, example("converged-rack.yaml"))
	r.softib("vnic add node1 eth0 --guest vm --mac 02:00:00:00:00:01")
	for line, want := range map[string]string{
		"vnic add node1 ib0":                          "there is already an interface of that name",
		"vnic add node1 a/b":                          "cannot name an interface",
		"vnic add node1 eth1 --vlan 5000":             "from 0 to 4094",
		"vnic add node1 eth1 --mac 1:2":               "is not an Ethernet address",
		"vnic add node1 eth1 --mac 01:00:00:00:00:01": "is the address of a group",
		"vnic add node2 eth1 --mac 02:00:00:00:00:01": "already the address of eth0 on vm",
		"vnic add node1 eth1 --address 10.0.0.1":      "the length of its prefix",
		"vnic add node1 eth1 --guest node2":           "the name node2 is in use",
		"vnic add node2 eth1 --guest vm":              "vm runs on node1",
		"vnic move lan node1":                         "there is no guest",
		"vnic remove node1 eth0":                      "has no virtual adapter",
		"gateway unplug gw1:3":                        "has no Ethernet cable 3",
		"gateway unplug gw9":                          "there is no gateway",
	} {
		r.Softib(strings.Fields(line)...).Fails(want)
	}
	for section, want := range map[string]string{
		"gateways: [gw]":                    `:3: gateways[0]: "gw" is not in the list "adapters"`,
		"gateways: [{name: gw, in: leaf9}]": `there is no switch "leaf9"`,
		"ipoib: {mode: fast}":               "want datagram or connected",
		"partitions: [{name: a, full: ALL, vlan: 5}, {name: b, full: ALL, vlan: 5}]": "VLAN 5 is already that of partition a",
	} {
		r.Softib("topo", "show", r.WriteFile("bad.yaml", leafSpine+section)).Fails(want)
	}
	harness.Up(t, harness.Config{}).Softib("vnic", "list").Fails("--isolate")
}
