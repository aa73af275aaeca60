//go:build linux

package parts

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func findings(f *harness.Fabric) string { return softib(f, "doctor").Run().Stdout }

func TestTheWholeIsExaminedFromAnyPart(t *testing.T) {
	parts, _ := threeParts(t)
	f, whole := parts[2], harness.Up(t, harness.Config{})
	for _, line := range []string{"sm check", "doctor", "trace node1 node3", "trace node4 spine1", "trace spine2 node3"} {
		if got, want := softib(f, line).Output(), softib(whole, line).Output(); got != want {
			t.Errorf("%s gives\n%s\nand on a fabric that is not in parts\n%s", line, got, want)
		}
	}
	for _, fabric := range []*harness.Fabric{f, whole} {
		softib(fabric, "link down leaf2:3").Output()
		softib(fabric, "link degrade node2 --width 1x").Output()
	}
	if got, want := findings(f), findings(whole); got != want || strings.Count(got, "link-down") != 1 {
		t.Errorf("doctor finds\n%s\nand on a fabric that is not in parts\n%s", got, want)
	}
	softib(f, "sm stop leaf2").Output()
	softib(f, "sm stop leaf1").Output()
	harness.Contains(t, findings(f), "no-manager")
}

func TestACaptureSpansParts(t *testing.T) {
	parts, _ := threeParts(t)
	f := parts[2]
	capture := f.Capture("node1", "--at", "node3", "--filter", "op=send,from=node1,to=node3")
	pingpong(f)
	file := capture.Stop()
	harness.WellFormed(t, file)
	for _, port := range []string{"node1", "node3"} {
		if n := len(harness.Tshark(t, file, fmt.Sprintf(`infiniband.bth.opcode == 0 && frame.interface_name contains %q`, port))); n < 20 {
			t.Errorf("%d sends were seen at %s", n, port)
		}
	}
}

func TestProvisioningOutlastsAPart(t *testing.T) {
	parts, configs := threeParts(t)
	f := parts[2]
	softib(f, "link down node4").Output()
	harness.Contains(t, softib(f, "host add late leaf2:2").Output(), "Active")
	softib(f, "host remove node2").Output()
	// The only way between the leaves is then a new cable between two parts.
	softib(f, "link down leaf1:3 leaf1:4 leaf2:3").Output()
	harness.Contains(t, softib(f, "link connect leaf1:3 leaf2:3").Output(), "Active")
	softib(f, "tenant create red node1 --guest-on node3").Output()
	f.WriteFile("qos.yaml", "qos: {rules: [{services: 0x4242, sl: 2}]}")
	softib(f, "sm qos set qos.yaml").Output()

	check := func(asked *harness.Fabric) {
		t.Helper()
		asked.Pair("late", "node1", "ibv_rc_pingpong", "-e", "-c", "-n", "5")
		harness.Contains(t, softib(asked, "trace node1 late").Output(), "leaf1:3", "leaf2:3")
		harness.Contains(t, softib(asked, "guest list").Output(), "red-1", "Active", "0x8001")
		asked.Pair("red-1", "node1", "ibv_rc_pingpong", "-e", "-c", "-n", "5", "-g", "0")
		harness.Contains(t, softib(asked, "sm qos show").Output(), "0x4242")
		harness.Contains(t, softib(asked, "save").Output(), "late", "red-1", "0x4242")
		var hosts []struct{ Name string }
		if softib(asked, "hosts --json").JSON(&hosts); fmt.Sprint(hosts) != "[{node1} {node3} {node4} {late} {red-1}]" {
			t.Errorf("the hosts are %v", hosts)
		}
	}
	check(f)
	if os.Getenv("SOFTIB_LONG") != "" {
		parts[1].Daemon.Kill()
		harness.Eventually(t, "it is missed", func() bool { return strings.Contains(softib(parts[0], "status").Output(), "away") })
		check(harness.Up(t, configs[1]))
	}

	softib(f, "guest move red-1 node1").Output()
	harness.Eventually(t, "the guest is active in its new part", func() bool { return strings.Contains(softib(f, "guest list").Output(), "Active") })
	f.Pair("red-1", "late", "ibv_rc_pingpong", "-e", "-c", "-n", "5", "-g", "0")
	softib(parts[0], "tenant delete red").Output()
	if got := softib(f, "guest list").Output(); strings.Contains(got, "red-1") {
		t.Errorf("the tenant's guest is left: %s", got)
	}
}

func TestAMirrorInAnotherPart(t *testing.T) {
	parts, _ := threeParts(t)
	f := parts[2]
	softib(f, "mirror add leaf2:1 node4 --filter from=node1").Output()
	pingpong(f)
	var mirrors []struct{ Copied int }
	if softib(parts[0], "mirror list --json").JSON(&mirrors); !slices.ContainsFunc(mirrors, func(m struct{ Copied int }) bool { return m.Copied >= 20 }) {
		t.Errorf("the mirrors have copied %v", mirrors)
	}
}

func TestAGatewayServesOtherParts(t *testing.T) {
	const file = "version: 1\nleaf-spine: {leaves: 2, spines: 1, hosts-per-leaf: 2}\ngateways: [{name: gw1, in: leaf1}]"
	f := harness.UpParts(t, harness.PartConfigs(t, 2, harness.Config{Text: file, Args: []string{"--isolate"}}))[1]
	ping := func(host, target string) {
		t.Helper()
		harness.Contains(t, f.On(host, "ping", "-c", "1", "-w", "60", target).Output(), "bytes from")
	}
	harness.Contains(t, softib(f, "gateway list").Output(), "gw1")
	ping("node3", "10.254.0.1")
	ping("lan", "node3") // the LAN is in the other part
	softib(f, "tenant create blue node1 --guest-on node3 --vlan 20 --subnet 192.168.20.0/24").Output()
	harness.Contains(t, softib(f, "vnic list").Output(), "node1", "blue-1")
	ping("blue-1", "192.168.20.1")
}
