package ether

import (
	"encoding/binary"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

// The Link Aggregation Control Protocol of IEEE 802.1AX. Both ends are active, and use the short timeout.
const (
	typeSlow inet.EtherType = 0x8809

	lacpInterval = clock.Second
	// missedPDUs is how many intervals may pass in silence before the partner is forgotten.
	missedPDUs = 3

	lacpLen, offActor, offPartner, offCollector, partyLen, collectorLen = 110, 2, 22, 42, 20, 16

	lacpSubtype, lacpVersion              = 1, 1
	kindActor, kindPartner, kindCollector = 1, 2, 3
	systemPriority, portPriority          = 0x8000, 0x8000
)

// The bits of a party's state.
const (
	stateActive = 1 << iota
	stateShortTimeout
	stateAggregates
	stateInSync
	stateCollecting
	stateDistributing
	stateDefaulted
)

var slowProtocols = MAC{0x01, 0x80, 0xC2, 0, 0, 2}

// A party is one end of a cable, as a PDU describes it.
type party struct {
	identity
	state byte
}

type identity struct {
	system    MAC
	key, port uint16
}

func (p party) put(b []byte, kind byte) {
	be := binary.BigEndian
	b = append(be.AppendUint16(append(b[:0], kind, partyLen), systemPriority), p.system[:]...)
	b = be.AppendUint16(be.AppendUint16(be.AppendUint16(b, p.key), portPriority), p.port)
	b[:partyLen][len(b)] = p.state
}

func parseParty(b []byte) party {
	const offSystem, offKey, offPort, offState = 4, 10, 14, 16
	return party{identity{MAC(b[offSystem:]), binary.BigEndian.Uint16(b[offKey:]), binary.BigEndian.Uint16(b[offPort:])}, b[offState]}
}

// A member is one end of a cable, and what that knows of the other.
type member struct {
	self    identity
	partner party // zero if none has been heard
	// agreed is set if the partner's last word was that it has chosen us, as we are.
	agreed bool
	silent int // intervals
}

func (m *member) actor() party {
	state := byte(stateActive | stateShortTimeout | stateAggregates)
	switch {
	case m.partner == party{}:
		state |= stateDefaulted
	case m.partner.state&stateAggregates == 0:
	case !m.agreed:
		state |= stateInSync
	case m.partner.state&stateCollecting == 0:
		state |= stateInSync | stateCollecting
	default:
		state |= stateInSync | stateCollecting | stateDistributing
	}
	return party{m.self, state}
}

func (m *member) is(state byte) bool { return m.actor().state&state != 0 }

func (m *member) pdu() *netqp.Packet {
	b := [lacpLen]byte{lacpSubtype, lacpVersion, offCollector: kindCollector, collectorLen}
	m.actor().put(b[offActor:], kindActor)
	m.partner.put(b[offPartner:], kindPartner)
	return Wrap(netqp.PacketOf(b[:]), slowProtocols, m.self.system, typeSlow)
}

// hear takes a PDU, and reports whether its sender's view of us is out of date.
func (m *member) hear(b []byte) (answer bool) {
	if len(b) < lacpLen || b[0] != lacpSubtype || b[offActor] != kindActor || b[offPartner] != kindPartner {
		return false
	}
	us := parseParty(b[offPartner:])
	m.partner, m.silent = parseParty(b[offActor:]), 0
	m.agreed = us.identity == m.self && m.partner.state&stateInSync != 0
	return us != m.actor()
}

// tick notes that an interval has passed.
func (m *member) tick() {
	if m.silent++; m.silent > missedPDUs {
		m.forget()
	}
}

func (m *member) forget() { *m = member{self: m.self} }
