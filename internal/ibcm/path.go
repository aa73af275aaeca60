package ibcm

import (
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A Path leads from a local port to a remote one, or to a multicast group.
type Path struct {
	SGID, DGID             wire.GID
	SLID, DLID             wire.LID
	FlowLabel              uint32
	PKey                   wire.PKey
	SL                     wire.SL
	MTU                    wire.MTU
	Rate                   uint8 // the architecture's code
	TrafficClass, HopLimit uint8
	// PacketLife is the longest time one way, as an exponent.
	PacketLife uint8
}

// Global reports whether packets on p need a GRH.
func (p *Path) Global() bool { return p.HopLimit > 1 || p.DGID.IsMulticast() }

// maxExponent is the largest timeout that five bits hold.
const maxExponent = 31

// AckTimeout returns the transport's timeout for p: there and back, with the peer's delay.
func (p *Path) AckTimeout() uint8 { return min(max(p.PacketLife+1, targetAckDelay), maxExponent) }

func (p *Path) offer() mad.CMPath {
	return mad.CMPath{
		LocalLID: p.SLID, RemoteLID: p.DLID, LocalGID: p.SGID, RemoteGID: p.DGID,
		FlowLabel: p.FlowLabel, Rate: p.Rate, TrafficClass: p.TrafficClass, HopLimit: p.HopLimit,
		SL: p.SL, SubnetLocal: !p.Global(), AckTimeout: p.AckTimeout(),
	}
}

// reverse returns the path that the peer offered, as seen from here.
func reverse(o *mad.CMPath, pkey wire.PKey, mtu wire.MTU) Path {
	return Path{
		SGID: o.RemoteGID, DGID: o.LocalGID, SLID: o.RemoteLID, DLID: o.LocalLID,
		FlowLabel: o.FlowLabel, PKey: pkey, SL: o.SL, MTU: mtu, Rate: o.Rate,
		TrafficClass: o.TrafficClass, HopLimit: o.HopLimit, PacketLife: max(o.AckTimeout, 1) - 1,
	}
}

// A Route is a path together with the local port where it starts.
type Route struct {
	Port *Port
	Path
}
