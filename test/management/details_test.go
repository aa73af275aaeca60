//go:build linux

package management

import (
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestDataIsCountedBySLBeforeAnyoneAsks(t *testing.T) {
	t.Parallel()
	s := up(t, harness.Config{})
	s.Pair("node3", "node2", "ibv_rc_pingpong", "-n", "10", "-s", "4096", "-m", "1024", "-l", "3")
	s.expect(s.ask("perfquery", "-X", s.lid("node3"), 1), "XmtDataSL3: 10550\n")
	s.expect(s.ask("perfquery", "-S", s.lid("leaf1"), 2), "RcvDataSL3: 10550\n")
}

func TestPerfqueryCountsByLevelLaneAndOpcode(t *testing.T) {
	t.Parallel()
	s := up(t, harness.Config{})
	node3 := s.lid("node3")
	for _, option := range []string{"-T", "--vlxmitflowctlerrors", "--vlxmitcounters", "--rcvcc", "--slrcvfecn", "--slrcvbecn", "--xmitcc", "--vlxmittimecc"} {
		s.expect(s.ask("perfquery", option, "-r", node3, 1), "PortSelect: 1")
	}
	s.expect(s.ask("perfquery", "--swportvlcong", s.lid("leaf1"), 2), "SWPortVLCongestion15: 0")
	s.Pair("node3", "node2", "ibv_rc_pingpong", "-n", "10", "-s", "4096", "-m", "1024", "-l", "3")

	// Each way there are 40 packets of 1,048 bytes, and 10 acknowledgements of 28. perfquery asks for opcode 0, a first packet.
	const words = "10550"
	s.expect(s.ask("perfquery", "-X", "-r", node3, 1), "XmtDataSL2: 0\nXmtDataSL3: "+words+"\n")
	s.expect(s.ask("perfquery", "-X", node3, 1), "XmtDataSL3: 0\n")
	s.expect(s.ask("perfquery", "-S", node3, 1), "RcvDataSL3: "+words+"\n")
	s.expect(s.ask("perfquery", "--oprcvcounters", node3, 1), "PortOpRcvPkts: 10\nPortOpRcvData: 2620\n")
	s.expect(s.ask("perfquery", "--vloppackets", node3, 1), "PortVLOpPackets2: 0\nPortVLOpPackets3: 10\n")
	s.expect(s.ask("perfquery", "--vlopdata", node3, 1), "PortVLOpData3: 2620\n")
}
