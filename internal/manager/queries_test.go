package manager_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager"
)

func TestPathSelectors(t *testing.T) {
	s := start(t, small)
	const mtu, rate = mad.PathMTUSelector | mad.PathMTU, mad.PathRateSelector | mad.PathRate
	for _, c := range []struct {
		mask  uint64
		terms mad.PathTerms
		want  string
	}{
		{0, mad.PathTerms{}, "4096 40000"},
		{mtu, mad.PathTerms{MTUSelector: mad.SelectLess, MTU: wire.MTU2048}, "1024 40000"},
		{mtu, mad.PathTerms{MTUSelector: mad.SelectGreater, MTU: wire.MTU2048}, "4096 40000"},
		{mtu, mad.PathTerms{MTUSelector: mad.SelectGreater, MTU: wire.MTU4096}, ""},
		{mtu, mad.PathTerms{MTUSelector: mad.SelectLess, MTU: wire.MTU256}, ""},
		{mad.PathMTU, mad.PathTerms{MTU: wire.MTU512}, "512 40000"},
		{rate, mad.PathTerms{RateSelector: mad.SelectLess, Rate: mad.RateAtMost(40_000)}, "4096 30000"},
		{rate, mad.PathTerms{RateSelector: mad.SelectExactly, Rate: mad.RateAtMost(56_000)}, ""},
		{mad.PathPKey, mad.PathTerms{PKey: 0x8001}, ""},
	} {
		got := ""
		if p, status := s.path("node1", "node3", c.mask, mad.PathRecord{PathTerms: c.terms}); status != mad.StatusSANoRecords {
			got = fmt.Sprint(p.MTU.Bytes(), p.Rate.Mbps())
		}
		equal(t, fmt.Sprintf("%+v", c.terms), got, c.want)
	}
	unknown := mad.PathRecord{DGID: wire.MakeGID(wire.DefaultPrefix, 1)}
	equal(t, "an unknown GID", s.call("node1", mad.MethodGet, mad.AttrPathRecord, mad.PathDGID, &unknown), mad.StatusSAInvalidGID)
}

func TestPathsWithAnLMC(t *testing.T) {
	s := start(t, small+"subnet: {lmc: 2}")
	from, to := s.end("node1"), s.end("node3")
	want := mad.PathRecord{SGID: from.GID(0), DGID: to.GID(0), PathTerms: mad.PathTerms{NumbPath: 4}}
	pairs := map[[2]wire.LID]bool{}
	for _, p := range table(s, "node1", mad.AttrPathRecord, mad.PathSGID|mad.PathDGID, want, 0) {
		pairs[[2]wire.LID{p.SLID, p.DLID}] = from.HasLID(p.SLID) && to.HasLID(p.DLID)
	}
	equal(t, "pairs of LIDs", len(pairs), 16)
	first := table(s, "node1", mad.AttrPathRecord, mad.PathSGID|mad.PathDGID|mad.PathNumbPath, want, 0)
	equal(t, "paths asked for", len(first), 4)
	for i, p := range first {
		equal(t, "the first share no LID", [2]wire.LID{p.SLID, p.DLID}, [2]wire.LID{from.LID + wire.LID(i), to.LID + wire.LID(i)})
	}

	multi := mad.MultiPathRecord{SGIDCount: 1, DGIDCount: 2, PathTerms: mad.PathTerms{NumbPath: 5}}
	request := question(mad.MethodGetMulti, mad.AttrMultiPathRecord, 1<<6, &multi)
	for i, host := range []string{"node1", "node3", "node4"} {
		gid := s.end(host).GID(0)
		copy(request.Data()[mad.SizeOf(&multi)+16*i:], gid[:])
	}
	response := s.ask("node1", request)
	equal(t, "paths of a MultiPathRecord", len(response.Data())/response.RecordStride(), 5)
}

