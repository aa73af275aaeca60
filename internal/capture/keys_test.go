package capture

import (
	"bytes"
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

func TestNoDamageToAPacketShowsItsKey(t *testing.T) {
	packetWith := func(key uint64) []byte {
		smp := mad.New(mad.ClassSM, mad.MethodGet, mad.AttrNodeInfo, 0)
		smp.SetKey(key)
		h := wire.Header{LRH: wire.LRH{VL: 15, Next: wire.NextBTH}, BTH: wire.BTH{Opcode: wire.UD | wire.SendOnly}}
		return h.AppendPacket(nil, smp)
	}
	packet := packetWith(0x6b65796b65796b65)
	if !bytes.Equal(withoutKeys(packet), packetWith(0)) || !bytes.Contains(packet, []byte("keyk")) {
		t.Errorf("%x became %x", packet, withoutKeys(packet))
	}
	for bit := range 8 * len(packet) {
		damaged := slices.Clone(packet)
		damaged[bit/8] ^= 1 << (bit % 8)
		if hidden := withoutKeys(damaged); bytes.Contains(hidden, []byte("keyk")) || wire.CheckCRCs(hidden) {
			t.Fatalf("with bit %d flipped it became %x", bit, hidden)
		}
	}
}
