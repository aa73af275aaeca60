package inet

import (
	"net/netip"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/ulp/netqp"
)

func TestLimitOfNeighbours(t *testing.T) {
	most, abandoned := limitstest.Most("IPoIB neighbours", "65,536"), 0
	address := func(i int) netip.Addr { return netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)}) }
	table := Neighbours[int]{
		Clock: new(clock.Clock), Solicit: func(_, _ netip.Addr) {}, Transmit: func(int, *netqp.Packet) {}, Abandon: func(*netqp.Packet) { abandoned++ },
	}
	for i := range most {
		table.Learn(address(i), i)
	}
	_, knewFirst := table.Lookup(address(0))
	table.Learn(address(most), most)
	if _, knowsLast := table.Lookup(address(most)); !knewFirst || !knowsLast || len(table.table) != 1 {
		t.Errorf("with one too many, %d neighbours are left", len(table.table))
	}

	// A scan of a large network asks for more neighbours than there is room for, and none answers.
	const extra = 1000
	table.Clear()
	table.Clock.Advance(clock.Second)
	for i := range most + extra {
		table.Send(address(i), netqp.PacketOf(echo(8, nil)))
	}
	if abandoned != extra {
		t.Errorf("%d packets are refused at once, want %d", abandoned, extra)
	}
}
