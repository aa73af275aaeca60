package manager

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/admin"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/internal/manager/subnet"
	"github.com/softib/softib/internal/manager/transport"
)

// The defaults of Options.
const (
	defaultWindow  = 64
	defaultTimeout = 100 * clock.Millisecond
	defaultRetries = 4
)

// Options are how one manager runs. All but Policy may be left zero.
type Options struct {
	Policy policy.Policy
	// Window is the number of SMPs under way at which a stage stops sending. A run that has begun is sent whole.
	Window int
	// Timeout is the wait for each try of an SMP, which has Retries more after the first.
	Timeout clock.Time
	Retries int

	// Saved is the state that an earlier run left. Save is given each change to it.
	Saved []state.Change
	Save  func([]state.Change)
	// Current says that no other master has run since Saved was made, so clients need not register again.
	Current bool
	// Ticket, unless 0, lets the manager take commands in band. It should be random.
	Ticket uint64
	// Random makes the keys of replication. Without it they come from the system, which a repeatable run must avoid.
	Random func() uint64
	// Routes, if set, is shared with the managers of other fabrics that may be the same.
	Routes *routing.Cache
	// Notify is given each event. It must not call the manager, but for Status.
	Notify func(Event)
}

// A Manager manages the subnet at one port, or stands by to.
type Manager struct {
	port   transport.Port
	clock  *clock.Clock
	opts   Options
	policy *policy.Policy
	store  state.Store
	// first is the policy as it was at the start.
	first policy.Policy
	// wanted has the records of the changes that Follow was last given, and is nil before that.
	wanted map[string][]byte

	state mad.SMState
	// term changes with the role, and so ends the work that was begun in the last one.
	term uint32
	// activity is SMInfo's ActCount, less sent.
	activity uint32
	sent     int
	slots    []*slot

	net    *subnet.Subnet
	routes *routing.Tables
	// crossed names the drained switches that routes have no way around.
	crossed []string
	// unrouted says that net has changed since it was last routed.
	unrouted bool
	// newEngine says that routes were made by another engine than the policy's, so none is to be kept.
	newEngine bool
	// reshaped says that nodes or end ports have come or gone since net was indexed.
	reshaped bool
	// restarted are the end ports that were found inactive, since the administrator was last told.
	restarted []*subnet.Port
	// partitions are those of the policy, with the changes made since. revision counts
	// the changes to anything that ports are configured by.
	partitions policy.Partitions
	revision   uint32
	// declared is the revision that the administrator was last told of.
	declared uint32
	// handedOver says that the master has handed over to this manager.
	handedOver bool
	// contested says that another master may have written to the subnet since this one read it.
	contested bool
	// reregister asks clients to join their groups again, because the manager may not know them all.
	reregister bool

	schedule
	last   SweepReport
	warned map[string]bool

	admin     *admin.Admin
	aliases   *admin.Aliases
	multicast multicast
	others    map[wire.GUID]*otherManager
	standby   standby
	replica   replica
	// replicaKeys has the key that each standby gave in its last poll.
	replicaKeys map[wire.GUID]uint64
}

// Start runs a manager on a port, which it closes in the end, or on an error.
func Start(port transport.Port, opts Options) (*Manager, error) {
	opts.Window, opts.Timeout, opts.Retries = cmp.Or(opts.Window, defaultWindow), cmp.Or(opts.Timeout, defaultTimeout), cmp.Or(opts.Retries, defaultRetries)
	m := &Manager{port: port, clock: port.Clock(), opts: opts, warned: map[string]bool{}, replicaKeys: map[wire.GUID]uint64{}}
	if opts.Random == nil {
		m.opts.Random = secret
	}
	m.policy, m.first = &m.opts.Policy, opts.Policy
	m.store.Apply(opts.Saved)
	m.store.TakeLog()
	m.opts.Saved = nil
	m.timer.Fire, m.standby.timer.Fire = m.startSweep, m.poll
	if err := m.listen(); err != nil {
		port.Close()
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("no subnet manager may run on this port, as on a host that belongs to a tenant: %w", err)
		}
		return nil, fmt.Errorf("another subnet manager seems to run on this port: %w", err)
	}
	port.Watch(func() { m.Sweep(false) })
	m.replica.complete = opts.Current
	m.become(mad.SMDiscovering)
	return m, nil
}

func secret() uint64 {
	var b [8]byte
	_, _ = rand.Read(b[:]) // it never fails
	return binary.BigEndian.Uint64(b[:])
}

func (m *Manager) listen() error {
	for _, s := range []transport.Service{
		{Class: mad.ClassSM, Methods: []mad.Method{mad.MethodGet, mad.MethodSet, mad.MethodTrap}, Receive: m.receiveSMP},
		{Class: mad.ClassSMDirected, Methods: []mad.Method{mad.MethodGet, mad.MethodSet}, Receive: m.receiveSMP},
		{Class: mad.ClassSA, Methods: admin.Methods, Receive: m.receiveQuery},
		// The acknowledgements of a long response come as Gets.
		{Class: mad.ClassManagers, OUI: replicationOUI, Methods: []mad.Method{mad.MethodGet, mad.MethodSet}, Receive: m.receiveState},
	} {
		if err := m.port.Serve(s); err != nil {
			return err
		}
	}
	return m.port.Claim()
}

// Stop ends the manager with no word to the others, as a crash would. It returns its state.
func (m *Manager) Stop() []state.Change {
	m.commit()
	m.become(mad.SMNotActive)
	m.clock.Stop(&m.standby.ackTimer)
	m.port.Close()
	return m.store.Snapshot()
}

// become changes the role, and drops all work of the last one.
func (m *Manager) become(role mad.SMState) {
	m.state = role
	m.term++
	m.sweep, m.due, m.retry, m.handedOver, m.multicast = nil, false, 0, false, multicast{}
	m.undecided, m.contested = false, false
	m.clock.Stop(&m.timer)
	m.clock.Stop(&m.standby.timer)
	if m.admin != nil {
		m.admin.Close()
		m.admin = nil
	}
	if role == mad.SMDiscovering {
		m.net, m.routes, m.others, m.restarted = subnet.New(m.policy.Prefix), nil, nil, nil
		m.Sweep(true)
	}
	m.notify(RoleChanged, StateName(role))
}

// receiveQuery passes a request to the administrator, which only a master has.
func (m *Manager) receiveQuery(from *transport.Address, query mad.MAD) {
	if m.admin != nil {
		m.admin.Receive(from, query)
	}
}

// commit passes the changes of the store to the standbys and to the disk.
func (m *Manager) commit() {
	if !m.store.Dirty() {
		return
	}
	changes := m.store.TakeLog()
	if m.state == mad.SMMaster {
		for _, r := range m.otherManagers() {
			m.replicate(r, changes)
		}
	}
	if m.opts.Save != nil {
		m.opts.Save(changes)
	}
}
