package admin

import (
	"encoding/binary"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/internal/manager/subnet"
)

const (
	maxSubscriptions = 1 << 18
	// maxReports bounds those that wait for a response. Past it, a report is sent once.
	maxReports    = 4096
	reportRetries = 3
	// A subscriber's own response time counts only between these exponents: 67 ms and 4 s.
	quickestReport, slowestReport = 14, 20
)

// A subscription asks for reports at one queue pair.
type subscription struct {
	mad.InformInfoRecord
	qkey uint32
}

// key leaves out what may differ between subscribing and unsubscribing.
func (s *subscription) key() string {
	r := s.InformInfoRecord
	r.Enum, r.Info.Subscribe, r.Info.RespTimeValue = 0, 1, 0
	return string(encode(&r))
}

func (a *Admin) loadSubscriptions() {
	for key, value := range a.Store.All(state.Subscriptions) {
		const qkeySize = 4
		s := new(subscription)
		if mad.Decode(value[min(qkeySize, len(value)):], &s.InformInfoRecord); a.portOf(s.SubscriberGID) == nil {
			a.Store.Delete(state.Subscriptions, key)
			continue
		}
		s.qkey = binary.BigEndian.Uint32(value)
		a.addSubscription(s)
	}
}

func (a *Admin) addSubscription(s *subscription) {
	a.subscriptions = append(a.subscriptions, s)
	a.bySubscriber[s.SubscriberGID] = append(a.bySubscriber[s.SubscriberGID], s)
}

// dropSubscriptions ends those of a guest, or of a port and its guests.
func (a *Admin) dropSubscriptions(guid wire.GUID) {
	a.unsubscribe(func(s *subscription) bool {
		return s.SubscriberGID.GUID() == guid || a.Aliases.Owner(s.SubscriberGID.GUID()) == guid
	})
}

func (a *Admin) unsubscribe(which func(*subscription) bool) {
	a.subscriptions = slices.DeleteFunc(a.subscriptions, func(s *subscription) bool {
		if !which(s) {
			return false
		}
		a.Store.Delete(state.Subscriptions, s.key())
		rest := slices.DeleteFunc(a.bySubscriber[s.SubscriberGID], func(other *subscription) bool { return other == s })
		if a.bySubscriber[s.SubscriberGID] = rest; len(rest) == 0 {
			delete(a.bySubscriber, s.SubscriberGID)
		}
		return true
	})
}

func (a *Admin) subscribe(q *query) {
	s := &subscription{qkey: q.from.QKey}
	mad.Decode(q.request.Data(), &s.Info)
	s.SubscriberGID, s.Info.QPN = a.Net.GID(q.requester.GUID), q.from.QPN
	if q.guest != nil {
		s.SubscriberGID = a.Net.GID(q.guest.guid)
	}
	info, key := &s.Info, s.key()
	known := a.Store.Get(state.Subscriptions, key) != nil
	switch issuer := a.portOf(info.GID); {
	case info.Subscribe > 1 || info.IsGeneric > 1 || info.Subscribe == 0 && !known || issuer != nil && !q.sees(issuer):
		q.fail(mad.StatusSAInvalidRequest)
		return
	case info.Subscribe == 0:
		a.unsubscribe(func(old *subscription) bool { return old.SubscriberGID == s.SubscriberGID && old.key() == key })
	case known:
	case len(a.subscriptions) >= maxSubscriptions:
		q.fail(mad.StatusSANoResources)
		return
	default:
		for _, old := range a.bySubscriber[s.SubscriberGID] {
			s.Enum = max(s.Enum, old.Enum+1)
		}
		a.addSubscription(s)
		a.Store.Put(state.Subscriptions, key, append(binary.BigEndian.AppendUint32(nil, s.qkey), encode(&s.InformInfoRecord)...))
	}
	q.confirm(info)
}

func (a *Admin) findSubscriptions(q *query) {
	q.decode(new(mad.InformInfoRecord), 0)
	for _, s := range a.subscriptions {
		if p := a.portOf(s.SubscriberGID); p != nil && q.sees(p) && q.seesAlias(p, s.SubscriberGID.GUID()) {
			r := s.InformInfoRecord
			if !q.trusted {
				r.Info.QPN = 0
			}
			q.offer(&r)
		}
	}
	q.answer()
}

