package manager_test

import (
	"fmt"
	"testing"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/internal/manager/policy"
)

const tenants = small + `partitions:
  - {name: red, pkey: 0x10, full: [node1], limited: [node2, node3], sl: 2, ipoib: true, mtu: 4096, rate: 40}
  - {name: blue, pkey: 0x20, full: [node4], index0: true}
`

func keysOf(p *node.Port) string {
	var keys []wire.PKey
	for i := range node.PKeyCapacity {
		keys = append(keys, p.PKey(i))
	}
	return fmt.Sprintf("%x", policy.TrimZeros(keys))
}

func TestPartitions(t *testing.T) {
	s := start(t, tenants)
	s.verify()
	for name, want := range map[string]string{
		"node1": "[7fff 8010]", "node2": "[7fff 10]", "node4": "[8020 7fff]", "leaf1": "[ffff 8020]", "spine1": "[7fff]",
	} {
		equal(t, "the keys of "+name, keysOf(s.end(name)), want)
	}
	edge := s.across(s.end("node2"))
	equal(t, "the keys at node2's switch port", keysOf(edge), "[7fff 10]")
	equal(t, "it enforces them", edge.EnforceInbound && edge.EnforceOutbound, true)

	path, status := s.path("node2", "node1", 0, mad.PathRecord{})
	equal(t, "limited to full", fmt.Sprintf("%v %x SL %d", status, path.PKey, path.SL), "success 10 SL 2")
	for _, to := range []string{"node3", "node4"} {
		_, status = s.path("node2", to, 0, mad.PathRecord{})
		equal(t, "node2 to "+to, status, mad.StatusSANoRecords)
	}
	equal(t, "nodes that node4 sees", len(table(s, "node4", mad.AttrNodeRecord, 0, mad.NodeRecord{}, 0)), 2)
	equal(t, "nodes with the SA key", len(table(s, "node4", mad.AttrNodeRecord, 0, mad.NodeRecord{}, policy.DefaultKey)), 8)
	equal(t, "groups that node4 sees", len(table(s, "node4", mad.AttrMCMemberRecord, 0, mad.MCMemberRecord{}, 0)), 0)
	g := table(s, "node2", mad.AttrMCMemberRecord, 0, mad.MCMemberRecord{}, 0)[0]
	equal(t, "red's group", fmt.Sprint(g.MGID, g.MTU.Bytes(), g.Rate.Mbps(), g.SL), "ff12:401b:8010::ffff:ffff 4096 40000 2")
	join := mad.MCMemberRecord{MGID: g.MGID, PortGID: s.end("node4").GID(0), JoinState: mad.JoinFull}
	equal(t, "an outsider's join", s.call("node4", mad.MethodSet, mad.AttrMCMemberRecord, mad.MemberMGID|mad.MemberPortGID|mad.MemberJoinState, &join), mad.StatusSAInvalidRequest)
}

func TestABreachOfAPartitionIsReported(t *testing.T) {
	s := start(t, tenants+"  - {name: default, full: [node1], limited: [ALL]}")
	notices := s.subscribe("node1", mad.TrapSwitchBadPKey)
	response := s.send("node2", madport.Address{LID: s.end("node3").LID, PKeyIndex: 1}, mad.New(mad.ClassPerformance, mad.MethodGet, mad.AttrClassPortInfo, 0))
	equal(t, "two limited members talk", response != nil, false)
	equal(t, "reports", len(*notices), 1)
}

func TestPartitionsChangeLive(t *testing.T) {
	s := start(t, tenants)
	red := mad.MCMemberRecord{MGID: mad.BroadcastMGID(0x10, mad.ScopeLinkLocal), JoinState: mad.JoinFull}
	for _, host := range []string{"node1", "node2"} {
		red.PortGID = s.end(host).GID(0)
		must(t, s.call(host, mad.MethodSet, mad.AttrMCMemberRecord, mad.MemberMGID|mad.MemberPortGID|mad.MemberJoinState, &red).Err())
	}
	s.expectHearers("node1", red.MLID, "node2")
	changes := manager.Changes{Partitions: policy.Partitions{{PKey: 0x30, Adapters: policy.Both}}}
	s.change(func() { s.master().Follow(changes) })
	equal(t, "node1's keys", keysOf(s.end("node1")), "[7fff 8010 8030 30]")
	changes.Removed = []wire.PKey{0x10}
	s.change(func() { s.master().Follow(changes) })
	equal(t, "node1's keys stay at their index", keysOf(s.end("node1")), "[7fff 0 8030 30]")
	equal(t, "the keys at its switch port", keysOf(s.across(s.end("node1"))), "[7fff 8030 30]")
	equal(t, "groups", len(s.master().Groups()), 0)
	s.expectHearers("node1", red.MLID)
}

