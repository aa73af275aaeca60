package madport_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/softib/softib/internal/limitstest"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/node/madtest"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

func directed(path ...byte) mad.MAD {
	m := mad.New(mad.ClassSMDirected, mad.MethodGet, mad.AttrNodeInfo, 0)
	m.SetPath(path)
	return m
}

func TestDirectedAndMixedRoutes(t *testing.T) {
	const direct = wire.PermissiveLID
	for _, c := range []struct {
		first, last wire.LID
		path        []byte
		guid        wire.GUID // 0: no answer
		port        uint8
	}{
		{direct, direct, nil, 1, 1},
		{direct, direct, []byte{1}, 2, 1},
		{direct, direct, []byte{1, 2, 4}, 4, 1},
		{direct, direct, []byte{1, 2, 3}, 2, 2},
		{2, direct, []byte{2, 4}, 4, 1},
		{3, direct, nil, 3, 3},
		{4, direct, nil, 4, 1},
		{direct, 4, []byte{1}, 4, 1},
		{direct, 3, nil, 3, 3},
		{2, 4, []byte{2}, 4, 1},
		{direct, direct, []byte{1, 7}, 0, 0},
		{direct, direct, []byte{1, 21}, 0, 0},
		{direct, direct, []byte{1, 0}, 0, 0},
		{direct, direct, []byte{1, 2, 4, 1}, 0, 0},
	} {
		n, m := madtest.New(t), directed(c.path...)
		m.SetDrDLID(c.last)
		if c.first != direct {
			m.SetDrSLID(n.A.LID)
		}
		var info mad.NodeInfo
		if r := n.Ask(c.first, m); r != nil {
			mad.Decode(r.Data(), &info)
			if !r.Returning() || r.HopPointer() != 0 {
				t.Errorf("%v: the response has hop pointer %d", c, r.HopPointer())
			}
		} else if len(n.Env.Why.Events()) == 0 {
			t.Errorf("%v: dropped with no cause", c)
		}
		if info.NodeGUID != c.guid || info.LocalPortNum != c.port || n.Env.Trains() != 0 {
			t.Errorf("%v: reached port %d of %v; %d packets are left", c, info.LocalPortNum, info.NodeGUID, n.Env.Trains())
		}
	}
}

func TestARouteMustStartAtTheSendersPort(t *testing.T) {
	n := madtest.New(t)
	if err := n.Register(n.A, madport.Registration{}).Send(&madport.Address{}, directed(2)); !errors.Is(err, madport.ErrBadRoute) {
		t.Fatal(err)
	}
}

func TestTheLocalNodeAnswersWithNoCable(t *testing.T) {
	n := madtest.New(t)
	n.A.Cable().SetCut(true)
	if n.Ask(0, directed()) == nil || n.Ask(0, directed(1)) != nil {
		t.Fatal("only the local node should answer")
	}
}

func TestRetriesThenTimeout(t *testing.T) {
	n := madtest.New(t)
	var tries []clock.Time
	n.Register(n.B, madport.Registration{Class: mad.ClassSA, Methods: madport.Methods(mad.MethodGet), Receive: func(*madport.Message) {
		tries = append(tries, n.A.Now())
	}})
	var ended []clock.Time
	c := &madport.Call{
		To: madport.Address{LID: 4}, MAD: mad.New(mad.ClassSA, mad.MethodGet, 0, 0), Timeout: time.Second, Retries: 2,
		Done: func(*madport.Call, *madport.Message) { ended = append(ended, n.A.Now()) },
	}
	client := n.Register(n.A, madport.Registration{})
	if err := client.Start(c); err != nil {
		t.Fatal(err)
	}
	if err := client.Start(&madport.Call{MAD: slices.Clone(c.MAD), Timeout: time.Second}); !errors.Is(err, madport.ErrDuplicate) {
		t.Errorf("the same transaction id again: %v", err)
	}
	n.Run(time.Minute)
	if got := fmt.Sprint(tries, ended); got != "[0s 1s 2s] [3s]" {
		t.Fatal(got)
	}
}

func TestOneServerForEachMethod(t *testing.T) {
	n := madtest.New(t)
	r := madport.Registration{Class: 0x32, OUI: 0x1405, Methods: madport.Methods(mad.MethodGet), Receive: func(*madport.Message) {}}
	first := n.Register(n.B, r)
	if _, err := madport.Of(n.B).Register(r); !errors.Is(err, madport.ErrMethodInUse) {
		t.Errorf("a second server: %v", err)
	}
	r.OUI++
	n.Register(n.B, r)
	first.Close()
	m := mad.New(r.Class, mad.MethodGet, 0, 0)
	m.SetOUI(0x1405)
	if got := n.Ask(4, m).Status(); got != mad.StatusBadAttribute {
		t.Errorf("a Get that nobody serves: %v", got)
	}
}

