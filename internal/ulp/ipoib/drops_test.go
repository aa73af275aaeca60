package ipoib

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

func TestEachPacketThatWaitsIsSentOrExplained(t *testing.T) {
	const extra = 5
	most, group := limitstest.Most("Packets that wait for one", "64"), netip.MustParseAddr("239.1.2.3")
	// dropped counts the drops whose cause has some words.
	dropped := func(l *Link, words string) (count int) {
		for _, e := range l.Station().Env.Why.Events() {
			if strings.Contains(e.Cause, words) {
				count += e.Count
			}
		}
		return count
	}
	packet := func() *netqp.Packet { return netqp.PacketOf(make([]byte, 56)) }
	for _, c := range []struct {
		name string
		send func(from, to *Link)
		// Of the packets that fit in the queue, want arrive. The others are dropped with the cause.
		want  int
		cause string
	}{
		{name: "connection", want: most, send: func(from, to *Link) { from.Send(to.Address(), inet.TypeIPv4, packet()) }},
		{name: "group", want: most, send: func(from, _ *Link) { from.Multicast(group, inet.TypeIPv4, packet()) }},
		{name: "no path", cause: "got no path", send: func(from, to *Link) {
			nobody := to.Address()
			nobody[len(nobody)-1] ^= 0xFF
			from.Send(nobody, inet.TypeIPv4, packet())
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			a, b, got, run := twoLinks(t)
			run(func() { b.Listen([]netip.Addr{group}) })
			run(func() {
				for range most + extra {
					c.send(a, b)
				}
				a.Listen([]netip.Addr{group}) // this replaces the join that the packets for the group wait for
			})
			if full := dropped(a, "were already waiting"); len(*got) != c.want || full != extra || c.cause != "" && dropped(a, c.cause) != most {
				t.Errorf("%d packets arrived, and the causes are %#v", len(*got), a.Station().Env.Why.Events())
			}
		})
	}
}
