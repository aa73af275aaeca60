package admin

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/internal/manager/subnet"
	"github.com/softib/softib/internal/manager/transport"
)

// Methods are those that Receive takes.
var Methods = []mad.Method{mad.MethodGet, mad.MethodSet, mad.MethodGetTable, mad.MethodGetMulti, mad.MethodDelete}

// A Manager does for the administrator what takes SMPs. A callback may come before the
// call returns, or never, if the manager stops being the master.
type Manager interface {
	// Commit makes the store's changes last, and has the multicast trees follow those of the groups.
	Commit(changes []GroupChange, done func())
	// WriteAliases brings a port's GUID table in line with Aliases.
	WriteAliases(p *subnet.Port, done func())
	// Read gets attributes from the nodes, and reports whether they all came.
	Read(reads []Read, done func(ok bool))
	// Settled reports whether no sweep is under way or about to start. Resume follows one that is.
	Settled() bool
	// Managers lists the subnet managers, the master first.
	Managers() []mad.SMInfoRecord
	// GuestPort returns the port that the guest with an alias GUID is to be on, or 0.
	GuestPort(alias wire.GUID) wire.GUID
}

// A Read is one attribute to get from a node.
type Read struct {
	Port     *subnet.Port
	Attr     mad.AttrID
	Modifier uint32
	Into     mad.Attribute
}

// Env is what an administrator shares with its manager.
type Env struct {
	Manager Manager
	Port    transport.Port
	Net     *subnet.Subnet
	Policy  *policy.Policy
	Store   *state.Store
	Aliases *Aliases
}

// An Admin is the administrator of one master.
type Admin struct {
	Env
	clock      *clock.Clock
	partitions policy.Partitions
	closed     bool
	// reading counts the queries that wait for Manager.Read.
	reading int
	// unfinished counts the tables that are being made in pieces.
	unfinished int
	// held are the path queries that wait for new routes. While resuming, none is held again.
	held     []*query
	resuming bool

	groups        groups
	services      map[string]*service
	subscriptions []*subscription
	// bySubscriber has the same subscriptions, by their subscriber.
	bySubscriber map[wire.GID][]*subscription
	reports      int
}

// New returns an administrator that has what the store holds, for the ports that are there.
func New(env Env) *Admin {
	a := &Admin{Env: env, clock: env.Port.Clock(), bySubscriber: map[wire.GID][]*subscription{}}
	a.loadGroups()
	a.loadServices()
	a.loadSubscriptions()
	return a
}

// Close stops the administrator, and leaves the store as it is.
func (a *Admin) Close() {
	a.closed = true
	for _, s := range a.services {
		a.clock.Stop(&s.expiry)
	}
}

// PortCame tells subscribers of an end port that has joined the subnet.
func (a *Admin) PortCame(p *subnet.Port) { a.announce(mad.TrapGIDInService, a.Net.GID(p.GUID), p) }

// PortGone drops what an end port had asked for, and tells subscribers if they knew of it.
func (a *Admin) PortGone(p *subnet.Port) {
	for _, guid := range append([]wire.GUID{p.GUID}, a.Aliases.Of(p.GUID)...) {
		a.dropMembers(guid)
		a.dropServices(guid)
	}
	a.dropSubscriptions(p.GUID)
	if p.Announced {
		p.Announced = false
		a.announce(mad.TrapGIDOutOfService, a.Net.GID(p.GUID), p)
	}
}

// portOf returns the end port that has a unicast GID, as its own or as an alias, or nil.
func (a *Admin) portOf(gid wire.GID) *subnet.Port {
	if !a.Net.IsLocal(gid) {
		return nil
	}
	if p := a.Net.ByGUID(gid.GUID()); p != nil {
		return p
	}
	return a.Net.ByGUID(a.Aliases.owners[gid.GUID()])
}

type handler func(*Admin, *query)

type operation struct {
	attr   mad.AttrID
	method mad.Method
}

