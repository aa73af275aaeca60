package inet

import (
	"net/netip"

	"github.com/softib/softib/internal/ulp/netqp"
)

// A Hardware is a kind of link, as ARP knows it.
type Hardware struct {
	Type uint16
	// Len is the length of an address.
	Len int
}

// The kinds of link.
var (
	Ethernet   = Hardware{Type: 1, Len: 6}
	InfiniBand = Hardware{Type: 32, Len: 20}
)

const (
	arpHeader  = 8
	arpRequest = 1
	arpReply   = 2
)

// ARP is a request or a reply. A request's TargetHardware may be nil.
type ARP struct {
	Reply                          bool
	SenderHardware, TargetHardware []byte
	Sender, Target                 netip.Addr
}

// ParseARP reads a message for IPv4 on this kind of link. The result refers to b.
func (h Hardware) ParseARP(b []byte) (a ARP, ok bool) {
	if len(b) < arpHeader+2*(h.Len+4) || be.Uint16(b) != h.Type || EtherType(be.Uint16(b[2:])) != TypeIPv4 || int(b[4]) != h.Len || b[5] != 4 {
		return a, false
	}
	op, sender, target := be.Uint16(b[6:]), b[arpHeader:], b[arpHeader+h.Len+4:]
	return ARP{
		Reply:          op == arpReply,
		SenderHardware: sender[:h.Len], Sender: netip.AddrFrom4([4]byte(sender[h.Len:])),
		TargetHardware: target[:h.Len], Target: netip.AddrFrom4([4]byte(target[h.Len:])),
	}, op == arpRequest || op == arpReply
}

// ARP returns the packet for a message.
func (h Hardware) ARP(a ARP) *netqp.Packet {
	op := byte(arpRequest)
	if a.Reply {
		op = arpReply
	}
	if a.TargetHardware == nil {
		a.TargetHardware = make([]byte, h.Len)
	}
	b := be.AppendUint16(be.AppendUint16(nil, h.Type), uint16(TypeIPv4))
	b = append(b, byte(h.Len), 4, 0, op)
	b = append(append(b, a.SenderHardware...), a.Sender.AsSlice()...)
	return netqp.PacketOf(append(append(b, a.TargetHardware...), a.Target.AsSlice()...))
}
