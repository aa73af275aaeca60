package policy

import (
	"fmt"
	"testing"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/topology"
)

func TestTable(t *testing.T) {
	red, blue := Partition{PKey: 1, Adapters: Full}, Partition{PKey: 2, Adapters: Limited}
	first := Partition{PKey: 3, Adapters: Full, First: true}
	for _, c := range []struct {
		name     string
		list     Partitions
		held     []wire.PKey
		capacity int
		want     string
	}{
		{"no partitions", nil, nil, 4, "[ffff] 0"},
		{"a new port", Partitions{red, blue}, []wire.PKey{0xFFFF}, 4, "[7fff 8001 2] 0"},
		{"keys keep their index", Partitions{red, blue}, []wire.PKey{0x8002, 0, 0xFFFF, 0x8001}, 4, "[2 0 7fff 8001] 0"},
		{"a freed index is not used at once", Partitions{blue}, []wire.PKey{0x7FFF, 0x8001}, 4, "[7fff 0 2] 0"},
		{"unless there is no other", Partitions{blue}, []wire.PKey{0x7FFF, 0x8001}, 2, "[7fff 2] 0"},
		{"no room", Partitions{red, blue}, []wire.PKey{0xFFFF}, 2, "[7fff 8001] 1"},
		{"a first partition comes", Partitions{red, first}, []wire.PKey{0x7FFF, 0x8001}, 4, "[8003 8001 7fff] 0"},
		{"and goes", Partitions{red}, []wire.PKey{0x8003, 0x8001, 0x7FFF}, 4, "[7fff 8001] 0"},
	} {
		table, left := c.list.Complete().Table(Member{GUID: 9, Type: mad.NodeAdapter}, c.held, c.capacity)
		if got := fmt.Sprintf("%x %d", table, left); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestWithOverridesAClassAndLeavesTheOriginal(t *testing.T) {
	ports := []Member{{GUID: 1, Type: mad.NodeAdapter}, {GUID: 2, Type: mad.NodeAdapter}, {GUID: 3, Type: mad.NodeAdapter}}
	describe := func(p Partition) string {
		return fmt.Sprint(p.Membership(ports[0]), p.Membership(ports[1]), p.Membership(ports[2]))
	}
	all, present := Partition{PKey: 1, Adapters: Full}, ports[:2]
	fewer := all.With(topology.PortSet{GUIDs: map[topology.GUID]bool{1: true, 3: true}}, Outside, present)
	limited := fewer.With(topology.PortSet{Kinds: []topology.Kind{topology.Adapter}}, Limited, ports)
	if got, want := describe(all)+", "+describe(fewer)+", "+describe(limited), "2 2 2, 0 2 0, 1 1 1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