func TestQoS(t *testing.T) {
	s := start(t, `switches: [a, b]
hosts: ["node[1-3]"]
links: [node1 a, node2 a, node3 b, {from: a, to: b, lanes: 2, mtu: 1024}]
subnet: {lanes: 4}
qos:
  sl-to-vl: [0, 1, 2, 3, 15]
  low: ["0:8", "1:16", "3:64"]
  high: ["2:4"]
  high-limit: 6
  rules:
    - {services: [0x100-0x1ff], sl: 3, mtu: 512}
    - {destinations: [node2], sl: 1, rate: 10}
`)
	s.verify()
	host, narrow := s.end("node1"), s.end("a").Node.Ports[3]
	equal(t, "a host's lanes and MTU", fmt.Sprint(host.OperationalVLs, host.NeighborMTU.Bytes()), "4 4096")
	equal(t, "the narrow link's", fmt.Sprint(narrow.OperationalVLs, narrow.NeighborMTU.Bytes()), "2 1024")
	equal(t, "a host's SL-to-VL", host.LaneMap(0), 0x0123F00000000000)
	equal(t, "the narrow link's", narrow.LaneMap(2), 0x0101F00000000000)
	equal(t, "a host's low table", fmt.Sprint(host.Arbitration().Low)[:27], "[{0 8} {1 16} {3 64} {0 0} ")
	equal(t, "the narrow link's", narrow.Arbitration().Low[2], link.Weight{})
	equal(t, "the high limit", host.Arbitration().HighLimit, 6)
	describe := func(to string, mask, service uint64) string {
		p, status := s.path("node1", to, mask, mad.PathRecord{ServiceID: service})
		return fmt.Sprint(status, p.SL, p.MTU.Bytes(), p.Rate.Mbps())
	}
	equal(t, "no rule", describe("node3", 0, 0x150), "success 0 1024 40000")
	equal(t, "by service", describe("node2", mad.PathServiceID, 0x150), "success 3 512 40000")
	equal(t, "by destination", describe("node2", mad.PathServiceID, 0x250), "success 1 4096 10000")
	records := table(s, "node1", mad.AttrSLToVLRecord, 7, mad.SLToVLRecord{LID: s.end("a").LID, In: 1, Out: 3}, 0)
	equal(t, "the administrator's record", fmt.Sprintf("%d", records[0].Table[:5]), "[0 1 0 1 15]")
}

func TestRoutesOnSeveralLanesGiveTheirSL(t *testing.T) {
	s := start(t, "torus: {size: [6]}\nrouting: lanes\nqos: {sl-to-vl: [0, 0, 0], low: [\"0:9\"]}")
	levels := map[wire.SL]bool{}
	for _, p := range table(s, "node1", mad.AttrPathRecord, 0, mad.PathRecord{}, 0) {
		levels[p.SL] = true
	}
	equal(t, "service levels", len(levels), s.master().Routes().Lanes)
	equal(t, "there are several", len(levels) > 1, true)
	equal(t, "the lane of SL 1", s.across(s.end("node1")).Node.Ports[2].Lane(3, 1), 1)
	equal(t, "the weights", fmt.Sprintf("%d", s.across(s.end("node1")).Arbitration().Low)[:13], "[{0 9} {1 64}")
}

func TestKeysGuardTheNodes(t *testing.T) {
	s := start(t, small+"keys: {m-key: 0x55, b-key: 0x66, protection: 2}\nmanagers: [leaf1, node4]")
	answers := func(class mad.Class, attr mad.AttrID, key uint64) bool {
		request := mad.New(class, mad.MethodGet, attr, 0)
		request.SetKey(key)
		return s.send("node1", madport.Address{LID: s.end("node3").LID}, request) != nil
	}
	equal(t, "an SMP with the key", answers(mad.ClassSM, mad.AttrPortInfo, 0x55), true)
	equal(t, "an SMP without", answers(mad.ClassSM, mad.AttrPortInfo, 0), false)
	equal(t, "a baseboard MAD with the key", answers(mad.ClassBaseboard, mad.AttrSensors, 0x66), true)
	equal(t, "a baseboard MAD without", answers(mad.ClassBaseboard, mad.AttrSensors, 0), false)
	for key, want := range map[uint64]uint64{0: 0, policy.DefaultKey: 0x55} {
		equal(t, "the M_Key in a record", table(s, "node1", mad.AttrPortInfoRecord, 1, mad.PortInfoRecord{LID: 3}, key)[0].Info.MKey, want)
	}
	s.failOver()
	s.verify()
}