// echo sends an RMPP request of a size, and returns what the server got and what came back.
func echo(t *testing.T, n *madtest.Net, size int) (sent, served, answer []byte) {
	var server *madport.Agent
	server = n.Register(n.B, madport.Registration{Class: mad.ClassSA, Methods: madport.Methods(mad.MethodGetMulti), Receive: func(r *madport.Message) {
		m := slices.Clone(r.MAD)
		served = m.Data()
		m.MakeResponse(mad.StatusOK)
		if err := server.Start(&madport.Call{To: r.From, MAD: m, Retries: 20}); err != nil {
			t.Error(err)
		}
	}})
	m := make(mad.MAD, mad.SAHeaderSize+size)
	m.Init(mad.ClassSA, mad.MethodGetMulti, 0, 0)
	m.SetRMPP(mad.RMPP{Active: true})
	for i := range size {
		m.Data()[i] = byte(i % 251)
	}
	err := n.Register(n.A, madport.Registration{}).Start(&madport.Call{
		To: madport.Address{LID: 4}, MAD: m, Timeout: 10 * time.Second, Retries: 20,
		Done: func(_ *madport.Call, r *madport.Message) {
			if r != nil {
				answer = append([]byte{}, r.MAD.Data()...)
			}
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	n.Run(time.Hour)
	return m.Data(), served, answer
}

func TestRMPPCarriesEachSizeBothWays(t *testing.T) {
	for _, size := range []int{0, 1, 199, 200, 201, 400, 65 * 200, 65*200 + 1, 100_000} {
		for _, fault := range []link.Fault{{Skip: 1 << 30}, {Action: link.Lose, Chance: 0.02}, {Action: link.Duplicate, Chance: 0.2}} {
			n := madtest.New(t)
			n.A.AddFault(&fault)
			n.B.AddFault(&fault)
			sent, served, answer := echo(t, n, size)
			if answer == nil || !bytes.Equal(sent, served) || !bytes.Equal(sent, answer) {
				t.Errorf("%d bytes, %d faults: the server got %d, the client %d", size, fault.Hits, len(served), len(answer))
			}
			if n.Env.Clock.Next() != clock.Never {
				t.Errorf("%d bytes: a timer is left", size)
			}
		}
	}
}

func TestUnacknowledgedMessagesAreBounded(t *testing.T) {
	n := madtest.New(t)
	server, m := n.Register(n.A, madport.Registration{}), make(mad.MAD, limitstest.Most("RMPP messages under way", "256 MiB")/2)
	m[:mad.Size].Init(mad.ClassSA, mad.MethodGetTableResp, 0, 0)
	m.SetRMPP(mad.RMPP{Active: true})
	for i, want := range []error{nil, nil, madport.ErrBusy, nil} {
		if err := server.Send(&madport.Address{LID: wire.LID(10 + i)}, m); !errors.Is(err, want) {
			t.Errorf("message %d: %v, want %v", i, err, want)
		}
		if want != nil {
			n.Run(time.Minute)
		}
	}
}

// caller returns a function that asks one SMP of the far switch.
func caller(t testing.TB, method mad.Method, attr mad.AttrID) func() {
	n := madtest.New(t)
	client, m := n.Register(n.A, madport.Registration{}), mad.New(mad.ClassSMDirected, method, attr, 0)
	m.SetPath([]byte{1, 2})
	c := &madport.Call{MAD: m, Timeout: time.Second}
	return func() {
		err := client.Start(c)
		if n.Leave(); err != nil || c.UnderWay() {
			t.Fatal("no response: ", err)
		}
	}
}

func TestAnSMPAllocatesNothing(t *testing.T) {
	for _, attr := range []mad.AttrID{
		mad.AttrNodeInfo, mad.AttrNodeDescription, mad.AttrPortInfo, mad.AttrSwitchInfo, mad.AttrPKeyTable,
		mad.AttrLinearForwarding, mad.AttrMulticastForwarding, mad.AttrGUIDInfo, mad.AttrMlnxExtendedPortInfo,
	} {
		for _, method := range []mad.Method{mad.MethodGet, mad.MethodSet} {
			if got := testing.AllocsPerRun(20, caller(t, method, attr)); got != 0 {
				t.Errorf("method %d of attribute %#x allocates %v times", method, attr, got)
			}
		}
	}
}

func BenchmarkSMP(b *testing.B) {
	for name, attr := range map[string]mad.AttrID{"PortInfo": mad.AttrPortInfo, "LinearForwarding": mad.AttrLinearForwarding} {
		b.Run(name, func(b *testing.B) {
			for call := caller(b, mad.MethodSet, attr); b.Loop(); {
				call()
			}
		})
	}
}

// FuzzReceive requires that any MAD leaves no packet and no timer behind.
func FuzzReceive(f *testing.F) {
	segment := mad.New(mad.ClassSA, mad.MethodGetTable, 0, 0)
	segment.SetRMPP(mad.RMPP{Version: 1, Type: mad.RMPPData, Active: true, First: true, Segment: 1})
	f.Add([]byte(segment), uint8(4))
	f.Add([]byte(directed(1, 2, 4)), uint8(0))
	for _, class := range []mad.Class{mad.ClassSM, mad.ClassPerformance, mad.ClassBaseboard, mad.ClassCongestion} {
		for attr := range mad.AttrID(0x38) {
			f.Add([]byte(mad.New(class, mad.MethodSet, attr, 1)), uint8(3+attr%2))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, lid uint8) {
		n := madtest.New(t)
		n.Register(n.B, madport.Registration{Class: mad.ClassSA, Methods: madport.MethodSet{1<<64 - 1}, Receive: func(*madport.Message) {}})
		_ = n.Register(n.A, madport.Registration{RawRMPP: true}).Send(&madport.Address{LID: wire.LID(lid % 5)}, data)
		n.Run(1000 * time.Hour)
		if n.Env.Trains() != 0 || n.Env.Clock.Next() != clock.Never {
			t.Fatalf("%d packets are left, and a timer at %v", n.Env.Trains(), n.Env.Clock.Next())
		}
	})
}
