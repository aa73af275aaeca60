package ether

import (
	"fmt"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

// A bench is a bridge with a trunk t, the ports a and b in VLAN 10, and c in VLAN 20.
type bench struct {
	Bridge
	ports map[string]*Port
	// seen has the port and the tag of each frame that has left.
	seen string
}

func newBench() *bench {
	b := &bench{Bridge: Bridge{Clock: new(clock.Clock)}}
	note := func(name string) func(*netqp.Packet) {
		return func(p *netqp.Packet) {
			vlan, _ := Untag(p)
			b.seen += fmt.Sprint(name, vlan, " ")
		}
	}
	b.ports = map[string]*Port{"t": b.Trunk(note("t")), "a": b.Access(10, note("a")), "b": b.Access(10, note("b")), "c": b.Access(20, note("c"))}
	return b
}

func frame(to, from MAC, tags ...VLAN) *netqp.Packet {
	p := Wrap(netqp.NewPacket(1), to, from, inet.TypeIPv4)
	for _, vlan := range tags {
		Tag(p, vlan)
	}
	return p
}

func TestBridgeLearnsAndKeepsVLANsApart(t *testing.T) {
	b, one, two := newBench(), LocalMAC(1), LocalMAC(2)
	for _, c := range []struct {
		what, in string
		frame    *netqp.Packet
		want     string
	}{
		{"unknown", "a", frame(two, one), "b0 t10 "},
		{"learned", "t", frame(one, two, 10), "a0 "},
		{"learned in turn", "a", frame(two, one), "t10 "},
		{"known only in another VLAN", "c", frame(one, two), "t20 "},
		{"tagged on an access port", "c", frame(one, two, 10), ""},
		{"two tags", "t", frame(Broadcast, two, 10, 20), ""},
		{"from a group", "a", frame(two, Broadcast), ""},
		{"moved", "b", Announcement(two), "a0 t10 "},
		{"after the move", "a", frame(two, one), "b0 "},
		{"a change", "a", TopologyChange(one), "b0 t10 "},
		{"after the change", "a", frame(two, one), "b0 t10 "},
	} {
		b.seen = ""
		if b.ports[c.in].Input(c.frame); b.seen != c.want {
			t.Errorf("%s: left by %q, want %q", c.what, b.seen, c.want)
		}
	}
}

func FuzzBridge(f *testing.F) {
	f.Add(frame(Broadcast, LocalMAC(1), 10).Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		b, data := newBench(), data[:min(len(data), 9000)]
		if b.ports["c"].Input(netqp.PacketOf(data)); b.seen != "" && b.seen != "t20 " {
			t.Errorf("a frame of VLAN 20 left by %q", b.seen)
		}
		bundle := Bundle{Cables: make([]Cable, 2), MTU: 9000, Receive: [2]func(*netqp.Packet){1: b.ports["t"].Input}}
		bundle.Start(new(clock.Clock), [2]MAC{LocalMAC(1), LocalMAC(2)}, 1)
		if len(data) >= HeaderLen {
			bundle.From(0)(netqp.PacketOf(data))
		}
	})
}
