//go:build linux

package management

import (
	"strings"
	"syscall"
	"testing"

	"github.com/softib/softib/test/harness"
)

const fatTree = "version: 1\nfat-tree: {ports: 4}\n"

// transfer moves data between two hosts, first in packets of the largest MTU.
func (s *site) transfer(server, client string) {
	s.t.Helper()
	s.Pair(server, client, "ib_write_bw", "-n", "50", "-m", "4096")
	s.checkedTransfer(server, client)
}

// checkedTransfer connects by rdma_cm, and compares each byte.
func (s *site) checkedTransfer(server, client string) {
	s.t.Helper()
	listener := s.On(server, "stdbuf", "-oL", "rping", "-s", "-d", "-C", "5", "-S", "20000", "-V").Start()
	listener.WaitFor("rdma_listen")
	harness.Eventually(s.t, "rping connects", func() bool {
		return s.On(client, "rping", "-c", "-a", server, "-C", "5", "-S", "20000", "-V").Run().Status == 0
	})
	listener.Output()
}

func TestOpenSMRoutesAFatTree(t *testing.T) {
	for _, engine := range []string{"minhop", "updn", "ftree", "dfsssp"} {
		t.Run(engine, func(t *testing.T) {
			s := unmanaged(t, harness.Config{Text: fatTree})
			s.expect(s.ask("ibstat"), "State: Initializing", "Base lid: 0")
			hosts := s.file.Hosts()
			sm := s.openSM("qos TRUE", "-R", engine+",no_fallback")
			s.expect(sm.log(), engine+" tables configured on all switches")
			sm.clean()
			s.transfer(hosts[len(hosts)-1].Name, hosts[1].Name)
		})
	}
}

func TestOpenSMReroutesOnATrap(t *testing.T) {
	s := unmanaged(t, harness.Config{})
	sm := s.openSM("sweep_interval 0")
	s.Softib("link", "down", "leaf1:3").Output()
	sm.waitLog("SUBNET UP", 2)
	s.expect(sm.log(), "num:128")
	s.checkedTransfer("node3", "node2")
	s.checkedTransfer("node4", "node1")
}

func TestOpenSMBackToBack(t *testing.T) {
	s := unmanaged(t, harness.Config{Text: "version: 1\nhosts: [node1, node2]\nlinks: [node1 node2]\n"})
	s.openSM("").clean()
	s.checkedTransfer("node1", "node2")
}

func TestAStandbyOpenSMTakesOver(t *testing.T) {
	s := unmanaged(t, harness.Config{})
	const config = "sminfo_polling_timeout 100\npolling_retry_number 2"
	master := s.openSM(config, "-p", "9")
	standby := s.startOpenSM("node3", config, "-p", "1")
	standby.waitLog("Entering STANDBY state", 1)
	master.waitLog("num:144", 1)
	master.Signal(syscall.SIGTERM)
	standby.waitLog("SUBNET UP", 1)
	// A stall of the master may have caused a takeover already, so the log does not show that this one is done.
	harness.EventuallyContains(t, func() string { return s.toolOn(s.home, "sminfo").Run().Stdout }, "priority 1 state 3 SMINFO_MASTER")
}

func TestOpenSMGuardsPortsWithAnMKey(t *testing.T) {
	s := unmanaged(t, harness.Config{})
	sm := s.openSM("m_key 0x5ec\nm_key_protection_level 2")
	sm.clean()
	s.toolOn("node2", "smpquery", "-t", 20, "-D", "portinfo", "0,1").Fails("failed")
	sm.waitLog("num:256", 1)
	info := s.ask("smpquery", "-y", "0x5ec", "-K", "-D", "portinfo", "0,1")
	s.expect(info, "Mkey: 0x00000000000005ec", "ProtectBits: 2")
	if s.number(info, "MkeyViolations:") == 0 {
		t.Errorf("no violation was counted:\n%s", info)
	}
}

func TestOpenSMOnAnNDRFabricWithMixedLanes(t *testing.T) {
	s := unmanaged(t, harness.Config{Text: `version: 1
rate: 4xNDR
switches: [{name: hub, ports: 4}]
hosts: [node1, node2, node3]
links:
  - {from: node1, to: "hub:1"}
  - {from: node2, to: "hub:2", lanes: 2}
  - {from: node3, to: "hub:3", lanes: 1}
`})
	s.WriteFile("partitions", "Default=0x7fff, ipoib, mtu=5, rate=7 : ALL=full;\nblue=0x12 : ALL_CAS=full;\n")
	sm := s.openSM("qos TRUE\nlmc 1\nqos_vlarb_low 0:96,1:32")
	sm.clean()
	s.expect(s.ask("saquery", "-g"), "Mtu 0x85", "Rate 0x87")
	node2 := s.lid("node2")
	s.expect(s.ask("smpquery", "pkeys", node2+1), "0xffff 0x8012")
	s.expect(s.ask("smpquery", "portinfo", node2), "OperVLs: VL0-1", "LMC: 1", "LinkSpeedExtActive: 106.25 Gbps")
	s.expect(s.ask("smpquery", "vlarb", node2), "WEIGHT: |0x60|0x20|")
	s.transfer("node2", "node3")

	s.toolOn(s.home, "smpquery", "-t", 10, "nodeinfo", 900).Fails("failed")
	s.expect(s.Softib("why").Output(), "hub port 1", "no route to LID 900")
}

// The inventory comes first: the other flows compare with it.
func TestOsmtest(t *testing.T) {
	flows := []string{"c", "v", "e", "m", "q"}
	if harness.IsLong() {
		flows = append(flows, "s", "a") // these wait for leases to end
	}
	for name, start := range map[string]func(*testing.T) *site{
		"OpenSM": func(t *testing.T) *site {
			harness.Long(t)
			s := unmanaged(t, harness.Config{})
			s.openSM("")
			return s
		},
		"softib": func(t *testing.T) *site { return up(t, harness.Config{}) },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			for _, flow := range flows {
				r := s.toolOn("node3", "osmtest", "-f", flow, "-w", 1, "-g", s.node("node3").PortGUID(1), "-l", "osmtest.log").Run()
				if r.Status != 0 || !strings.Contains(r.Stdout, " PASS") {
					t.Errorf("flow %s: %s", flow, r)
				}
			}
		})
	}
}
