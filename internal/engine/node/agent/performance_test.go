package agent_test

import (
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/node/madtest"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire/mad"
)

func counters(n *madtest.Net, attr mad.AttrID, port uint8) [mad.NumCounters]uint64 {
	c := mad.Counters{Attr: attr, PortSelect: port}
	n.Get(left, mad.ClassPerformance, attr, 0, &c)
	return c.Values
}

func TestPlainCountersSaturate(t *testing.T) {
	n := madtest.New(t)
	for _, port := range []int{5, 6} {
		agent.SetCounter(n.Left.Ports[port], mad.XmitData, 1<<40)
		agent.SetCounter(n.Left.Ports[port], mad.LinkDowned, 200)
	}
	plain, extended, all := counters(n, mad.AttrPortCounters, 5), counters(n, mad.AttrPortCountersExtended, 5), counters(n, mad.AttrPortCounters, mad.AllPorts)
	if plain[mad.XmitData] != 1<<32-1 || extended[mad.XmitData] != 1<<40 || plain[mad.LinkDowned] != 200 || all[mad.LinkDowned] != 255 {
		t.Fatal(plain, extended, all)
	}
}

func TestResetClearsOnlyWhatIsSelected(t *testing.T) {
	const xmitPackets, unicastXmitPackets = 1 << 2, 1 << 4
	for selected, want := range map[uint16][3]uint64{xmitPackets: {1, 8, 3}, unicastXmitPackets: {11, 1, 3}, 0xFF: {1, 1, 0}} {
		n := madtest.New(t)
		p := n.Left.Ports[5]
		p.Counters[link.XmitPackets], p.Counters[link.MulticastXmitPackets] = 10, 3
		n.Set(left, mad.ClassPerformance, mad.AttrPortCountersExtended, 0, &mad.Counters{Attr: mad.AttrPortCountersExtended, PortSelect: 5, CounterSelect: selected})
		p.Counters[link.XmitPackets]++
		v := counters(n, mad.AttrPortCountersExtended, 5)
		if got := [3]uint64{v[mad.XmitPackets], v[mad.UnicastXmitPackets], v[mad.MulticastXmitPackets]}; got != want {
			t.Errorf("after resetting %#x and one more packet: %v, want %v", selected, got, want)
		}
	}
}

func TestASampleCountsOnlyItsInterval(t *testing.T) {
	const xmitPackets, ticksPerSecond = 3, 25e9 / 8
	n := madtest.New(t)
	n.Set(left, mad.ClassPerformance, mad.AttrPortSamplesControl, 0, &mad.PortSamplesControl{
		PortSelect: 2, Start: ticksPerSecond, Interval: ticksPerSecond, Tag: 7, CounterSelect: [15]uint16{1: xmitPackets},
	})
	var result mad.PortSamplesResult
	for packets, status := range []uint8{mad.SampleStarting, mad.SampleRunning, mad.SampleDone} {
		for range 10 + packets {
			n.Ask(right, mad.New(mad.ClassSM, mad.MethodGet, mad.AttrNodeInfo, 0))
		}
		if n.Get(left, mad.ClassPerformance, mad.AttrPortSamplesResult, 0, &result); result.Status != status {
			t.Errorf("status %d, want %d", result.Status, status)
		}
		n.Run(time.Second)
	}
	if result.Tag != 7 || result.Counters != [15]uint32{1: 11} {
		t.Errorf("%+v", result)
	}
}

func TestADetailIsCountedWithItsTotal(t *testing.T) {
	n := madtest.New(t)
	n.Ask(900, mad.New(mad.ClassSM, mad.MethodGet, mad.AttrNodeInfo, 0))
	n.Right.Ports[3].Cable().SetCut(true)
	n.Ask(right, mad.New(mad.ClassSM, mad.MethodGet, mad.AttrNodeInfo, 0))
	got := [...]uint64{
		counters(n, mad.AttrPortRcvErrorDetails, 1)[mad.DLIDMappingErrors], counters(n, mad.AttrPortCounters, 1)[mad.RcvSwitchRelayErrors],
		counters(n, mad.AttrPortXmitDiscardDetails, 2)[mad.InactiveDiscards], counters(n, mad.AttrPortCounters, 2)[mad.XmitDiscards],
	}
	if got != [...]uint64{1, 1, 1, 1} {
		t.Fatal(got)
	}
}

func TestDamageWithFewGoodPacketsBetweenRaisesTrap129(t *testing.T) {
	for good, want := range []int{1, 0} {
		n := madtest.New(t)
		notices, in := listen(n, mad.ClassSM, true), n.Right.Ports[3]
		in.EndPort().SMLID = n.A.LID
		for range 9 {
			in.Peer().AddFault(&link.Fault{Action: link.Corrupt, Limit: 1})
			for range 1 + good {
				n.Ask(right, mad.New(mad.ClassSM, mad.MethodGet, mad.AttrNodeInfo, 0))
			}
		}
		if got := agent.Counter(in, mad.LocalLinkIntegrityErrors); got != uint64(want) || len(*notices) != want {
			t.Fatalf("with %d good packets after each error: %d counted, and traps %v", good, got, *notices)
		}
		for _, notice := range *notices {
			var details mad.PortDetails
			if mad.Decode(notice.Details[:], &details); notice.TrapNumber != mad.TrapLinkIntegrity || details != (mad.PortDetails{LID: right, Port: 3}) {
				t.Errorf("trap %d about %+v", notice.TrapNumber, details)
			}
		}
		row := mad.CounterRow{Attr: mad.AttrPortExtendedSpeedsCounters, PortSelect: 3}
		n.Get(right, mad.ClassPerformance, row.Attr, 0, &row)
		if v := row.Values; v[0]+v[1]+v[2]+v[3] != 9 {
			t.Errorf("the errors of each lane: %v", v)
		}
	}
}

func TestAnOverrunRaisesTrap130(t *testing.T) {
	n := madtest.New(t)
	notices, in := listen(n, mad.ClassSM, true), n.Right.Ports[3]
	in.EndPort().SMLID = n.A.LID
	in.Drop(in.Env.NewTrain(), link.ExcessiveBufferOverruns, why.Injected, "too much")
	if n.Run(time.Second); len(*notices) != 1 || (*notices)[0].TrapNumber != mad.TrapBufferOverrun {
		t.Errorf("got %v", *notices)
	}
}

func TestFlowControlPacketsAreNotReported(t *testing.T) {
	request := mad.New(mad.ClassPerformance, mad.MethodGet, mad.AttrPortFlowCtlCounters, 0)
	if got := madtest.New(t).Ask(right, request).Status(); got != mad.StatusBadAttribute {
		t.Errorf("no port counts them, but the status is %v", got)
	}
}