func TestRecordsFollowTheirMasks(t *testing.T) {
	s := start(t, small)
	const byType, byDescription, byState, byCapabilities2, byToLID = 1 << 4, 1 << 14, 1 << 15, 1 << 53, 1 << 3
	equal(t, "switches", len(table(s, "node1", mad.AttrNodeRecord, byType, mad.NodeRecord{Info: mad.NodeInfo{NodeType: mad.NodeSwitch}}, 0)), 4)
	named := table(s, "node1", mad.AttrNodeRecord, byDescription, mad.NodeRecord{Description: mad.MakeNodeDescription("spine2")}, 0)
	equal(t, "by description", named[0].LID, s.end("spine2").LID)
	equal(t, "active ports", len(table(s, "node1", mad.AttrPortInfoRecord, byState, mad.PortInfoRecord{Info: mad.PortInfo{State: mad.PortActive}}, 0)), 20)
	equal(t, "ports with odd capabilities", len(table(s, "node1", mad.AttrPortInfoRecord, byCapabilities2, mad.PortInfoRecord{Info: mad.PortInfo{CapabilityMask2: 0xFFFF}}, 0)), 0)
	equal(t, "links into leaf2", len(table(s, "node1", mad.AttrLinkRecord, byToLID, mad.LinkRecord{ToLID: s.end("leaf2").LID}, 0)), 4)
	block := table(s, "node1", mad.AttrLFTRecord, 1, mad.LFTRecord{LID: s.end("leaf2").LID}, 0)[0]
	equal(t, "a route in a record", block.Table[s.end("node4").LID], 2)
	equal(t, "Get of many", s.call("node1", mad.MethodGet, mad.AttrNodeRecord, 0, new(mad.NodeRecord)), mad.StatusSATooManyRecords)
	equal(t, "Set of a node", s.call("node1", mad.MethodSet, mad.AttrNodeRecord, 0, new(mad.NodeRecord)), mad.StatusBadAttribute)
}

// Hosts join and leave, and links go and come. A packet must reach each other receiver once.
func TestMulticastTrees(t *testing.T) {
	s := start(t, "fat-tree: {ports: 4}")
	rng := rand.New(rand.NewPCG(3, 4))
	mlid := s.join(1, "node1")
	members, cut := map[string]uint8{"node1": mad.JoinFull}, "leaf1:3"
	for range 200 {
		switch host := fmt.Sprint("node", 2+rng.IntN(15)); {
		case rng.IntN(5) == 0:
			s.cut(cut, false)
			cut = fmt.Sprintf("leaf%d:%d", 1+rng.IntN(8), 3+rng.IntN(2))
			s.cut(cut, true)
		case members[host] != 0:
			s.member(mad.MethodDelete, host, 1, members[host])
			delete(members, host)
		default:
			members[host] = 1 << rng.IntN(4)
			s.member(mad.MethodSet, host, 1, members[host])
		}
		for sender := range members {
			var want []string
			for host, joinState := range members {
				if host != sender && joinState&(mad.JoinFull|mad.JoinNonMember) != 0 {
					want = append(want, host)
				}
			}
			slices.Sort(want)
			s.expectHearers(sender, mlid, want...)
		}
	}
}

// Building a tree allocates for each of its switches, so allocations count that work.
func TestJoiningBesideAMemberCostsTheSameInALargeGroup(t *testing.T) {
	s := start(t, "fat-tree: {ports: 8}")
	cost := func() float64 {
		return testing.AllocsPerRun(10, func() {
			s.join(1, "node2")
			s.member(mad.MethodDelete, "node2", 1, mad.JoinFull)
		})
	}
	s.join(1, "node1")
	alone := cost()
	for i := 3; i <= 128; i++ {
		s.join(1, fmt.Sprint("node", i))
	}
	if among := cost(); among > alone+20 {
		t.Errorf("a join and a leave allocate %v times beside one member, and %v times among 127", alone, among)
	}
}

