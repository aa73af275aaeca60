package ethernet

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

func TestLimitOfGroups(t *testing.T) {
	most := limitstest.Most("Groups that a gateway joins", "4,096")
	var (
		s      snooper
		joined []netip.Addr
	)
	s.init(new(clock.Clock), lanIP, func(groups []netip.Addr) { joined = groups }, (*netqp.Packet).Free)
	s.start()
	// A report of IGMPv3 lists several groups.
	const groupsInReport, report, excludeNone = 16, 0x22, 4
	for i := range most / groupsInReport {
		igmp := []byte{report, 0, 0, 0, 0, 0, 0, groupsInReport}
		for j := range groupsInReport {
			igmp = append(igmp, excludeNone, 0, 0, 0, 239, 1, byte(i), byte(j))
		}
		sum := 0
		for word := range slices.Chunk(igmp, 2) {
			sum += int(binary.BigEndian.Uint16(word))
		}
		binary.BigEndian.PutUint16(igmp[2:], ^uint16(sum%0xffff))
		s.hear(datagram(2, lanIP, netip.MustParseAddr("224.0.0.22"), igmp...).Data)
	}
	if len(joined) != most || !slices.Contains(joined, inet.AllHosts) || !slices.Contains(joined, inet.AllNodes) {
		t.Errorf("%d groups are joined", len(joined))
	}
}
