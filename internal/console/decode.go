package console

import (
	"fmt"
	"strings"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/match"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A PacketSummary is one line of a capture. Seconds count from its first packet.
type PacketSummary struct {
	Number    int      `json:"number"`
	Seconds   float64  `json:"seconds"`
	Port      string   `json:"port"`
	Direction string   `json:"direction"`
	SLID      wire.LID `json:"slid"`
	DLID      wire.LID `json:"dlid"`
	Length    int      `json:"length"`
	Operation string   `json:"operation"`
	Info      string   `json:"info"`
	// Bad is set for a NAK, and for a packet that is damaged.
	Bad bool `json:"bad"`
}

// A Packet is a summary, each header's fields, and the bytes.
type Packet struct {
	PacketSummary
	Headers []Header `json:"headers"`
	Bytes   []byte   `json:"bytes"`
}

// A Header is one header of a packet, such as the BTH. Each field is a name, a space and a value.
type Header struct {
	Name   string   `json:"name"`
	Fields []string `json:"fields"`
}

// add appends a header. The format lists its fields with commas between them, and add returns that text.
func (p *Packet) add(name, format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	p.Headers = append(p.Headers, Header{name, strings.Split(text, ", ")})
	return text
}

func (r *recording) decode(i int) Packet {
	raw := &r.packets[i]
	p := decode(raw.Data)
	p.Number, p.Seconds, p.Port, p.Direction = i+1, raw.Time.Sub(r.packets[0].Time).Seconds(), r.ports[raw.Port], "in"
	if raw.Direction == link.Outbound {
		p.Direction = "out"
	}
	return p
}

func decode(data []byte) (p Packet) {
	var h wire.Header
	payload, err := h.ParsePacket(data)
	if p.SLID, p.DLID, p.Length = h.SLID, h.DLID, len(data); err != nil {
		p.Operation, p.Info, p.Bad = "malformed", err.Error(), true
		return p
	}
	p.add("LRH", "SLID %d, DLID %d, SL %d, VL %d", h.SLID, h.DLID, h.SL, h.VL)
	if h.IsRaw() {
		p.Operation, p.Info = "raw", p.add("Raw", "Ethertype %#04x, Payload %d bytes", h.Ethertype, len(payload))
		return p
	}
	if h.HasGRH() {
		p.add("GRH", "SGID %v, DGID %v, TClass %d, FlowLabel %#x, HopLimit %d", h.SGID, h.DGID, h.TrafficClass, h.FlowLabel, h.HopLimit)
	}
	p.Operation = h.Opcode.String()
	p.add("BTH", "Opcode %v, P_Key %#04x, DestQP %#x, PSN %d, AckReq %t, Solicited %t, FECN %t, BECN %t",
		h.Opcode, uint16(h.PKey), uint32(h.DestQP), h.PSN, h.AckReq, h.Solicited, h.FECN, h.BECN)
	info := append([]string{fmt.Sprintf("QP %#x, PSN %d", uint32(h.DestQP), h.PSN)}, p.addExtended(&h)...)
	if m := mad.MAD(payload); h.DestQP <= wire.QP1 && len(m) == mad.Size {
		class, method, attribute := match.DescribeMAD(m)
		p.add("MAD", "Class %s, Method %s, Attribute %s, Modifier %#x, Status %#04x, TID %#x", class, method, attribute, m.Modifier(), uint16(m.Status()), m.TID())
		p.Operation, info = "MAD", []string{fmt.Sprintf("%s %s(%s)", class, method, attribute)}
	} else if len(payload) > 0 {
		info = append(info, fmt.Sprintf("%d bytes", len(payload)))
	}
	icrc, vcrc := wire.CheckICRC(data), wire.CheckVCRC(data)
	verdict := map[bool]string{true: "good", false: "wrong"}
	if text := p.add("CRC", "ICRC %s, VCRC %s", verdict[icrc], verdict[vcrc]); !icrc || !vcrc {
		p.Bad, info = true, append(info, text)
	}
	p.Info = strings.Join(info, ", ")
	return p
}

var nakNames = map[wire.Syndrome]string{
	wire.NAKSequence: "sequence error", wire.NAKInvalidRequest: "invalid request", wire.NAKRemoteAccess: "remote access error",
	wire.NAKRemoteOperation: "remote operation error", wire.NAKInvalidRDRequest: "invalid RD or XRC request",
}

// addExtended appends the extended transport headers, and returns what the packet's summary should say of them.
func (p *Packet) addExtended(h *wire.Header) (info []string) {
	if h.Opcode.Has(wire.HasRDETH) {
		p.add("RDETH", "EEC %#x", h.EEC)
	}
	if h.Opcode.Has(wire.HasDETH) {
		p.add("DETH", "Q_Key %#08x, SrcQP %#x", h.QKey, uint32(h.SrcQP))
	}
	if h.Opcode.Has(wire.HasXRCETH) {
		info = append(info, p.add("XRCETH", "SRQ %#x", h.SRQ))
	}
	if h.Opcode.Has(wire.HasRETH) {
		info = append(info, p.add("RETH", "VA %#x, R_Key %#x, DMALen %d", h.VA, h.RKey, h.DMALen))
	}
	if h.Opcode.Has(wire.HasAtomicETH) {
		info = append(info, p.add("AtomicETH", "VA %#x, R_Key %#x, SwapAdd %#x, Compare %#x", h.VA, h.RKey, h.SwapAdd, h.Compare))
	}
	if h.Opcode.Has(wire.HasAETH) {
		kind := "ACK"
		if p.Bad = h.Syndrome.Kind() != wire.ACK; h.Syndrome.Kind() == wire.RNRNAK {
			kind = fmt.Sprintf("RNR NAK (%v)", h.Syndrome.RNRDelay())
		} else if p.Bad {
			kind = "NAK (" + nakNames[h.Syndrome] + ")"
		}
		p.add("AETH", "Syndrome %s, MSN %d", kind, h.MSN)
		info = append(info, kind)
	}
	if h.Opcode.Has(wire.HasAtomicAckETH) {
		info = append(info, p.add("AtomicAckETH", "Original %#x", h.Original))
	}
	if h.Opcode.Has(wire.HasImm) {
		info = append(info, p.add("ImmDt", "Immediate %#x", h.Imm))
	}
	if h.Opcode.Has(wire.HasIETH) {
		info = append(info, p.add("IETH", "Invalidate %#x", h.Imm))
	}
	return info
}