func TestATreeCrossesNoNeedlessSwitch(t *testing.T) {
	s := start(t, small)
	mlid := s.join(1, "node3", "node4")
	for _, name := range []string{"spine1", "spine2", "leaf1"} {
		equal(t, "the ports of "+name, s.Switch(s.nodeIndex(name)).Members(mlid)[0], 0)
	}
	equal(t, "the ports of leaf2", s.Switch(s.nodeIndex("leaf2")).Members(mlid)[0], 0b110)
}

func TestReports(t *testing.T) {
	s := start(t, small)
	notices := s.subscribe("node1", mad.InformAnyTrap)
	s.join(1, "node3")
	s.cut("node3", true)
	s.cut("node3", false)
	var got []string
	for _, n := range *notices {
		var about mad.GIDDetails
		if mad.Decode(n.Details[:], &about); n.TrapNumber == mad.TrapLinkStateChange {
			about.GID = n.IssuerGID
		}
		got = append(got, fmt.Sprint(n.TrapNumber, about.GID))
	}
	group, host, leaf := groupName(1), s.end("node3").GID(0), s.end("leaf2").GID(0)
	equal(t, "reports", fmt.Sprint(got), fmt.Sprintf("[66 %v 128 %v 67 %v 65 %v 128 %v 64 %v]", group, leaf, group, host, leaf, host))
}

func TestAServiceEndsWithItsLease(t *testing.T) {
	s := start(t, small)
	r := mad.ServiceRecord{ID: 1, GID: s.end("node1").GID(0), Lease: 10, Key: [16]byte{1}}
	must(t, s.call("node1", mad.MethodSet, mad.AttrServiceRecord, mad.ServiceID|mad.ServiceGID|mad.ServiceLease|mad.ServiceKey, &r).Err())
	s.pass(4 * clock.Second)
	seen := table(s, "node2", mad.AttrServiceRecord, mad.ServiceID, r, 0)
	equal(t, "the rest of the lease, and the key", fmt.Sprint(seen[0].Lease, seen[0].Key[0]), "6 0")
	equal(t, "a stranger's deletion", s.call("node2", mad.MethodDelete, mad.AttrServiceRecord, mad.ServiceID, &seen[0]), mad.StatusSADenied)
	s.pass(6 * clock.Second)
	equal(t, "services", len(table(s, "node2", mad.AttrServiceRecord, 0, r, 0)), 0)
}

// This one is on the live clock, where routing runs beside the queries. Each host asks
// again and again until the manager has settled.
func TestAStormOfPathQueriesWhileASwitchDies(t *testing.T) {
	c, err := cluster.Start(t.Context(), parse(t, "fat-tree: {ports: 16}"), cluster.Options{})
	must(t, err)
	defer func() { must(t, c.Close()) }()
	s, hosts := &site{c, t}, c.Hosts()
	var storm sync.WaitGroup
	answers := map[mad.Status]int{}
	c.Do(func() {
		m := s.master()
		sweeps := m.Status().Sweeps
		for i, h := range hosts {
			port := madport.Of(s.end(h.Name))
			agent, err := port.Register(madport.Registration{})
			must(t, err)
			want := mad.PathRecord{SGID: port.GID(0), DGID: s.end(hosts[(i+500)%len(hosts)].Name).GID(0)}
			storm.Add(1)
			again := new(link.Work)
			call := &madport.Call{
				To: port.Manager(), MAD: question(mad.MethodGet, mad.AttrPathRecord, mad.PathSGID|mad.PathDGID, &want),
				Timeout: 100 * time.Millisecond, Retries: 1000,
				Done: func(_ *madport.Call, response *madport.Message) {
					status := mad.StatusBusy
					if response != nil {
						status = response.MAD.Status()
					}
					answers[status]++
					c.Schedule(again)
				},
			}
			again.Run = func() {
				if call.MAD.SetTID(0); m.Status().Sweeps > sweeps || agent.Start(call) != nil {
					storm.Done()
				}
			}
			again.Run()
		}
		s.end("core1").Node.SetPower(false)
	})
	storm.Wait()
	if len(answers) != 1 || answers[mad.StatusOK] < len(hosts) {
		t.Errorf("the answers to %d hosts were %v", len(hosts), answers)
	}
}

