package agent_test

import (
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madtest"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/topology"
)

// The LIDs in a madtest.Net.
const left, right, hostB wire.LID = 2, 3, 4

// change reads a PortInfo, edits it and writes it back.
func change(n *madtest.Net, lid wire.LID, port uint32, edit func(*mad.PortInfo)) mad.Status {
	var info mad.PortInfo
	n.Get(lid, mad.ClassSM, mad.AttrPortInfo, port, &info)
	info.KeepLink()
	edit(&info)
	return n.Set(lid, mad.ClassSM, mad.AttrPortInfo, port, &info)
}

func TestWrongRequestsGetTheRightStatus(t *testing.T) {
	n := madtest.New(t)
	for _, c := range []struct {
		lid      wire.LID
		class    mad.Class
		method   mad.Method
		attr     mad.AttrID
		modifier uint32
		want     mad.Status
	}{
		{left, mad.ClassSM, mad.MethodGetTable, mad.AttrNodeInfo, 0, mad.StatusBadMethod},
		{left, mad.ClassSM, mad.MethodSet, mad.AttrNodeInfo, 0, mad.StatusBadAttribute},
		{left, mad.ClassSM, mad.MethodGet, 0x77, 0, mad.StatusBadAttribute},
		{left, mad.ClassSM, mad.MethodGet, mad.AttrSMInfo, 0, mad.StatusBadAttribute},
		{hostB, mad.ClassSM, mad.MethodGet, mad.AttrSwitchInfo, 0, mad.StatusBadAttribute},
		{left, mad.ClassSM, mad.MethodGet, mad.AttrNodeInfo, 1, mad.StatusBadValue},
		{left, mad.ClassSM, mad.MethodGet, mad.AttrPortInfo, 20 | mad.PortInfoExtendedSpeeds, mad.StatusOK},
		{left, mad.ClassSM, mad.MethodGet, mad.AttrPortInfo, 21, mad.StatusBadValue},
		{hostB, mad.ClassSM, mad.MethodGet, mad.AttrPortInfo, 2, mad.StatusBadValue},
		{left, mad.ClassSM, mad.MethodGet, mad.AttrLinearForwarding, 767, mad.StatusOK},
		{left, mad.ClassSM, mad.MethodGet, mad.AttrLinearForwarding, 768, mad.StatusBadValue},
		{left, mad.ClassSM, mad.MethodGet, mad.AttrMulticastForwarding, mad.MulticastModifier(1, 511), mad.StatusOK},
		{left, mad.ClassSM, mad.MethodGet, mad.AttrMulticastForwarding, mad.MulticastModifier(2, 0), mad.StatusBadValue},
		{left, mad.ClassSM, mad.MethodGet, mad.AttrMulticastForwarding, mad.MulticastModifier(0, 512), mad.StatusBadValue},
		{left, mad.ClassSM, mad.MethodGet, mad.AttrPKeyTable, mad.PKeyModifier(21, 0), mad.StatusBadValue},
		{hostB, mad.ClassSM, mad.MethodGet, mad.AttrPKeyTable, 4, mad.StatusBadValue},
		{hostB, mad.ClassSM, mad.MethodGet, mad.AttrGUIDInfo, node.GUIDCapacity / 8, mad.StatusBadValue},
		{left, mad.ClassSM, mad.MethodGet, mad.AttrSLToVLTable, mad.SLToVLModifier(21, 1), mad.StatusBadValue},
		{hostB, mad.ClassSM, mad.MethodGet, mad.AttrVLArbitrationTable, 0, mad.StatusBadValue},
		{left, mad.ClassPerformance, mad.MethodDelete, mad.AttrPortCounters, 0, mad.StatusBadMethod},
		{left, mad.ClassPerformance, mad.MethodGet, 0x77, 0, mad.StatusBadAttribute},
		{left, mad.ClassBaseboard, mad.MethodSet, mad.AttrSensors, 0, mad.StatusBadAttribute},
	} {
		if got := n.Ask(c.lid, mad.New(c.class, c.method, c.attr, c.modifier)).Status(); got != c.want {
			t.Errorf("%+v: %v", c, got)
		}
	}
	m := mad.New(mad.ClassSM, mad.MethodGet, mad.AttrNodeInfo, 0)
	m[2] = 2 // ClassVersion
	if got := n.Ask(left, m).Status(); got != mad.StatusBadVersion {
		t.Errorf("class version 2: %v", got)
	}
}

func TestAnInvalidPortInfoChangesNothing(t *testing.T) {
	for name, edit := range map[string]func(*mad.PortInfo){
		"a multicast LID":  func(p *mad.PortInfo) { p.LID = 0xC000 },
		"back to Armed":    func(p *mad.PortInfo) { p.State = mad.PortArmed },
		"back to Init":     func(p *mad.PortInfo) { p.State = mad.PortInit },
		"LinkUp by decree": func(p *mad.PortInfo) { p.PhysState = mad.PhysLinkUp },
		"12x":              func(p *mad.PortInfo) { p.LinkWidthEnabled = mad.WidthBit(12) },
		"HDR":              func(p *mad.PortInfo) { p.LinkSpeedExtEnabled = 4 },
		"15 lanes":         func(p *mad.PortInfo) { p.OperationalVLs = mad.VLCode(15) },
		"MTU 8192":         func(p *mad.PortInfo) { p.NeighborMTU = wire.MTU4096 + 1 },
	} {
		n := madtest.New(t)
		status := change(n, hostB, 0, func(p *mad.PortInfo) { p.MasterSMSL = 5; edit(p) })
		if status != mad.StatusBadValue || n.B.SMSL != 0 || n.B.State != link.Active {
			t.Errorf("%s: %v, SM SL %d, state %v", name, status, n.B.SMSL, n.B.State)
		}
	}
}

