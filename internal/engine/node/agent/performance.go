package agent

import (
	"math"
	"math/bits"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// linkCounters says where a port keeps each counter.
var linkCounters = map[mad.Counter]link.Counter{
	mad.SymbolErrors: link.SymbolErrors, mad.LinkErrorRecoveries: link.LinkErrorRecoveries, mad.LinkDowned: link.LinkDowned,
	mad.RcvErrors: link.RcvErrors, mad.RcvRemotePhysicalErrors: link.RcvRemotePhysicalErrors,
	mad.RcvSwitchRelayErrors: link.RcvSwitchRelayErrors, mad.XmitDiscards: link.XmitDiscards,
	mad.XmitConstraintErrors: link.XmitConstraintErrors, mad.RcvConstraintErrors: link.RcvConstraintErrors,
	mad.LocalLinkIntegrityErrors: link.LocalLinkIntegrityErrors, mad.ExcessiveBufferOverruns: link.ExcessiveBufferOverruns,
	mad.VL15Dropped: link.VL15Dropped, mad.XmitData: link.XmitData, mad.RcvData: link.RcvData,
	mad.XmitPackets: link.XmitPackets, mad.RcvPackets: link.RcvPackets, mad.XmitWait: link.XmitWait,
	mad.MulticastXmitPackets: link.MulticastXmitPackets, mad.MulticastRcvPackets: link.MulticastRcvPackets,

	mad.LocalPhysicalErrors: link.LocalPhysicalErrors, mad.MalformedPackets: link.MalformedPackets,
	mad.DLIDMappingErrors: link.DLIDMappingErrors, mad.LoopingErrors: link.LoopingErrors,
	mad.InactiveDiscards: link.InactiveDiscards, mad.NeighborMTUDiscards: link.NeighborMTUDiscards,
	mad.SwitchLifetimeDiscards: link.SwitchLifetimeDiscards,
	mad.HOQLifetimeDiscards:    link.HOQLifetimeDiscards,
}

// A counterKey names a port's count of unicast packets. That is all packets less the
// multicast ones, plus a bias that lets each of the three be reset alone.
type counterKey struct {
	port    int
	counter mad.Counter
}

// Counter returns one of a port's counters, at full width.
func Counter(p *node.Port, c mad.Counter) uint64 {
	bias := Of(p.Node).unicastBias[counterKey{p.Number, c}]
	switch c {
	case mad.UnicastXmitPackets:
		return p.Counters[link.XmitPackets] - p.Counters[link.MulticastXmitPackets] + bias
	case mad.UnicastRcvPackets:
		return p.Counters[link.RcvPackets] - p.Counters[link.MulticastRcvPackets] + bias
	}
	if own, ok := linkCounters[c]; ok {
		return *p.Counter(own)
	}
	return 0
}

// SetCounter sets one of a port's counters, and leaves the others as they are.
func SetCounter(p *node.Port, c mad.Counter, value uint64) {
	var unicast [2]uint64
	derived := [...]mad.Counter{mad.UnicastXmitPackets, mad.UnicastRcvPackets}
	for i, u := range derived {
		if unicast[i] = Counter(p, u); u == c {
			unicast[i] = value
		}
	}
	if own, ok := linkCounters[c]; ok {
		*p.Counter(own) = value
	}
	if c == mad.LinkDowned && p.Retrainings() > 0 {
		*p.Counter(link.Retrainings) = 0
	}
	for i, u := range derived {
		if drift := unicast[i] - Counter(p, u); drift != 0 {
			a := Of(p.Node)
			if a.unicastBias == nil {
				a.unicastBias = map[counterKey]uint64{}
			}
			a.unicastBias[counterKey{p.Number, u}] += drift
		}
	}
}

// managePerformance is the performance management agent.
func (a *Agent) managePerformance(in *node.Port, d *node.Datagram) madport.Verdict {
	m := mad.MAD(d.Data)
	switch attr := m.Attr(); {
	case attr == mad.AttrClassPortInfo && !isSet(m):
		info := mad.ClassPortInfo{
			CapabilityMask: mad.PerfCapExtendedWidth | mad.PerfCapXmitWait, CapabilityMask2: mad.PerfCap2ExtendedErrors,
		}
		if a.relay != nil {
			info.CapabilityMask |= mad.PerfCapAllPorts
		}
		return answer(m, classPortInfo(m, &info))
	case mad.IsCounters(attr):
		return answer(m, a.counters(in, m))
	case attr == mad.AttrPortSamplesControl:
		return answer(m, a.samplesControl(in, m))
	case attr == mad.AttrPortSamplesResult && !isSet(m):
		mad.Encode(blank(m), &a.sampler().result)
		return answer(m, mad.StatusOK)
	}
	if kind, ok := rowKinds[m.Attr()]; ok {
		return answer(m, a.counterRow(in, m, kind))
	}
	return answer(m, mad.StatusBadAttribute)
}

// selected returns the ports that a PortSelect names, or nil.
func (a *Agent) selected(in *node.Port, portSelect uint8) []*node.Port {
	if portSelect == mad.AllPorts && a.relay != nil {
		return a.base.Ports[1:]
	}
	if p := a.named(in, uint32(portSelect)); p != nil {
		return a.base.Ports[p.Number : p.Number+1]
	}
	return nil
}

func (a *Agent) counters(in *node.Port, m mad.MAD) mad.Status {
	request := mad.Counters{Attr: m.Attr()}
	mad.Decode(m.Data(), &request)
	ports := a.selected(in, request.PortSelect)
	if ports == nil {
		return mad.StatusBadValue
	}
	clear(request.Values[:])
	for _, p := range ports {
		if isSet(m) {
			for c := range request.Selected {
				SetCounter(p, c, 0)
			}
		}
		for c := range request.Present {
			sum, carry := bits.Add64(request.Values[c], Counter(p, c), 0)
			request.Values[c] = sum | carry*math.MaxUint64
		}
	}
	mad.Encode(blank(m), &request)
	return mad.StatusOK
}