// FuzzRequests sends the manager any MAD, which must leave it in working order.
func FuzzRequests(f *testing.F) {
	for attr := range mad.AttrID(0x3B) {
		for _, method := range []mad.Method{mad.MethodGetTable, mad.MethodSet, mad.MethodDelete, mad.MethodGetMulti} {
			f.Add([]byte(question(method, attr, uint64(attr)<<2|3, &mad.GUIDInfoRecord{LID: 1, Block: uint8(attr) % 3})))
		}
	}
	f.Add([]byte(mad.New(mad.ClassSM, mad.MethodTrap, mad.AttrNotice, 0)))
	f.Add([]byte(mad.New(0x4E, mad.MethodSet, 0xFF00, 0)))
	f.Add([]byte(manager.Command{Sweep: true}.Request(1)))
	file := parse(f, small+"keys: {sm-key: 0x1234567812345678}\nmanagers: [{at: leaf1, priority: 2}, leaf2]")
	f.Fuzz(func(t *testing.T, data []byte) {
		s := startWith(t, file, cluster.Options{})
		m := make(mad.MAD, mad.Size)
		if copy(m, data); m.Class() == mad.ClassSMDirected || m.Class() == mad.ClassSM && m.Method() == mad.MethodSet && m.Attr() != mad.AttrSMInfo {
			t.Skip("it is for the switch, and not for the manager")
		}
		s.Do(func() {
			agent, err := madport.Of(s.end("node1")).Register(madport.Registration{RawRMPP: true})
			must(t, err)
			for _, to := range []string{"leaf1", "leaf2"} {
				must(t, agent.Send(&madport.Address{LID: s.end(to).LID}, m))
			}
		})
		s.pass(clock.Second)
		_, status := s.path("node2", "node3", 0, mad.PathRecord{})
		must(t, status.Err())
	})
}

// FuzzCommands requires that no command ends the master, and that its View survives the way back.
func FuzzCommands(f *testing.F) {
	f.Add(`{"follow": {"drained": ["0x1"], "order": [5]}, "sweep": true, "describe": true}`)
	f.Add(`{"follow": {"removed": [32768, 32767], "qos": {"Switches": {"Max": 99}}}}`)
	f.Add(`{"follow": {"partitions": [{"pkey": 5, "first": true, "sl": 99, "adapters": 7, "groups": [{"mtu": 99, "rate": 99}]}]}, "describe": true}`)
	file := parse(f, small)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = manager.ParseAnswer(append(mad.New(0x4E, mad.MethodGetResp, 0xFF01, 0)[:40], text...)) // it must only not panic
		var command manager.Command
		if json.Unmarshal([]byte(text), &command) != nil {
			t.Skip("it is no command")
		}
		s := startWith(t, file, cluster.Options{})
		s.change(func() { s.master().Execute(command) })
		s.verify()
		view := s.master().Execute(manager.Command{Describe: true})
		sent, err := json.Marshal(view)
		must(t, errors.Join(err, json.Unmarshal(sent, new(manager.View))))
	})
}

// Such a subnet's ports are configured in several pieces, and so are its tables made.
func TestALongTableHasEachRecordOnce(t *testing.T) {
	s := start(t, "leaf-spine: {leaves: 40, spines: 2, hosts-per-leaf: 30}\n")
	records, lids := table(s, "node1", mad.AttrNodeRecord, 0, mad.NodeRecord{}, 0), map[wire.LID]bool{}
	for _, r := range records {
		lids[r.LID] = true
	}
	const nodes = 40*30 + 40 + 2
	equal(t, "records and their LIDs", [2]int{len(records), len(lids)}, [2]int{nodes, nodes})
}
