package inet

import (
	"net/netip"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/ulp/netqp"
)

func TestEachPacketThatWaitsForANeighbourIsSentOrExplained(t *testing.T) {
	most := limitstest.Most("Packets that wait for one", "64")
	var sent, discarded int
	table := Neighbours[int]{
		Clock: new(clock.Clock), Solicit: func(_, _ netip.Addr) {},
		Transmit: func(int, *netqp.Packet) { sent++ }, Discard: func(*netqp.Packet, string, ...any) { discarded++ },
	}
	for _, c := range []struct {
		name string
		end  func()
		want int
	}{
		{"the table is cleared", table.Clear, 0},
		{"the neighbour is forgotten", func() { table.Forget(there) }, 0},
		{"the neighbour answers", func() { table.Update(there, 1) }, most},
	} {
		sent, discarded = 0, 0
		for range most + 1 {
			table.Send(there, netqp.PacketOf(echo(8, nil)))
		}
		if c.end(); sent != c.want || sent+discarded != most+1 {
			t.Errorf("%s: %d packets are sent and %d discarded", c.name, sent, discarded)
		}
	}
}
