package ops

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/lookup"
)

// A model is the test's own account of the operations that were accepted. It shares no code with the description.
type model struct {
	*rand.Rand
	// peers has each cable by both its ports. A host's port goes by the host's name.
	peers       map[string]string
	pulled, off map[string]bool
	hosts       map[string]bool
	guests      map[string]string
	partitions  map[int]*modelPartition
	tenants     map[int]modelTenant
	drained     map[string]bool
	lane        int
}

type modelPartition struct {
	usual  string
	places map[string]string
}

type modelTenant struct {
	members   []string
	exclusive bool
}

const defaultKey = 0x7fff

var (
	modelSwitches = list("leaf1", "leaf2", "spine1", "spine2")
	modelHosts    = list("node1", "node2", "node3", "node4", "late1", "late2")
	modelGuests   = list("vm1", "vm2", "t5-1", "t6-1")
)

func newModel(seed uint64) *model {
	m := &model{
		Rand: rand.New(rand.NewPCG(seed, 0)), peers: map[string]string{}, pulled: map[string]bool{}, off: map[string]bool{},
		hosts: map[string]bool{}, guests: map[string]string{}, tenants: map[int]modelTenant{}, drained: map[string]bool{},
		partitions: map[int]*modelPartition{defaultKey: {"full", map[string]string{}}},
	}
	for i := range 4 {
		m.hosts[modelHosts[i]] = true
		m.connect(modelHosts[i], fmt.Sprintf("leaf%d:%d", 1+i/2, 1+i%2))
		m.connect(fmt.Sprintf("leaf%d:%d", 1+i/2, 3+i%2), fmt.Sprintf("spine%d:%d", 1+i%2, 1+i/2))
	}
	return m
}

func (m *model) pick(lists ...[]string) string {
	all := slices.Concat(lists...)
	return all[m.IntN(len(all))]
}

func (m *model) disconnect(port string) {
	for _, end := range list(m.peers[port], port) {
		delete(m.peers, end)
		delete(m.pulled, end)
	}
}

func (m *model) connect(a, b string) {
	m.disconnect(a)
	m.disconnect(b)
	m.peers[a], m.peers[b] = b, a
}

func (m *model) forget(host string) {
	m.disconnect(host)
	delete(m.hosts, host)
	delete(m.guests, host)
	delete(m.off, host)
	for _, p := range m.partitions {
		delete(p.places, host)
	}
}

// next returns a random operation, which may be a wrong one, and what it does to the model if it is accepted.
func (m *model) next() (Operation, func()) {
	host, member, on := m.pick(modelHosts), m.pick(modelHosts, modelGuests), m.IntN(3) > 0
	hostPort, cabled := fmt.Sprintf("leaf%d:%s", 1+m.IntN(2), m.pick(list("1", "2", "5", "6"))), m.pick(slices.Sorted(maps.Keys(m.peers)))
	guest, key, tenant := m.pick(modelGuests), 1+m.IntN(3), 5+m.IntN(2)
	switch m.IntN(20) {
	case 0, 1:
		done := func() { m.pulled[cabled], m.pulled[m.peers[cabled]] = !on, !on }
		if on {
			return Plug{cables(cabled)}, done
		}
		return Pull{cables(cabled)}, done
	case 2:
		return Degradation{Cables: cables(cabled), Width: 1}, func() {}
	case 3:
		return Connection{host, hostPort}, func() { m.connect(host, hostPort) }
	case 4, 5:
		name := m.pick(modelHosts, modelSwitches)
		return Power{list(name), on}, func() { m.off[name] = !on }
	case 6:
		return NewHost{host, hostPort}, func() { m.hosts[host] = true; m.connect(host, hostPort) }
	case 7:
		return HostRemoval{member}, func() { m.forget(member) }
	case 8:
		return NewGuest{Name: guest, At: host}, func() { m.guests[guest] = host }
	case 9:
		return GuestMove{Name: guest, At: host}, func() { m.guests[guest] = host }
	case 10:
		return NewPartition{Name: fmt.Sprint("p", key), PKey: uint16(key), Full: list(member)},
			func() { m.partitions[key] = &modelPartition{"none", map[string]string{member: "full"}} }
	case 11, 12:
		if !on {
			key = defaultKey
		}
		place := m.pick(list("none", "limited", "full", "both"))
		if m.IntN(4) == 0 {
			return Members{fmt.Sprint(key), list("ALL_CAS"), place}, func() { m.partitions[key] = &modelPartition{place, map[string]string{}} }
		}
		return Members{fmt.Sprint(key), list(member), place}, func() { m.partitions[key].places[member] = place }
	case 13:
		return PartitionRemoval(fmt.Sprint(key)), func() { delete(m.partitions, key) }
	case 14:
		name := fmt.Sprint("t", tenant)
		return NewTenant{Name: name, PKey: uint16(tenant), Hosts: list(member), GuestsOn: list(host), Exclusive: on},
			func() { m.guests[name+"-1"], m.tenants[tenant] = host, modelTenant{list(member, name+"-1"), on} }
	case 15:
		return TenantRemoval{fmt.Sprint("t", tenant)}, func() { m.forget(m.tenants[tenant].members[1]); delete(m.tenants, tenant) }
	case 16:
		spine := m.pick(modelSwitches[2:])
		return Drain{list(spine), on}, func() { m.drained[spine] = !on }
	case 17:
		text := fmt.Sprintf("qos: {sl-to-vl: [%d]}", key)
		if !on {
			text, key = "qos: {}", 0
		}
		return QoSDocument{Document: Document{YAML: text}}, func() { m.lane = key }
	case 18:
		return NewManager{At: m.pick(modelSwitches), Priority: new(uint8(m.IntN(3)))}, func() {}
	}
	return ManagerStop(m.pick(modelSwitches, list("", ""))), func() {}
}

