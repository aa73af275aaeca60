package admin

import (
	"maps"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/state"
)

const (
	maxServices = 1 << 18
	// longestLease is the most seconds that the clock can count. A longer lease never ends.
	longestLease = uint32(clock.Never / clock.Second / 2)
)

type service struct {
	mad.ServiceRecord
	expiry clock.Timer
	ends   clock.Time
}

// serviceKey is what tells services apart: their id, GID and partition.
func serviceKey(r *mad.ServiceRecord) string {
	const idGIDAndPKey = 26
	return string(encode(&mad.ServiceRecord{ID: r.ID, GID: r.GID, PKey: r.PKey.Base()})[:idGIDAndPKey])
}

// StoreService writes a service into a store.
func StoreService(store *state.Store, r *mad.ServiceRecord) {
	store.Put(state.Services, serviceKey(r), encode(r))
}

// loadServices starts each lease afresh.
func (a *Admin) loadServices() {
	a.services = map[string]*service{}
	for _, value := range a.Store.All(state.Services) {
		var r mad.ServiceRecord
		mad.Decode(value, &r)
		a.addService(&r)
	}
}

func (a *Admin) addService(r *mad.ServiceRecord) {
	key, s := serviceKey(r), &service{ServiceRecord: *r}
	if old := a.services[key]; old != nil {
		a.clock.Stop(&old.expiry)
	}
	a.services[key] = s
	StoreService(a.Store, r)
	if r.Lease <= longestLease {
		s.ends = a.clock.Now().Add(clock.Time(r.Lease) * clock.Second)
		s.expiry.Fire = func() {
			a.removeService(key)
			a.commit(func() {})
		}
		a.clock.At(&s.expiry, s.ends)
	}
}

func (a *Admin) removeService(key string) {
	a.clock.Stop(&a.services[key].expiry)
	delete(a.services, key)
	a.Store.Delete(state.Services, key)
}

func (a *Admin) dropServices(port wire.GUID) {
	for key, s := range a.services {
		if s.GID.GUID() == port {
			a.removeService(key)
		}
	}
}

// dropStrayServices ends those whose port or guest is not in their partition.
func (a *Admin) dropStrayServices() {
	for _, key := range slices.Sorted(maps.Keys(a.services)) {
		s := a.services[key]
		if p := a.portOf(s.GID); p != nil && p.PKeys != nil && a.keysOf(p, s.GID.GUID()).PKey(s.PKey) == 0 {
			a.removeService(key)
		}
	}
}

// shown returns a service with the rest of its lease, and its key only for a trusted request.
func (s *service) shown(q *query) *mad.ServiceRecord {
	r := s.ServiceRecord
	if s.expiry.IsSet() {
		r.Lease = uint32((s.ends - q.admin.clock.Now() + clock.Second - 1) / clock.Second)
	}
	if !q.trusted {
		r.Key = [len(r.Key)]byte{}
	}
	return &r
}

// matching returns the services that a request names, in a fixed order.
func (a *Admin) matching(q *query, want *mad.ServiceRecord) (found []*service) {
	q.decode(want, mad.ServicePKey|mad.ServiceLease)
	for _, key := range slices.Sorted(maps.Keys(a.services)) {
		s := a.services[key]
		if q.inPartition(s.PKey) && allows(q, mad.ServicePKey, want.PKey.Base(), s.PKey.Base()) && q.filter.Matches(a.Store.Get(state.Services, key)) {
			found = append(found, s)
		}
	}
	return found
}

func (a *Admin) findServices(q *query) {
	for _, s := range a.matching(q, new(mad.ServiceRecord)) {
		q.add(s.shown(q))
	}
	q.answer()
}

// mayChange reports whether a request comes from a service's own port, or has its key if it has one.
func (s *service) mayChange(q *query, want *mad.ServiceRecord) bool {
	return q.trusted || q.owns(s.GID.GUID()) || s.Key == [len(s.Key)]byte{} || s.Key == want.Key
}

func (a *Admin) register(q *query) {
	var want mad.ServiceRecord
	mad.Decode(q.request.Data(), &want)
	if !q.has(mad.ServicePKey) || want.PKey.Base() == 0 {
		want.PKey = wire.DefaultPKey
	}
	if !q.has(mad.ServiceLease) {
		want.Lease = mad.LeaseForever
	}
	switch old, p := a.services[serviceKey(&want)], a.portOf(want.GID); {
	case !q.has(mad.ServiceID | mad.ServiceGID):
		q.fail(mad.StatusSAInsufficientComponents)
	case !q.inPartition(want.PKey) || p != nil && a.keysOf(p, want.GID.GUID()).PKey(want.PKey) == 0:
		q.fail(mad.StatusSAInvalidRequest)
	case old != nil && !old.mayChange(q, &want):
		q.fail(mad.StatusSADenied)
	case old == nil && len(a.services) >= maxServices:
		q.fail(mad.StatusSANoResources)
	default:
		a.addService(&want)
		q.confirm(a.services[serviceKey(&want)].shown(q))
	}
}

func (a *Admin) deregister(q *query) {
	var want mad.ServiceRecord
	// A client sends back the whole record that it was given, in which the key is blank.
	q.mask &= mad.ServiceID | mad.ServiceGID | mad.ServicePKey | mad.ServiceName
	switch found := a.matching(q, &want); {
	case q.mask == 0:
		q.fail(mad.StatusSAInsufficientComponents)
	case len(found) == 0:
		q.fail(mad.StatusSANoRecords)
	case len(found) > 1:
		q.fail(mad.StatusSATooManyRecords)
	case !found[0].mayChange(q, &want):
		q.fail(mad.StatusSADenied)
	default:
		r := found[0].shown(q)
		a.removeService(serviceKey(r))
		q.confirm(r)
	}
}
