package ipoib

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

func TestLimitOfGroupsThatAreOnlySentTo(t *testing.T) {
	a, _, _, run := twoLinks(t)
	run(func() {
		limitstest.Fill(t, limitstest.Most("Groups that an interface sends to", "1,024"), "already sends to 1024 groups", func(i int) error {
			a.Multicast(netip.AddrFrom4([4]byte{239, 1, byte(i >> 8), byte(i)}), inet.TypeIPv4, netqp.PacketOf(make([]byte, 56)))
			var events []why.Event
			a.config.Stack.InFabric(func() { events = a.Station().Env.Why.Events() })
			if i := slices.IndexFunc(events, func(e why.Event) bool { return e.Reason == why.UpperLayer }); i >= 0 {
				return fmt.Errorf("%v", events[i])
			}
			return nil
		})
	})
}