func TestEachRateReadsBack(t *testing.T) {
	n := madtest.New(t)
	p := n.Left.Ports[5]
	for speed := topology.SDR; speed <= topology.XDR; speed++ {
		for _, width := range []topology.Width{1, 2, 4, 8, 12} {
			var info mad.PortInfo
			var mlnx mad.MlnxExtendedPortInfo
			p.Support(topology.Rate{Width: width, Speed: speed})
			n.Get(left, mad.ClassSM, mad.AttrPortInfo, 5, &info)
			n.Get(left, mad.ClassSM, mad.AttrMlnxExtendedPortInfo, 5, &mlnx)
			got := info.Rate()
			if mlnx.LinkSpeedActive != 0 && got.Speed == topology.QDR {
				got.Speed = topology.FDR10
			}
			info.State, info.PhysState = 0, 0
			if status := n.Set(left, mad.ClassSM, mad.AttrPortInfo, 5, &info); got != p.Rate || status != mad.StatusOK || p.Enabled != p.Supported {
				t.Errorf("%v reads as %v; writing it back: %v, enabled %v", p.Rate, got, status, p.Enabled)
			}
		}
	}
}

func TestDisableIsAnsweredOverTheLinkThatItTakesDown(t *testing.T) {
	n := madtest.New(t)
	if status := change(n, right, 3, func(p *mad.PortInfo) { p.PhysState = mad.PhysDisabled }); status != mad.StatusOK {
		t.Fatal(status)
	}
	if far := n.Left.Ports[2]; far.State != link.Down || n.Right.Ports[3].Physical != link.Disabled {
		t.Fatalf("the far end is %v", far.State)
	}
}

func TestALinkRetrainsAtTheEnabledRate(t *testing.T) {
	n := madtest.New(t)
	change(n, right, 4, func(p *mad.PortInfo) {
		p.LinkWidthEnabled, p.LinkSpeedEnabled, p.LinkSpeedExtEnabled, p.State = 1, 3, 30, mad.PortDown
	})
	if got := n.B.Rate.String(); got != "1xDDR" || n.B.State != link.Init {
		t.Fatal(got, n.B.State)
	}
}

func TestUsersOfAPortHearOfChanges(t *testing.T) {
	n := madtest.New(t)
	var heard []node.Change
	n.B.Watch(func(c node.Change) { heard = append(heard, c) })
	change(n, hostB, 0, func(*mad.PortInfo) {})
	change(n, hostB, 0, func(p *mad.PortInfo) { p.LMC, p.MasterSMSL, p.ClientReregister = 1, 1, true })
	n.Set(hostB, mad.ClassSM, mad.AttrPKeyTable, 1, &mad.PKeyTable{1: 0x8005})
	n.Set(hostB, mad.ClassSM, mad.AttrGUIDInfo, 0, &mad.GUIDInfo{99, 77})
	if want := []node.Change{node.LIDChanged, node.ManagerChanged, node.Reregister, node.PKeysChanged, node.GUIDsChanged}; !slices.Equal(heard, want) {
		t.Errorf("heard %v, want %v", heard, want)
	}
	if n.B.PKey(33) != 0x8005 || n.B.GUID(0) != 4 || n.B.GUID(1) != 77 {
		t.Errorf("P_Key %#x, GUIDs %v and %v", n.B.PKey(33), n.B.GUID(0), n.B.GUID(1))
	}
}

func TestSwitchTablesReachTheSwitch(t *testing.T) {
	n := madtest.New(t)
	n.Set(right, mad.ClassSM, mad.AttrMulticastForwarding, mad.MulticastModifier(1, 2), &mad.MulticastForwardingTable{3: 0xFFFF})
	if got := n.Right.Members(0xC043); got[0] != 0 || got[1] != 0x1F {
		t.Errorf("only ports 16 to 20 should be members: %x", got)
	}
	n.Set(right, mad.ClassSM, mad.AttrSLToVLTable, mad.SLToVLAllInputs|mad.SLToVLAllOutputs, &mad.SLToVLTable{2: 6})
	n.Set(right, mad.ClassSM, mad.AttrSLToVLTable, mad.SLToVLModifier(3, 4), &mad.SLToVLTable{2: 5})
	if p := n.Right.Ports; p[4].Lane(3, 2) != 5 || p[4].Lane(2, 2) != 6 || p[20].Lane(3, 2) != 6 {
		t.Errorf("SL 2 maps to %d, %d and %d", p[4].Lane(3, 2), p[4].Lane(2, 2), p[20].Lane(3, 2))
	}
	n.Set(right, mad.ClassSM, mad.AttrVLArbitrationTable, mad.VLArbitrationModifier(4, mad.VLArbitrationHigh), &mad.VLArbitrationTable{1: {VL: 2, Weight: 9}})
	if got := n.Right.Ports[4].Arbitration().High[1]; got != (link.Weight{VL: 2, Blocks: 9}) {
		t.Errorf("the high table has %v", got)
	}
}

func TestErrorCorrectionCannotBeEnabled(t *testing.T) {
	n := madtest.New(t)
	for enabled, want := range map[uint16]mad.Status{0: mad.StatusOK, 4: mad.StatusBadValue} {
		m := mad.New(mad.ClassSM, mad.MethodSet, mad.AttrPortInfoExtended, 1)
		mad.Encode(m.Data(), &mad.PortInfoExtended{EDRFECEnabled: enabled})
		if got := n.Ask(left, m).Status(); got != want {
			t.Errorf("enabling modes %#x: %v, want %v", enabled, got, want)
		}
	}
}
