package capture

import (
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// The lengths of a packet that holds a MAD, without and with a GRH.
const (
	dethLen         = 8
	crcsLen         = wire.ICRCLen + wire.VCRCLen
	localMADPacket  = wire.LRHLen + wire.BTHLen + dethLen + mad.Size + crcsLen
	globalMADPacket = localMADPacket + wire.GRHLen
)

// withoutKeys returns a packet with zeros in place of the management keys in it, and with new
// CRCs, because the old ones would give most of a key away. It does not change packet.
func withoutKeys(packet []byte) []byte {
	if len(packet) != localMADPacket && len(packet) != globalMADPacket {
		return packet
	}
	hidden := slices.Clone(packet)
	if !wire.CheckCRCs(packet) {
		// The headers of a damaged packet cannot say whether it holds a key, or where.
		clear(hidden[len(hidden)-crcsLen-mad.Size+mad.HeaderSize:])
		if wire.CheckVCRC(packet) {
			wire.SetVCRC(hidden)
		}
		return hidden
	}
	var h wire.Header
	payload, err := h.ParsePacket(hidden)
	if err != nil || len(payload) != mad.Size || !h.Opcode.Has(wire.HasDETH) || min(h.DestQP, h.SrcQP) > wire.QP1 {
		return packet
	}
	mad.MAD(payload).HideKeys()
	return h.AppendPacket(nil, payload)
}
