package subnet

import (
	"math"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// maxTrace ends the walk round a forwarding loop.
const maxTrace = 255

// Limits are what a route can carry.
type Limits struct {
	MTU  wire.MTU
	Mbps int
}

// Unlimited is the start from which limits are narrowed.
var Unlimited = Limits{MTU: wire.MTU4096, Mbps: math.MaxInt}

// Narrow returns what both l and other can carry.
func (l Limits) Narrow(other Limits) Limits {
	return Limits{MTU: min(l.MTU, other.MTU), Mbps: min(l.Mbps, other.Mbps)}
}

// Limits returns what the port itself can carry.
func (p *Port) Limits() Limits {
	l := Limits{MTU: p.Info.NeighborMTU, Mbps: mad.NominalMbps(p.Info.Rate())}
	if p.Number == 0 || !l.MTU.Valid() {
		l.MTU = max(p.Info.MTUCap, wire.MTU256)
	}
	if l.Mbps == 0 {
		l.Mbps = slowestMbps
	}
	return l
}

// slowestMbps is the rate of one SDR lane, which every port can do.
const slowestMbps = 2500

// Trace follows the forwarding tables from one end port to a LID of another. It reports
// whether they lead there, and what the way can carry.
func Trace(from, to *Port, dlid wire.LID) (Limits, bool) {
	limits := from.Limits().Narrow(to.Limits())
	at := from
	for range maxTrace {
		if at.End() == to {
			return limits, true
		}
		if sw := at.Node.Switch; sw != nil {
			if int(dlid) >= len(sw.Linear) || int(sw.Linear[dlid]) >= len(at.Node.Ports) {
				break
			}
			at = &at.Node.Ports[sw.Linear[dlid]]
		} else if at != from {
			break
		}
		if !at.Linked() {
			break
		}
		limits, at = limits.Narrow(at.Limits()), at.Peer
	}
	return Limits{}, false
}

// Edge returns the switch that an end port is part of or cabled to, or nil.
func (p *Port) Edge() *Switch {
	if p.Node.Switch == nil && p.Peer != nil {
		return p.Peer.Node.Switch
	}
	return p.Node.Switch
}

// SL returns the service level that the routes need between two end ports.
func (s *Subnet) SL(from, to *Port) wire.SL {
	if a, b := from.Edge(), to.Edge(); s.RouteSL != nil && a != nil && b != nil {
		return s.RouteSL(a, b)
	}
	return 0
}
