package manager_test

import (
	"slices"
	"testing"
	"time"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/topology"
)

// small is the shape of the default fabric.
const small = "leaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 2}\n"

// A site is a cluster on the virtual clock. Tests judge its manager by what the nodes hold.
// Only the test's goroutine runs it, so reading needs no lock.
type site struct {
	*cluster.Cluster
	t testing.TB
}

func parse(t testing.TB, text string) *topology.Fabric {
	t.Helper()
	f, err := topology.Parse("fabric.yaml", []byte("version: 1\n"+text))
	must(t, err)
	return f
}

func start(t testing.TB, text string) *site {
	t.Helper()
	return startWith(t, parse(t, text), cluster.Options{})
}

func startWith(t testing.TB, f *topology.Fabric, opts cluster.Options) *site {
	t.Helper()
	opts.Engine = fabric.Options{Virtual: true, Timed: opts.Engine.Timed}
	c, err := cluster.Start(t.Context(), f, opts)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return &site{c, t}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// change makes a change, and waits for the managers.
func (s *site) change(f func()) {
	s.t.Helper()
	s.Do(f)
	must(s.t, s.Settle(s.t.Context()))
}

func (s *site) pass(span clock.Time) { s.RunUntil(s.Clock.Now()+span, nil) }

// end returns the end port of a node or a guest.
func (s *site) end(spec string) *node.Port {
	s.t.Helper()
	for _, g := range s.Guests() {
		if g.Name == spec {
			return g.Ports[1]
		}
	}
	e, err := s.Index.EndPort(spec)
	must(s.t, err)
	return s.Port(e)
}

func (s *site) cut(spec string, cut bool) {
	s.t.Helper()
	ports, err := s.Index.Ports(spec)
	must(s.t, err)
	s.change(func() {
		for _, e := range ports {
			s.Port(e).Cable().SetCut(cut)
		}
	})
}

func (s *site) master() *cluster.Manager {
	s.t.Helper()
	masters := s.Masters()
	if len(masters) != 1 {
		s.t.Fatalf("there are %d masters", len(masters))
	}
	return masters[0]
}

func (s *site) status(at string) manager.Status {
	s.t.Helper()
	e, err := s.Index.EndPort(at)
	must(s.t, err)
	m := s.ManagerAt(e)
	return m.Status()
}

func (s *site) startManager(at string, priority uint8) {
	s.t.Helper()
	s.change(func() {
		_, err := s.StartManager(topology.Manager{At: at, Priority: &priority})
		must(s.t, err)
	})
}

// across returns the port at the other end of p's link, or nil if that is down.
func (s *site) across(p *node.Port) *node.Port {
	if p == nil || p.Number == 0 || p.State == link.Down {
		return nil
	}
	i, err := s.Index.Node(p.Peer().Place().Node)
	must(s.t, err)
	return s.Nodes[i].Common().Ports[p.Peer().Number]
}

// joined returns the end ports that links join to an end port.
func (s *site) joined(home *node.Port) []*node.Port {
	ends := []*node.Port{home}
	for i := 0; i < len(ends); i++ {
		for _, p := range ends[i].Node.Ports {
			if peer := s.across(p); peer != nil && p.EndPort() == ends[i] && !slices.Contains(ends, peer.EndPort()) {
				ends = append(ends, peer.EndPort())
			}
		}
	}
	return ends
}

// route returns the switches that the tables lead through, and the port at which they end, or nil.
func (s *site) route(from *node.Port, lid wire.LID) (through []string, to *node.Port) {
	at := from
	for len(through) < 100 && !at.EndPort().HasLID(lid) {
		if sw, ok := at.Node.Self.(*switches.Switch); ok {
			through, at = append(through, sw.Info.Name), sw.Port(int(sw.Route(lid)))
		} else if at != from {
			return through, nil
		}
		if at == nil || at.State != link.Active || s.across(at) == nil {
			return through, nil
		}
		at = s.across(at)
	}
	return through, at.EndPort()
}

// verify requires that the tables join each pair of ports that links join to the master.
func (s *site) verify() {
	s.t.Helper()
	m := s.master()
	equal(s.t, "the last sweep's problem", m.Status().Last.Problem, "")
	home := s.Port(m.At)
	ends := s.joined(home)
	for _, to := range ends {
		if to.State != link.Active || to.LID == 0 || to.SMLID != home.LID {
			s.t.Fatalf("%v is %v, with LID %d and SM LID %d", to.Place(), to.State, to.LID, to.SMLID)
		}
		for _, from := range ends {
			for lid := to.LID; to.HasLID(lid); lid++ {
				if through, end := s.route(from, lid); end != to {
					s.t.Fatalf("the route from %v to LID %d of %v goes wrong after %v", from.Place(), lid, to.Place(), through)
				}
			}
		}
	}
}

func (s *site) lids() map[string]wire.LID {
	lids := map[string]wire.LID{}
	for _, n := range s.Topology.Nodes {
		lids[n.Name] = s.end(n.Name).LID
	}
	return lids
}

// tables returns every switch's linear table.
func (s *site) tables() (all []uint8) {
	for i := range s.Nodes {
		if sw := s.Switch(i); sw != nil {
			table := make([]uint8, sw.LinearTop+1)
			sw.Routes(0, table)
			all = append(all, table...)
		}
	}
	return all
}

// hearers returns the hosts that the multicast tables copy a host's packet to, once for each copy.
func (s *site) hearers(host string, mlid wire.LID) (hosts []string) {
	queue := []*node.Port{s.across(s.end(host))}
	for i := 0; i < len(queue) && i < 10_000; i++ {
		in := queue[i]
		sw, ok := in.Node.Self.(*switches.Switch)
		if !ok {
			hosts = append(hosts, in.Node.Info.Host)
			continue
		}
		members := sw.Members(mlid)
		for _, out := range sw.Ports {
			if members[out.Number/16]>>(out.Number%16)&1 != 0 && out != in && s.across(out) != nil && mlid <= sw.MulticastTop {
				queue = append(queue, s.across(out))
			}
		}
	}
	slices.Sort(hosts)
	return hosts
}

// send sends a request from a host, and returns its response, or nil.
func (s *site) send(host string, to madport.Address, request mad.MAD) (response mad.MAD) {
	s.t.Helper()
	done := false
	s.Do(func() {
		agent, err := madport.Of(s.end(host)).Register(madport.Registration{})
		must(s.t, err)
		must(s.t, agent.Start(&madport.Call{To: to, MAD: request, Timeout: time.Second, Done: func(_ *madport.Call, m *madport.Message) {
			if done = true; m != nil {
				response = slices.Clone(m.MAD)
			}
			agent.Close()
		}}))
	})
	s.RunUntil(clock.Never, func() bool { return done })
	return response
}

func question(method mad.Method, attr mad.AttrID, mask uint64, record mad.Attribute) mad.MAD {
	m := mad.New(mad.ClassSA, method, attr, 0)
	m.SetComponentMask(mask)
	mad.Encode(m.Data(), record)
	return m
}

func (s *site) ask(host string, request mad.MAD) mad.MAD {
	s.t.Helper()
	response := s.send(host, madport.Of(s.end(host)).Manager(), request)
	if response == nil {
		s.t.Fatalf("the administrator did not answer %s", host)
	}
	return response
}

// call sends a record to the administrator, and overwrites it with the answer's.
func (s *site) call(host string, method mad.Method, attr mad.AttrID, mask uint64, record mad.Attribute) mad.Status {
	s.t.Helper()
	response := s.ask(host, question(method, attr, mask, record))
	mad.Decode(response.Data(), record)
	return response.Status()
}

// table returns the records that match one. It is a trusted query if key is the SA key.
func table[T any, P interface {
	*T
	mad.Attribute
}](s *site, host string, attr mad.AttrID, mask uint64, want T, key uint64) []T {
	s.t.Helper()
	request := question(mad.MethodGetTable, attr, mask, P(&want))
	request.SetSMKey(key)
	response := s.ask(host, request)
	must(s.t, response.Status().Err())
	var records []T
	for rest, stride := response.Data(), response.RecordStride(); stride > 0 && len(rest) >= stride; rest = rest[stride:] {
		var record T
		mad.Decode(rest, P(&record))
		records = append(records, record)
	}
	return records
}

// path asks for one path. Want holds the components of mask.
func (s *site) path(from, to string, mask uint64, want mad.PathRecord) (mad.PathRecord, mad.Status) {
	s.t.Helper()
	want.SGID, want.DGID = s.end(from).GID(0), s.end(to).GID(0)
	status := s.call(from, mad.MethodGet, mad.AttrPathRecord, mask|mad.PathSGID|mad.PathDGID, &want)
	return want, status
}

const toCreate = mad.MemberMGID | mad.MemberPortGID | mad.MemberJoinState | mad.MemberQKey | mad.MemberPKey |
	mad.MemberSL | mad.MemberFlowLabel | mad.MemberTClass

func groupName(n byte) wire.GID { return wire.GID{0xFF, 0x12, 15: n} }

// member joins or leaves a group of the default partition, and returns its LID.
func (s *site) member(method mad.Method, host string, group, joinState uint8) wire.LID {
	s.t.Helper()
	r := mad.MCMemberRecord{MGID: groupName(group), PortGID: s.end(host).GID(0), JoinState: joinState, PKey: wire.DefaultPKey}
	must(s.t, s.call(host, method, mad.AttrMCMemberRecord, toCreate, &r).Err())
	return r.MLID
}

func (s *site) join(group uint8, hosts ...string) (mlid wire.LID) {
	s.t.Helper()
	for _, host := range hosts {
		mlid = s.member(mad.MethodSet, host, group, mad.JoinFull)
	}
	return mlid
}

// subscribe asks for a trap, and returns the list to which reports are added.
func (s *site) subscribe(host string, trap uint16) *[]mad.Notice {
	s.t.Helper()
	notices := new([]mad.Notice)
	s.Do(func() {
		var agent *madport.Agent
		agent, err := madport.Of(s.end(host)).Register(madport.Registration{
			Class: mad.ClassSA, Methods: madport.Methods(mad.MethodReport),
			Receive: func(m *madport.Message) {
				var n mad.Notice
				mad.Decode(m.MAD.Data(), &n)
				*notices = append(*notices, n)
				m.MAD.MakeResponse(mad.StatusOK)
				must(s.t, agent.Reply(m, m.MAD))
			},
		})
		must(s.t, err)
	})
	must(s.t, s.call(host, mad.MethodSet, mad.AttrInformInfo, 0, &mad.InformInfo{
		LIDBegin: mad.InformAnyLID, IsGeneric: 1, Subscribe: 1, Type: mad.InformAnyType, TrapNumber: trap, ProducerType: mad.InformAnyProducer,
	}).Err())
	return notices
}

func (s *site) expectHearers(host string, mlid wire.LID, want ...string) {
	s.t.Helper()
	if got := s.hearers(host, mlid); !slices.Equal(got, want) {
		s.t.Errorf("a packet from %s to LID %#x reaches %v, want %v", host, mlid, got, want)
	}
}