// keys returns the P_Keys of a guest, or of a host with those that it holds for its guests, sorted.
func (m *model) keys(name string) (keys []string) {
	holders := list(name)
	for guest, host := range m.guests {
		if host == name {
			holders = append(holders, guest)
		}
	}
	ranks := list("none", "limited", "full", "both")
	for key := range maps.Keys(m.allKeys()) {
		rank := 0
		for _, holder := range holders {
			rank = max(rank, slices.Index(ranks, m.place(key, holder)))
		}
		if rank >= 2 {
			keys = append(keys, fmt.Sprintf("%x", key|0x8000))
		}
		if rank%2 == 1 {
			keys = append(keys, fmt.Sprintf("%x", key))
		}
	}
	slices.Sort(keys)
	return keys
}

func (m *model) allKeys() map[int]bool {
	keys := map[int]bool{5: true, 6: true}
	for key := range m.partitions {
		keys[key] = true
	}
	return keys
}

func (m *model) place(key int, name string) string {
	p := m.partitions[key]
	if p == nil {
		if slices.Contains(m.tenants[key].members, name) {
			return "full"
		}
		return "none"
	}
	for _, t := range m.tenants {
		if key == defaultKey && t.exclusive && (slices.Contains(t.members, name) || slices.Contains(t.members, m.guests[name])) {
			return "limited"
		}
	}
	return cmp.Or(p.places[name], p.usual)
}

func modelName(p *link.Port) string {
	name := lookup.PortName(p)
	host, _, _ := strings.Cut(name, "/")
	return host
}

func (m *model) isUp(port string) bool {
	nodeOf := func(port string) string { name, _, _ := strings.Cut(port, ":"); return name }
	return m.peers[port] != "" && !m.pulled[port] && !m.off[nodeOf(port)] && !m.off[nodeOf(m.peers[port])]
}

// checkHardware compares the engine's cables, hosts and guests with the model's.
func (m *model) checkHardware(r *rig) {
	r.t.Helper()
	peers, guests, hosts := map[string]string{}, map[string]string{}, map[string]bool{}
	r.Find.EachCable(func(p *link.Port) {
		a, b := modelName(p), modelName(p.Peer())
		peers[a], peers[b] = b, a
		r.equal("whether "+a+" is up", p.State != link.Down, m.isUp(a))
	})
	for _, h := range r.Hosts() {
		if g := r.GuestNamed(h.Name); g != nil {
			guests[h.Name] = g.Trunk().Node.Info.Host
		} else {
			hosts[h.Name] = true
		}
	}
	r.equal("the cables", peers, m.peers)
	r.equal("the hosts", hosts, m.hosts)
	r.equal("the guests", guests, m.guests)
}

// checkTables compares the tables of all that each master reaches with the model. It returns the number of hosts among that.
func (m *model) checkTables(r *rig) (checked int) {
	r.t.Helper()
	for _, master := range r.Masters() {
		var ends []*node.Port
		for _, name := range slices.Sorted(maps.Keys(m.hosts)) {
			if p := r.port(name); m.isUp(name) && m.joined(master.Name(), name, nil) {
				ends = append(ends, p)
				m.checkPort(r, name, p)
			}
		}
		for _, from := range ends {
			for _, to := range ends {
				m.checkRoute(r, from, to)
			}
		}
		checked += len(ends)
	}
	return checked
}