func TestAliases(t *testing.T) {
	s := start(t, small+"aliases: {node3: [0xabc]}")
	equal(t, "the alias from the file", s.end("node3").GUID(1), 0xabc)
	lidOf := func(alias wire.GUID) wire.LID {
		r := mad.PathRecord{SGID: s.end("node1").GID(0), DGID: wire.MakeGID(wire.DefaultPrefix, alias)}
		s.call("node1", mad.MethodGet, mad.AttrPathRecord, mad.PathSGID|mad.PathDGID, &r)
		return r.DLID
	}
	equal(t, "its path", lidOf(0xabc), s.end("node3").LID)

	const mask = mad.GUIDInfoLID | mad.GUIDInfoBlock | mad.GUIDInfoFirst<<1 | mad.GUIDInfoFirst<<2
	r := mad.GUIDInfoRecord{LID: s.end("node2").LID, Block: 1, Table: mad.GUIDInfo{1: 0xabc, 2: 0xdef}}
	equal(t, "setting another port's", s.call("node1", mad.MethodSet, mad.AttrGUIDInfoRecord, mask, &r), mad.StatusSADenied)
	must(t, s.call("node2", mad.MethodSet, mad.AttrGUIDInfoRecord, mask, &r).Err())
	equal(t, "one is taken, and one is free", r.Table, mad.GUIDInfo{2: 0xdef})
	equal(t, "the port's table", s.end("node2").GUID(10), 0xdef)
	must(t, s.call("node2", mad.MethodDelete, mad.AttrGUIDInfoRecord, mask, &r).Err())
	equal(t, "once deleted", s.end("node2").GUID(10), 0)

	s.change(func() {
		s.master().Follow(manager.Changes{Guests: map[wire.GUID]wire.GUID{0xabc: s.end("node4").GUID(0)}})
	})
	equal(t, "the alias of a guest that is to be elsewhere", s.end("node3").GUID(1), 0)
	equal(t, "its path", lidOf(0xabc), 0)
}

func TestAGuestThatLeavesAPartitionLeavesItsGroupsAndServices(t *testing.T) {
	s := start(t, small+`guests: [{name: vm, at: node2, guid: 0xabc}]
partitions: [{name: red, pkey: 0x10, full: [node1, node2, vm], ipoib: true}]`)
	gid := wire.MakeGID(wire.DefaultPrefix, 0xabc)
	red := mad.MCMemberRecord{MGID: mad.BroadcastMGID(0x10, mad.ScopeLinkLocal), PortGID: gid, JoinState: mad.JoinFull}
	join := func() mad.Status {
		return s.call("node2", mad.MethodSet, mad.AttrMCMemberRecord, mad.MemberMGID|mad.MemberPortGID|mad.MemberJoinState, &red)
	}
	must(t, join().Err())
	must(t, s.call("node2", mad.MethodSet, mad.AttrServiceRecord, mad.ServiceID|mad.ServiceGID|mad.ServicePKey, &mad.ServiceRecord{ID: 1, GID: gid, PKey: 0x8010}).Err())
	s.expectHearers("node1", red.MLID, "node2")
	s.change(func() {
		p := *s.master().Partitions().Find(0x10)
		p.Exceptions = map[wire.GUID]policy.Membership{0xabc: policy.Outside}
		s.master().Follow(manager.Changes{Partitions: policy.Partitions{p}})
	})
	s.expectHearers("node1", red.MLID)
	equal(t, "services", len(table(s, "node1", mad.AttrServiceRecord, 0, mad.ServiceRecord{}, 0)), 0)
	equal(t, "joining again", join(), mad.StatusSAInvalidRequest)
}

func TestACommandNeedsTheTicket(t *testing.T) {
	s := start(t, small)
	for _, ticket := range []uint64{0, 1} {
		request := manager.Command{Follow: &manager.Changes{Drained: []wire.GUID{s.end("spine1").GUID(0)}}}.Request(ticket)
		_, err := manager.ParseAnswer(s.ask("node1", request))
		equal(t, "the refusal", fmt.Sprint(err), "the command does not have this manager's ticket")
	}
	equal(t, "drained switches", len(s.master().Status().Drained), 0)
}
