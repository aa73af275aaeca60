package switches

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// A probe is a bare port at the far end of a switch's cable.
type probe struct {
	link.Port
	lanes []wire.VL
}

func (p *probe) Receive(_ *link.Port, t *link.Train) {
	p.lanes = append(p.lanes, t.VL)
	t.Free()
}

func (*probe) PortChanged(*link.Port, link.State) {}

func (p *probe) send(dlid wire.LID, sl wire.SL, key wire.PKey) {
	t := p.Env.NewTrain()
	t.LRH, t.BTH = wire.LRH{DLID: dlid, SL: sl, Next: wire.NextBTH}, wire.BTH{Opcode: wire.SendOnly, PKey: key}
	t.Load(nil, 512)
	p.Send(t)
	for p.Env.Step() {
	}
}

func join(a, b *link.Port) {
	a.Support(topology.Rate{Width: 4, Speed: topology.QDR})
	b.Support(a.Rate)
	link.Connect(a, b, 0)
	for _, p := range []*link.Port{a, b} {
		p.Advance(link.Armed)
		p.Advance(link.Active)
	}
}

// newSwitch has probes on ports 1 to 3, which LIDs 1 to 3 lead to. Ports 4 to 7 are joined in pairs.
func newSwitch() (*Switch, *[4]probe) {
	s := New(link.NewEnv(0, false), &topology.Node{Kind: topology.Switch, Name: "s", Ports: 8})
	probes := new([4]probe)
	for i := 1; i <= 3; i++ {
		probes[i].Init(s.Env, &probes[i], &why.Place{}, 1)
		join(&probes[i].Port, &s.Ports[i].Port)
	}
	join(&s.Ports[4].Port, &s.Ports[5].Port)
	join(&s.Ports[6].Port, &s.Ports[7].Port)
	s.LinearTop = 8
	s.SetRoutes(1, []uint8{1, 2, 3, 4, NoRoute, 0, NoRoute, 8, 2})
	return s, probes
}

func TestDropsAreCountedAndExplained(t *testing.T) {
	for _, c := range []struct {
		dlid    wire.LID
		setup   func(s *Switch)
		port    int
		counter link.Counter
		why     string
	}{
		{5, nil, 1, link.RcvSwitchRelayErrors, "no route to LID 5"},
		{9, nil, 1, link.RcvSwitchRelayErrors, "no route to LID 9"},
		{1, nil, 1, link.RcvSwitchRelayErrors, "leads back out"},
		{4, nil, 5, link.RcvSwitchRelayErrors, "form a loop"},
		{6, nil, 1, link.RcvSwitchRelayErrors, "ends at this switch"},
		{8, nil, 8, link.XmitDiscards, "the link is down"},
		{0xC001, nil, 1, link.RcvSwitchRelayErrors, "nobody has joined"},
		{2, func(s *Switch) { s.Ports[2].NeighborMTU = wire.MTU256 }, 2, link.XmitDiscards, "exceeds the link's MTU of 256"},
		{2, func(s *Switch) { s.Ports[2].SetLaneMap(1, 0xF<<60) }, 2, link.XmitDiscards, "discards SL 0"},
		{2, func(s *Switch) { s.Ports[2].SetLaneMap(1, 0x9<<60) }, 2, link.XmitDiscards, "8 operational lanes"},
		{2, func(s *Switch) { s.Ports[1].EnforceInbound = true }, 1, link.RcvConstraintErrors, "may not use P_Key 0x8001"},
		{2, func(s *Switch) {
			s.Ports[1].EnforceInbound = true
			s.Ports[1].SetPKeys(1, []wire.PKey{1})
		}, 1, link.RcvConstraintErrors, "may not use P_Key 0x8001"},
		{2, func(s *Switch) { s.Ports[2].EnforceOutbound = true }, 2, link.XmitConstraintErrors, "not in partition 0x0001"},
	} {
		s, probes := newSwitch()
		if c.setup != nil {
			c.setup(s)
		}
		probes[1].send(c.dlid, 0, 0x8001)
		events := fmt.Sprint(s.Env.Why.Events())
		if n := s.Ports[c.port].Counters[c.counter]; n != 1 || !strings.Contains(events, c.why) || len(probes[2].lanes)+s.Env.Trains() != 0 {
			t.Errorf("%v is %d, and the events are %s; want 1 and %q", c.counter, n, events, c.why)
		}
	}
}

func TestLaneDependsOnInputPort(t *testing.T) {
	s, probes := newSwitch()
	probes[1].send(3, 9, 1)
	s.Ports[3].SetLaneMap(node.AllInputs, 0x0400_0000_0000_0000)
	s.Ports[3].SetLaneMap(2, 0x0600_0000_0000_0000)
	probes[1].send(3, 1, 1)
	probes[2].send(3, 1, 1)
	if got := probes[3].lanes; !slices.Equal(got, []wire.VL{1, 4, 6}) {
		t.Errorf("lanes are %v", got)
	}
}

func TestMulticast(t *testing.T) {
	s, probes := newSwitch()
	s.SetMembers(0xC000, PortSet{0b1110})
	probes[1].send(0xC000, 0, 1)
	if got := [...]int{len(probes[1].lanes), len(probes[2].lanes), len(probes[3].lanes)}; got != [...]int{0, 1, 1} {
		t.Errorf("the ports got %v copies", got)
	}
	s.SetMembers(0xC000, PortSet{0b1111_0000})
	s.Env.BufferBlocks = 1 << 30
	probes[1].send(0xC000, 0, 1)
	if s.Env.Trains() != 0 || !strings.Contains(fmt.Sprint(s.Env.Why.Events()), "has a loop") {
		t.Errorf("a tree with loops left %d trains, and the events %v", s.Env.Trains(), s.Env.Why.Events())
	}
}