// handlers has Get for GetTable too.
var handlers = map[operation]handler{
	{mad.AttrClassPortInfo, mad.MethodGet}:        (*Admin).classPortInfo,
	{mad.AttrNodeRecord, mad.MethodGet}:           (*Admin).findNodes,
	{mad.AttrPortInfoRecord, mad.MethodGet}:       (*Admin).findPorts,
	{mad.AttrLinkRecord, mad.MethodGet}:           (*Admin).findLinks,
	{mad.AttrSwitchInfoRecord, mad.MethodGet}:     (*Admin).findSwitches,
	{mad.AttrSMInfoRecord, mad.MethodGet}:         (*Admin).findManagers,
	{mad.AttrLFTRecord, mad.MethodGet}:            (*Admin).findLinearBlocks,
	{mad.AttrMFTRecord, mad.MethodGet}:            (*Admin).findMulticastBlocks,
	{mad.AttrPKeyTableRecord, mad.MethodGet}:      (*Admin).findPKeyBlocks,
	{mad.AttrSLToVLRecord, mad.MethodGet}:         (*Admin).findLaneMaps,
	{mad.AttrVLArbitrationRecord, mad.MethodGet}:  (*Admin).findArbitration,
	{mad.AttrGUIDInfoRecord, mad.MethodGet}:       (*Admin).findGUIDBlocks,
	{mad.AttrGUIDInfoRecord, mad.MethodSet}:       (*Admin).changeAliases,
	{mad.AttrGUIDInfoRecord, mad.MethodDelete}:    (*Admin).changeAliases,
	{mad.AttrPathRecord, mad.MethodGet}:           (*Admin).findPaths,
	{mad.AttrMultiPathRecord, mad.MethodGetMulti}: (*Admin).findMultiPaths,
	{mad.AttrMCMemberRecord, mad.MethodGet}:       (*Admin).findMembers,
	{mad.AttrMCMemberRecord, mad.MethodSet}:       (*Admin).join,
	{mad.AttrMCMemberRecord, mad.MethodDelete}:    (*Admin).leave,
	{mad.AttrServiceRecord, mad.MethodGet}:        (*Admin).findServices,
	{mad.AttrServiceRecord, mad.MethodSet}:        (*Admin).register,
	{mad.AttrServiceRecord, mad.MethodDelete}:     (*Admin).deregister,
	{mad.AttrInformInfo, mad.MethodSet}:           (*Admin).subscribe,
	{mad.AttrInformInfoRecord, mad.MethodGet}:     (*Admin).findSubscriptions,
}

// Receive serves one request. It keeps neither argument.
func (a *Admin) Receive(from *transport.Address, m mad.MAD) {
	q := newQuery(a, from, m)
	op := operation{m.Attr(), m.Method()}
	if op.method == mad.MethodGetTable {
		op.method = mad.MethodGet
	}
	switch serve := handlers[op]; {
	case serve == nil:
		q.fail(mad.StatusBadAttribute)
	case m.SMKey() != 0 && !q.trusted: // the architecture gives a wrong key no answer
	case q.requester == nil:
		q.fail(mad.StatusSADenied)
	default:
		serve(a, q)
	}
}

// maxHeld bounds the queries that wait for a sweep. Past it, clients are told to try again.
const maxHeld = 1 << 16

// hold keeps a query whose route is broken until the sweep under way has mended it, and
// reports whether there is such a sweep. "No records" would make a client give up.
func (a *Admin) hold(q *query) bool {
	switch {
	case a.resuming || a.Manager.Settled():
		return false
	case len(a.held) >= maxHeld:
		q.fail(mad.StatusBusy)
	default:
		q.table, a.held = nil, append(a.held, q)
	}
	return true
}

// Resume answers the queries that have waited for a sweep.
func (a *Admin) Resume() {
	held := a.held
	a.held, a.resuming = nil, true
	for _, q := range held {
		a.Receive(&q.from, q.request)
	}
	a.resuming = false
}

// What the administrator says of itself.
const (
	capUDMulticast   = 1 << 9
	capMultiPath     = 1 << 10
	capCapMaskMatch  = 1 << 13
	cap2QoS          = 1 << 1
	cap2ExtendedRate = 1 << 7
	cap2SendOnlyFull = 1 << 12

	// responseTime and packetLifeTime are exponents of 4.096 µs: about a second, and 67 ms.
	responseTime   = 18
	packetLifeTime = 14
)

func (a *Admin) classPortInfo(q *query) {
	q.add(&mad.ClassPortInfo{
		BaseVersion: mad.BaseVersion, ClassVersion: mad.ClassSA.Version(), RespTimeValue: responseTime,
		CapabilityMask: capUDMulticast | capMultiPath | capCapMaskMatch, CapabilityMask2: cap2QoS | cap2ExtendedRate | cap2SendOnlyFull,
		Redirect: mad.Destination{QPN: wire.QP1, QKey: wire.GSIQKey}, Trap: mad.Destination{QKey: wire.GSIQKey},
	})
	q.answer()
}

func encode(record mad.Attribute) []byte {
	b := make([]byte, mad.SizeOf(record))
	mad.Encode(b, record)
	return b
}
