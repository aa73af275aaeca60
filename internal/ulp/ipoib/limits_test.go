package ipoib

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

func TestLimitOfGroupsThatAreOnlySentTo(t *testing.T) {
	a, _, _, run := twoLinks(t)
	run(func() {
		limitstest.Fill(t, limitstest.Most("Groups that an interface sends to", "1,024"), "already sends to 1024 groups", func(i int) error {
			a.Multicast(netip.AddrFrom4([4]byte{239, 1, byte(i >> 8), byte(i)}), inet.TypeIPv4, netqp.PacketOf(make([]byte, 56)))
			if events := a.Station().Env.Why.Events(); len(events) > 0 {
				return fmt.Errorf("%v", events)
			}
			return nil
		})
	})
}
