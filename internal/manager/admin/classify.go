package admin

import (
	"cmp"
	"math/bits"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/subnet"
)

// classify chooses a path's partition and service level, and returns the limits that QoS sets.
func (p *pathQuery) classify(r *mad.PathRecord, from, to *subnet.Port) (subnet.Limits, bool) {
	a, limits := p.admin, subnet.Unlimited
	if r.PKey = p.partition(p.keysAt(from, r.SGID), p.keysAt(to, r.DGID), from == to && (p.guest == nil || r.SGID == r.DGID)); r.PKey == 0 {
		return limits, false
	}
	p.echo(r)
	decided := false
	if partition := a.partitions.Find(r.PKey); partition != nil && partition.SL != 0 {
		r.SL, decided = partition.SL, true
	}
	if rule := p.rule(r, from, to); rule != nil {
		r.SL, decided = rule.SL, true
		limits = limitsOf(rule.MTU, rule.Rate)
	}
	if a.Net.RouteSL != nil {
		r.SL, decided = a.Net.SL(from, to), true
	}
	if p.has(mad.PathSL) && !decided {
		r.SL = p.want.SL
	}
	return limits, allows(p.query, mad.PathSL, p.want.SL, r.SL)
}

// partition returns the sender's key for a partition that the two ends share, and that the
// requester may know of and has asked for, or 0. A limited member can reach itself.
//
// The architecture leaves open which of several it is. This is the one that OpenSM takes on a
// little-endian machine: the lowest by its low byte, and then by its high byte. So the default
// partition comes last.
func (p *pathQuery) partition(from, to *subnet.Port, loop bool) wire.PKey {
	order := func(key wire.PKey) uint16 { return bits.ReverseBytes16(uint16(key.Base())) }
	var best, fallback wire.PKey
	for _, key := range from.PKeys {
		if p.has(mad.PathPKey) {
			key = from.PKey(p.want.PKey)
		}
		switch {
		case key.Base() == 0 || best != 0 && order(key) >= order(best) || !p.inPartition(key):
		case key.Admits(to.PKey(key)):
			best = key
		case loop && fallback == 0:
			fallback = key
		}
	}
	return cmp.Or(best, fallback)
}

// limitsOf takes 0 for no limit.
func limitsOf(mtu wire.MTU, rate mad.RateCode) subnet.Limits {
	limits := subnet.Unlimited
	if mtu != 0 {
		limits.MTU = mtu
	}
	if rate != 0 {
		limits.Mbps = rate.Mbps()
	}
	return limits
}

// echo copies the components that are the requester's to choose.
func (p *pathQuery) echo(r *mad.PathRecord) {
	if p.has(mad.PathServiceID) {
		r.ServiceID = p.want.ServiceID
	}
	if p.has(mad.PathQoSClass) {
		r.QoSClass = p.want.QoSClass
	}
	if p.has(mad.PathTClass) {
		r.TClass = p.want.TClass
	}
	if p.has(mad.PathFlowLabel) {
		r.FlowLabel = p.want.FlowLabel
	}
	if net := p.admin.Net; !net.IsLocal(r.DGID) || !net.IsLocal(r.SGID) {
		r.HopLimit = routerHopLimit
	} else if aliases := p.admin.Aliases; aliases.Owner(r.DGID.GUID()) != 0 || aliases.Owner(r.SGID.GUID()) != 0 {
		r.HopLimit = aliasHopLimit
	}
	r.RawTraffic = p.has(mad.PathRawTraffic) && p.want.RawTraffic
}

func (p *pathQuery) rule(r *mad.PathRecord, from, to *subnet.Port) *policy.Rule {
	flow := policy.Flow{From: policy.MemberAt(p.admin.Net, from), To: policy.MemberAt(p.admin.Net, to), PKey: r.PKey}
	if key := uint64(r.PKey.Base()); p.has(mad.PathPKey) {
		flow.AskedPKey = &key
	}
	if p.has(mad.PathServiceID) {
		flow.ServiceID = &p.want.ServiceID
	}
	if class := uint64(p.want.QoSClass); p.has(mad.PathQoSClass) {
		flow.Class = &class
	}
	return p.admin.Policy.QoS.Match(&flow)
}
