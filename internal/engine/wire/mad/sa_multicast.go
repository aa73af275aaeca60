package mad

import (
	"encoding/binary"

	"github.com/softib/softib/internal/engine/wire"
)

// Bits of an MCMemberRecord's component mask.
const (
	MemberMGID uint64 = 1 << iota
	MemberPortGID
	MemberQKey
	MemberMLID
	MemberMTUSelector
	MemberMTU
	MemberTClass
	MemberPKey
	MemberRateSelector
	MemberRate
	MemberLifeSelector
	MemberLife
	MemberSL
	MemberFlowLabel
	MemberHopLimit
	MemberScope
	MemberJoinState
	MemberProxyJoin
)

// Bits of MCMemberRecord.JoinState.
const (
	JoinFull uint8 = 1 << iota
	JoinNonMember
	JoinSendOnly
	JoinSendOnlyFull
)

// ScopeLinkLocal is the scope of a group that stays in its subnet.
const ScopeLinkLocal = 2

// An MCMemberRecord describes a multicast group, and one port's membership of it.
type MCMemberRecord struct {
	MGID, PortGID wire.GID
	QKey          uint32
	MLID          wire.LID

	MTUSelector, RateSelector, LifeSelector Selector

	MTU              wire.MTU
	Rate             RateCode
	PacketLifeTime   uint8
	TClass, HopLimit uint8
	PKey             wire.PKey
	SL               wire.SL
	FlowLabel        uint32
	Scope, JoinState uint8
	ProxyJoin        bool
}

// Fields declares the layout.
func (r *MCMemberRecord) Fields(c *Codec) {
	c.Bytes(r.MGID[:])
	c.Bytes(r.PortGID[:])
	Uint(c, &r.QKey, 32)
	Uint(c, &r.MLID, 16)
	Uint(c, &r.MTUSelector, 2)
	Uint(c, &r.MTU, 6)
	Uint(c, &r.TClass, 8)
	Uint(c, &r.PKey, 16)
	Uint(c, &r.RateSelector, 2)
	Uint(c, &r.Rate, 6)
	Uint(c, &r.LifeSelector, 2)
	Uint(c, &r.PacketLifeTime, 6)
	Uint(c, &r.SL, 4)
	Uint(c, &r.FlowLabel, 20)
	Uint(c, &r.HopLimit, 8)
	Uint(c, &r.Scope, 4)
	Uint(c, &r.JoinState, 4)
	c.Bool(&r.ProxyJoin)
	c.Reserved(23)
}

// BroadcastMGID returns the name of a partition's IPoIB broadcast group (RFC 4391, section 4).
func BroadcastMGID(pkey wire.PKey, scope uint8) wire.GID {
	g := wire.GID{0: 0xFF, 1: 0x10 | scope&0xF, 2: 0x40, 3: 0x1B, 12: 0xFF, 13: 0xFF, 14: 0xFF, 15: 0xFF}
	binary.BigEndian.PutUint16(g[4:], uint16(pkey)|0x8000)
	return g
}