// joined reports whether links that are up lead from a switch to a host, through none of some switches.
func (m *model) joined(from, host string, avoid map[string]bool) bool {
	reached := list(from)
	for i := 0; i < len(reached); i++ {
		for port, peer := range m.peers {
			next, _, _ := strings.Cut(peer, ":")
			if strings.HasPrefix(port, reached[i]+":") && m.isUp(port) && !avoid[next] && !slices.Contains(reached, next) {
				reached = append(reached, next)
			}
		}
	}
	return slices.Contains(reached, host)
}

func (m *model) checkPort(r *rig, name string, p *node.Port) {
	r.t.Helper()
	sorted := func(p *node.Port) []string { return slices.Sorted(slices.Values(keysOf(p))) }
	r.equal("the state of "+name, p.State, link.Active)
	r.equal("the keys of "+name, sorted(p), m.keys(name))
	r.equal("the lane of SL 0 at "+name, laneOf(p, 0), m.lane)
	if edge := r.Find.PeerOf(p); edge.EnforceInbound || len(m.partitions)+len(m.tenants) > 1 {
		r.equal("whether the switch checks "+name, edge.EnforceInbound, true)
		r.equal("the switch's keys for "+name, sorted(edge), m.keys(name))
	}
	for guest, host := range m.guests {
		if host == name {
			r.equal("the state of "+guest, r.port(guest).State, link.Active)
			r.equal("the keys of "+guest, sorted(r.port(guest)), m.keys(guest))
		}
	}
}

// checkRoute follows the switches' tables, which must avoid the drained spines if they can.
func (m *model) checkRoute(r *rig, from, to *node.Port) {
	r.t.Helper()
	at := r.Find.PeerOf(from)
	avoidable := m.joined(at.Node.Info.Name, to.Node.Info.Host, m.drained)
	for hops := 0; at != to; hops++ {
		sw, isSwitch := at.Node.Self.(*switches.Switch)
		if !isSwitch || hops > 3 || avoidable && m.drained[sw.Info.Name] {
			r.t.Fatalf("the route from %v to %v goes wrong at %v", from.Place(), to.Place(), at.Place())
		}
		var out [1]uint8
		sw.Routes(to.LID, out[:])
		if p := sw.Port(int(out[0])); p == nil || p.State != link.Active || p.Peer() == nil {
			r.t.Fatalf("%s sends what is for %v to port %d", sw.Info.Name, to.Place(), out[0])
		}
		at = r.Find.PeerOf(sw.Ports[out[0]])
	}
}

// TestModel makes random changes, among them the failure of managers, hosts, switches and the whole
// fabric. After each, the fabric and one started from what it saves must agree with the model. A third
// fabric is like a part that is mostly away: it is given only some of the descriptions.
func TestModel(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and on one thread")
	}
	const seeds, steps = 10, 100
	accepted, checked := map[string]int{}, 0
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			opts := keptIn(t.TempDir())
			opts.Engine.Timed = seed%2 == 1 // so that requests can arrive in the middle of a sweep
			m, r, away := newModel(seed), startWith(t, small, opts), start(t, small)
			for range steps {
				op, done := m.next()
				before := r.saved()
				err := r.Apply(t.Context(), op)
				if t.Logf("%T%+v: %v", op, op, err); err != nil {
					r.equal("the description after a refusal", r.saved(), before)
					continue
				}
				done()
				accepted[fmt.Sprintf("%T", op)]++
				r.pass()
				m.checkHardware(r)
				checked += m.checkTables(r)

				again := r.reloaded()
				again.pass()
				r.equal("what a fabric saves that was started from a save", again.saved(), r.saved())
				r.equal("its hardware", again.hardwareText(), r.hardwareText())
				m.checkTables(again)
				must(t, again.Close())

				switch m.IntN(10) {
				case 0:
					t.Log("the fabric restarts")
					before = r.saved()
					r = r.restart(small)
					r.equal("the description after a restart", r.saved(), before)
				case 1, 2:
					t.Log("the part that was away catches up")
					failures, _ := away.takePushed(t.Context(), r.current.Load().shared())
					r.equal("its failures", failures, "[]")
					away.pass()
					r.equal("its description", away.saved(), r.saved())
					r.equal("its hardware", away.hardwareText(), r.hardwareText())
					m.checkTables(away)
				}
			}
		})
	}
	const kinds = 18
	if len(accepted) != kinds || checked < seeds*steps/2 {
		t.Errorf("%d hosts were checked, after these operations: %v", checked, accepted)
	}
}