// wants reports whether a notice about a GID, at a LID, is what the subscription asked for.
func (s *subscription) wants(n *mad.Notice, gid wire.GID, lid wire.LID) bool {
	info := &s.Info
	switch {
	case (info.IsGeneric != 0) != n.IsGeneric,
		info.Type != mad.InformAnyType && info.Type != uint16(n.Type),
		info.TrapNumber != mad.InformAnyTrap && info.TrapNumber != n.TrapNumber,
		info.ProducerType != mad.InformAnyProducer && info.ProducerType != n.ProducerType:
		return false
	case info.GID != wire.GID{}:
		return info.GID == gid || info.GID == n.IssuerGID
	}
	within := func(lid wire.LID) bool { return info.LIDBegin <= lid && lid <= max(info.LIDEnd, info.LIDBegin) }
	return info.LIDBegin == mad.InformAnyLID || within(lid) || within(n.IssuerLID)
}

func (a *Admin) notice(trap uint16, gid wire.GID) *mad.Notice {
	n := &mad.Notice{
		IsGeneric: true, Type: mad.NoticeSubnetManagement, ProducerType: mad.ProducerClassManager, TrapNumber: trap,
		IssuerLID: a.Net.Home.LID, IssuerGID: a.Net.GID(a.Net.Home.GUID),
	}
	mad.Encode(n.Details[:], &mad.GIDDetails{GID: gid})
	return n
}

// announce reports that a GID of a port has come or gone. One that has gone loses its own subscriptions.
func (a *Admin) announce(trap uint16, gid wire.GID, p *subnet.Port) {
	if trap == mad.TrapGIDOutOfService {
		a.dropSubscriptions(gid.GUID())
	}
	if len(a.subscriptions) > 0 {
		a.report(a.notice(trap, gid), gid, p.LID, func(keys *subnet.Port, isGuest bool) bool {
			if isGuest {
				return keys.Sees(a.keysOf(p, gid.GUID()))
			}
			return keys.Sees(p)
		})
	}
}

func (a *Admin) announceGroup(trap uint16, g *group) {
	if len(a.subscriptions) > 0 {
		a.report(a.notice(trap, g.MGID), g.MGID, g.MLID, func(keys *subnet.Port, _ bool) bool { return keys.PKey(g.PKey) != 0 })
	}
}

// Forward reports a node's trap to the subscribers that may know of the node.
func (a *Admin) Forward(n *mad.Notice, issuer *subnet.Port) {
	n.IssuerGID = a.Net.GID(issuer.GUID)
	if n.IsGeneric && n.TrapNumber == mad.TrapBadMKey {
		// A mistyped key is close to the right one.
		var details mad.MKeyDetails
		mad.Decode(n.Details[:], &details)
		details.MKey = 0
		mad.Encode(n.Details[:], &details)
	}
	a.report(n, n.IssuerGID, issuer.LID, func(keys *subnet.Port, _ bool) bool { return keys.Sees(issuer) })
}

// report sends a notice to each subscriber that wants it, and whose P_Keys let it know.
func (a *Admin) report(n *mad.Notice, gid wire.GID, lid wire.LID, mayKnow func(keys *subnet.Port, isGuest bool) bool) {
	for _, s := range a.subscriptions {
		p := a.portOf(s.SubscriberGID)
		if p == nil || !s.wants(n, gid, lid) {
			continue
		}
		keys := a.keysOf(p, s.SubscriberGID.GUID())
		if !mayKnow(keys, keys != p) {
			continue
		}
		to := a.Net.AddressOf(p)
		to.QPN, to.QKey = s.Info.QPN, s.qkey
		if keys != p { // only a GRH tells a guest from its host
			to.Global, to.GID = true, s.SubscriberGID
		}
		m := mad.New(mad.ClassSA, mad.MethodReport, mad.AttrNotice, 0)
		mad.Encode(m.Data(), n)
		if a.reports >= maxReports {
			a.Port.Send(to, m)
			continue
		}
		timeout := clock.Exponential(min(max(s.Info.RespTimeValue, quickestReport), slowestReport))
		if a.Port.NewCall(func(mad.MAD) { a.reports-- }).Start(to, m, timeout, reportRetries) == nil {
			a.reports++
		}
	}
}
