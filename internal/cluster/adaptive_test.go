package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

func TestAFabricFileTurnsOnAdaptiveRouting(t *testing.T) {
	for adaptive, want := range map[bool]int{false: 1, true: 2} {
		top, err := topology.Parse("f", fmt.Appendf(nil, "version: 1\nleaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 1}\nrouting: {adaptive: %v}", adaptive))
		if err != nil {
			t.Fatal(err)
		}
		c, err := Start(t.Context(), top, Options{Engine: fabric.Options{Virtual: true, Timed: true}})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		port := func(spec string) *node.Port { ends, _ := c.Index.Ports(spec); return c.Port(ends[0]) }
		const packets, size = 20, 2048
		for range packets {
			train := c.NewTrain()
			port("node1").Route(&train.Header, &node.Address{DLID: port("node2").LID})
			train.Opcode, train.DestQP, train.PKey = wire.UD|wire.SendOnly, 0x99, wire.DefaultPKey
			train.Load(nil, size)
			port("node1").SendData(0, train)
		}
		uplinks := [...]*node.Port{port("leaf1:2"), port("leaf1:3")}
		for _, p := range uplinks {
			p.Counters[link.XmitData] = 0
		}
		c.Run()
		used := 0
		for _, p := range uplinks {
			if 4*p.Counters[link.XmitData] > packets/4*size {
				used++
			}
		}
		if used != want {
			t.Errorf("with adaptive: %v, the datagrams took %d uplinks", adaptive, used)
		}
	}
}

func TestAdaptiveRoutingWarnsOfOtherManagers(t *testing.T) {
	top, err := topology.Parse("f", []byte("version: 1\nleaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 1}\nrouting: ar_updn"))
	if err != nil {
		t.Fatal(err)
	}
	for _, none := range []bool{false, true} {
		c, err := Start(t.Context(), top, Options{Engine: fabric.Options{Virtual: true}, NoManager: none})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		if warnings := c.AdaptiveWarnings(); (warnings != nil) != none {
			t.Errorf("with NoManager %v, the warnings are %q", none, warnings)
		}
		if none {
			continue
		}
		c.Do(func() {
			leaf, _ := c.Index.Node("leaf1")
			c.Masters()[0].Stop()
			c.Switch(leaf).SetRoutes(1, []uint8{1})
		})
		if events := fmt.Sprint(c.Why.Events()); !strings.Contains(events, "another has taken over") {
			t.Errorf("after another manager wrote a table, the log has %s", events)
		}
	}
}
