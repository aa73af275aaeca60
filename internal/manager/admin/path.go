package admin

import (
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/subnet"
)

// routerHopLimit is given to a path that leaves the subnet.
const routerHopLimit = 64

// aliasHopLimit makes senders add a GRH, by which a port tells its virtual functions apart.
const aliasHopLimit = 2

// A pathEnd is a port, under one of its GIDs. If lid is not 0, paths must use that one.
// Where gid is in another subnet, port is the router that leads there.
type pathEnd struct {
	port *subnet.Port
	gid  wire.GID
	lid  wire.LID
}

// A pathQuery is a request for paths.
type pathQuery struct {
	*query
	want   mad.PathRecord
	bounds bounds
	// each is the most paths to give for one pair of ports.
	each int
	// broken says that the tables did not lead where they should.
	broken bool
}

func (p *pathQuery) answer() {
	if !p.broken || !p.admin.hold(p.query) {
		p.query.answer()
	}
}

func (q *query) paths(want *mad.PathRecord) *pathQuery {
	p := &pathQuery{query: q, want: *want, each: maxRecords, bounds: bounds{
		mtu:  q.bound(mad.PathMTUSelector, want.MTUSelector, int(want.MTU)),
		mbps: q.bound(mad.PathRateSelector, want.RateSelector, want.Rate.Mbps()),
		life: q.bound(mad.PathLifeSelector, want.LifeSelector, int(want.PacketLifeTime)),
	}}
	if !q.wantsTable() {
		p.each = 1
	} else if q.has(mad.PathNumbPath) && want.NumbPath > 0 {
		p.each = int(want.NumbPath)
	}
	return p
}

func (a *Admin) findPaths(q *query) {
	var want mad.PathRecord
	mad.Decode(q.request.Data(), &want)
	p := q.paths(&want)
	sources, status := p.resolve(mad.PathSGID, want.SGID, mad.PathSLID, want.SLID)
	if status != mad.StatusOK {
		q.fail(status)
		return
	}
	if q.has(mad.PathDGID) && want.DGID.IsMulticast() || q.has(mad.PathDLID) && want.DLID.IsMulticast() {
		p.toGroup(sources)
		return
	}
	destinations, status := p.resolve(mad.PathDGID, want.DGID, mad.PathDLID, want.DLID)
	if status != mad.StatusOK {
		q.fail(status)
		return
	}
	p.between(sources, destinations)
}

func (a *Admin) findMultiPaths(q *query) {
	var want mad.MultiPathRecord
	mad.Decode(q.request.Data(), &want)
	const gidSize = len(wire.GID{})
	gids := q.request.Data()[mad.SizeOf(&want):]
	if want.SGIDCount == 0 || want.DGIDCount == 0 || len(gids) < (int(want.SGIDCount)+int(want.DGIDCount))*gidSize {
		q.fail(mad.StatusSAInsufficientComponents)
		return
	}
	q.mask = mad.PathMaskOfMultiPath(q.mask)
	p := q.paths(&mad.PathRecord{PathTerms: want.PathTerms, ServiceID: uint64(want.ServiceIDHigh)<<56 | want.ServiceIDLow})
	var ends []pathEnd
	for i := range int(want.SGIDCount) + int(want.DGIDCount) {
		gid := wire.GID(gids[i*gidSize:])
		if ends = append(ends, pathEnd{port: a.portOf(gid), gid: gid}); ends[i].port == nil || !q.sees(ends[i].port) ||
			!q.seesAlias(ends[i].port, gid.GUID()) {
			q.fail(mad.StatusSAInvalidGID)
			return
		}
	}
	// NumbPath bounds the whole answer. It is spread over the pairs.
	total := p.each
	p.each = blocksOf(total, int(want.SGIDCount)*int(want.DGIDCount))
	for _, from := range ends[:want.SGIDCount] {
		for _, to := range ends[want.SGIDCount:] {
			p.each = min(p.each, total-q.count)
			p.pair(from, to)
		}
	}
	p.answer()
}

// resolve returns the ports that one end of a request names: one, or all if it names none.
func (p *pathQuery) resolve(gidComponent uint64, gid wire.GID, lidComponent uint64, lid wire.LID) ([]pathEnd, mad.Status) {
	a := p.admin
	if !p.has(lidComponent) {
		lid = 0
	}
	if !p.has(gidComponent) {
		var ends []pathEnd
		for port := range p.ends(lidComponent, lid) {
			ends = append(ends, pathEnd{port, a.Net.GID(port.GUID), lid})
		}
		if len(ends) == 0 {
			return nil, mad.StatusSANoRecords
		}
		return ends, mad.StatusOK
	}
	port := a.portOf(gid)
	if !a.Net.IsLocal(gid) && !gid.IsMulticast() {
		port = a.routerTo(gid)
	}
	switch {
	case port == nil || port.LID == 0:
		return nil, mad.StatusSAInvalidGID
	case !p.sees(port) || a.Net.IsLocal(gid) && !p.seesAlias(port, gid.GUID()) || lid != 0 && a.Net.ByLID(lid) != port:
		return nil, mad.StatusSANoRecords
	}
	return []pathEnd{{port, gid, lid}}, mad.StatusOK
}

