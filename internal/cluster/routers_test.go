package cluster

import (
	"fmt"
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/topology"
)

// The routers form a ring, which multicast must not go round.
const routerRing = `
version: 1
switches: [a, b, c]
routers: ["r[1-3]"]
hosts: ["h[1-3]"]
links: [h1 a, h2 b, h3 c, "r1:1 a", "r1:2 b", "r2:1 b", "r2:2 c", "r3:1 c", "r3:2 a"]
`

func TestRoutersForward(t *testing.T) {
	top, err := topology.Parse("ring", []byte(routerRing))
	if err != nil {
		t.Fatal(err)
	}
	c, err := Start(t.Context(), top, Options{Engine: fabric.Options{Virtual: true}})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	site, local := wire.GID{0xFF, 0x15, 15: 1}, wire.GID{0xFF, 0x12, 15: 2}
	var ports []*ibcm.Port
	var seen []string
	routes := map[wire.GID]node.Address{}
	for _, h := range c.Hosts() {
		cm, _ := c.Directory.CM(h.Name)
		p := cm.CM.Ports[0]
		ports = append(ports, p)
		for _, gid := range []wire.GID{site, local} {
			p.Join(ibcm.JoinRequest{MGID: gid, PKey: wire.DefaultPKey, State: mad.JoinFull, Create: true}, func(m *ibcm.Membership, err error) {
				if err != nil {
					t.Error(err)
				} else if h.Name == "h1" {
					routes[gid] = m.Route.Address()
				}
			})
		}
		p.AddTap(&link.Tap{See: func(_ clock.Time, d link.Direction, packet []byte) {
			var header wire.Header
			if _, err := header.ParsePacket(packet); err == nil && d == link.Inbound && header.HasGRH() {
				seen = append(seen, fmt.Sprintf("%s sl%d hops%d flow%d", h.Name, header.SL, header.HopLimit, header.FlowLabel))
			}
		}})
	}
	c.Run()
	r1, _ := c.Index.EndPort("r1:1")
	unicast := func(hops, class uint8) node.Address {
		return node.Address{DLID: c.Port(r1).LID, Global: true, DGID: ports[1].GID(0), HopLimit: hops, TrafficClass: class, FlowLabel: 9}
	}
	group := func(gid wire.GID) node.Address { a := routes[gid]; a.HopLimit = 8; return a }
	for _, step := range []struct {
		// flip is a cable to pull, or to plug in again.
		flip string
		to   node.Address
		want string
	}{
		{"", unicast(5, 0), "[h2 sl0 hops4 flow9]"},
		{"", unicast(5, 0x60), "[h2 sl3 hops4 flow9]"},
		{"", unicast(1, 0), "[]"},
		{"", group(site), "[h2 sl0 hops7 flow0 h3 sl0 hops7 flow0]"},
		{"", group(local), "[]"},
		{"r1:2", group(site), "[h2 sl0 hops6 flow0 h3 sl0 hops7 flow0]"},
		{"", unicast(5, 0), "[h2 sl0 hops2 flow9]"},
		{"r1:2", group(site), "[h2 sl0 hops7 flow0 h3 sl0 hops7 flow0]"},
		{"r3:2", group(site), "[h2 sl0 hops7 flow0 h3 sl0 hops6 flow0]"},
	} {
		if at, err := c.Index.EndPort(step.flip); err == nil {
			cable := c.Port(at).Cable()
			c.Do(func() { cable.SetCut(!cable.IsCut()) })
			c.RunUntil(c.Clock.Now()+clock.Second, nil)
		}
		seen = nil
		train := c.NewTrain()
		ports[0].Route(&train.Header, &step.to)
		train.Opcode, train.DestQP, train.PKey = wire.UD|wire.SendOnly, wire.MulticastQPN, wire.DefaultPKey
		train.LoadCopy([]byte("data"))
		ports[0].SendData(0, train)
		if c.Run(); fmt.Sprint(slices.Sorted(slices.Values(seen))) != step.want {
			t.Errorf("a packet to %+v arrived as %v, want %s\n%v", step.to, seen, step.want, c.Why.Events())
		}
	}
}