// routerTo returns an active router port that leads to another subnet, or nil. The GUID
// chooses among several.
func (a *Admin) routerTo(gid wire.GID) *subnet.Port {
	named, limited := a.Policy.Routers[gid.Prefix()]
	if !limited && len(a.Policy.Routers) > 0 {
		return nil
	}
	routers := slices.DeleteFunc(a.routers(), func(p *subnet.Port) bool { return limited && !slices.Contains(named, p.GUID) })
	if len(routers) == 0 {
		return nil
	}
	return routers[uint64(gid.GUID())%uint64(len(routers))]
}

func (a *Admin) routers() []*subnet.Port {
	return slices.DeleteFunc(slices.Clone(a.Net.Routers), func(p *subnet.Port) bool { return p.Info.State != mad.PortActive })
}

func (p *pathQuery) between(sources, destinations []pathEnd) {
	if len(sources)*len(destinations) > maxRecords {
		p.fail(mad.StatusSANoResources)
		return
	}
	for _, from := range sources {
		for _, to := range destinations {
			p.pair(from, to)
		}
	}
	p.answer()
}

// lids returns the first LID that paths may use at one end, and how many there are.
func (e pathEnd) lids() (wire.LID, int) {
	if e.lid != 0 {
		return e.lid, 1
	}
	return e.port.LID, e.port.LIDs()
}

// pair adds the paths between two ports. Those that share no LID come first.
func (p *pathQuery) pair(from, to pathEnd) {
	r := mad.PathRecord{SGID: from.gid, DGID: to.gid}
	limits, ok := p.classify(&r, from.port, to.port)
	if !ok {
		return
	}
	slid, sources := from.lids()
	dlid, destinations := to.lids()
	long, found := max(sources, destinations), 0
	for i := 0; i < sources*destinations && found < p.each && p.count <= maxRecords; i++ {
		s, d := i%long, i%long+i/long
		if sources < destinations {
			s, d = d, s
		}
		r.SLID, r.DLID, r.Preference = slid+wire.LID(s%sources), dlid+wire.LID(d%destinations), uint8(i/long)
		if p.trace(&r, from.port, to.port, limits) {
			p.add(&r)
			found++
		}
	}
}

// trace fills in what the routes between r's LIDs can carry, and reports whether that will do.
func (p *pathQuery) trace(r *mad.PathRecord, from, to *subnet.Port, limits subnet.Limits) bool {
	there, ok := subnet.Trace(from, to, r.DLID)
	back, reversible := subnet.Trace(to, from, r.SLID)
	p.broken = p.broken || !ok || !reversible
	if !ok || !reversible && p.has(mad.PathReversible) && p.want.Reversible {
		return false
	}
	if limits = limits.Narrow(there); reversible {
		limits = limits.Narrow(back)
	}
	life := packetLifeTime
	if from == to {
		life = 0
	}
	t, ok := p.bounds.settle(limits, life)
	r.Reversible = reversible
	t.fill(&r.PathTerms)
	return ok
}

func (t terms) fill(r *mad.PathTerms) {
	r.MTUSelector, r.RateSelector, r.LifeSelector = mad.SelectExactly, mad.SelectExactly, mad.SelectExactly
	r.MTU, r.Rate, r.PacketLifeTime = t.mtu, t.rate, t.life
}

// toGroup answers with the terms of a multicast group.
func (p *pathQuery) toGroup(sources []pathEnd) {
	for _, g := range p.admin.groups.sorted() {
		if !allows(p.query, mad.PathDGID, p.want.DGID, g.MGID) || !allows(p.query, mad.PathDLID, p.want.DLID, g.MLID) ||
			!allows(p.query, mad.PathPKey, p.want.PKey.Base(), g.PKey.Base()) || !allows(p.query, mad.PathSL, p.want.SL, g.SL) ||
			!p.inPartition(g.PKey) || !p.bounds.accept(g.terms()) {
			continue
		}
		r := mad.PathRecord{DGID: g.MGID, DLID: g.MLID}
		r.PKey, r.SL, r.TClass, r.FlowLabel, r.HopLimit = g.PKey, g.SL, g.TClass, g.FlowLabel, g.HopLimit
		g.terms().fill(&r.PathTerms)
		if len(sources) == 1 {
			r.SGID, r.SLID = sources[0].gid, sources[0].port.LID
		}
		p.add(&r)
	}
	p.answer()
}
